"""A download's progress, on standard error."""

from typing import TextIO

from amph_tui.cli.printing import clip
from amph_tui.protocol.events import Event, Progressed


class ProgressLine:
    """On a terminal, this rewrites one line. Elsewhere it prints a line for every 10%."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._rewrites = stream, stream.isatty()
        self._shown: tuple[str, int | None] | None = None

    def on_event(self, event: Event) -> None:
        if not isinstance(event, Progressed) or not event.message:
            if self._shown and self._rewrites:
                self._write("\r\x1b[K")
            self._shown = None
            return
        share = "" if event.fraction is None else f" {event.fraction:.0%}"
        stage = (event.message.split()[0], None if event.fraction is None else int(event.fraction * 10))
        if self._rewrites:
            self._write(f"\r\x1b[K{clip(event.message, 72)}{share}")
        elif stage != self._shown:
            self._write(f"{clip(event.message, 200)}{share}\n")
        self._shown = stage

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()
