"""What the agent's code has printed, as it grows."""

from __future__ import annotations

import os
from pathlib import Path

from amph_tui.console.dialogs.viewer import Viewer
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.widgets.text_view import Block

MOST_BYTES = 500_000


class Output(Viewer):
    BINDINGS = [bind("output", "cancel")]

    def __init__(self, run: RunHandle) -> None:
        super().__init__("What the agent printed", "", file="output.txt")
        self.run, self._log = run, run.app.client.log_path(run.state.run)
        self._size_shown = -1

    def on_mount(self) -> None:
        self._read()
        self.set_interval(0.5, self._read)

    def _read(self) -> None:
        size, text = tail_of(self._log, unless=self._size_shown)
        if size == self._size_shown:
            return
        self._size_shown = self.run.output_read = size
        follows, blocks = self.view.scroll_y >= self.view.max_scroll_y, [Block(text)]
        if size > MOST_BYTES:
            blocks.insert(0, Block(f"This is the end of {self._log}.", "$muted"))
        self.view.show(
            blocks if size else [Block("Nothing has been printed on this machine.", "$muted")], keep_position=True
        )
        if follows:
            self.call_after_refresh(self.view.scroll_end, animate=False)


def tail_of(path: Path, unless: int = -1) -> tuple[int, str]:
    try:
        with path.open("rb") as log:
            if (size := log.seek(0, os.SEEK_END)) == unless:
                return size, ""
            log.seek(max(0, size - MOST_BYTES))
            return size, log.read(MOST_BYTES).decode(errors="replace").replace("\r\n", "\n").rstrip("\n")
    except OSError:
        return 0, ""
