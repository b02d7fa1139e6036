"""The events of a run, kept in memory."""

import os
from pathlib import Path

from amph_tui.run.events import Event, Passing, dump_event


class Trace(list[Event]):
    def hear(self, event: Event) -> None:
        if not isinstance(event, Passing):
            self.append(event)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON Lines, which `amph-tui import` and `amph-tui check` read."""
        Path(path).write_text("".join(dump_event(event) + "\n" for event in self), encoding="utf-8")
