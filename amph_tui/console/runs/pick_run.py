"""The dialog that picks a run to compare with."""

from __future__ import annotations

from collections.abc import Sequence

from textual.app import ComposeResult

from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.runs.run_list import RunList
from amph_tui.journal.listing import RunInfo


class PickRun(Dialog[str]):
    """Lists this run's parent and forks first, and then the runs of the same agent."""

    DEFAULT_CSS = "PickRun RunList { height: 1fr; }"
    AUTO_FOCUS = "RunList"

    def __init__(self, run: RunInfo, others: Sequence[RunInfo]) -> None:
        super().__init__(f"Compare {run.id} with…", [("detail", "compare"), ("search", "filter"), "cancel"], full=True)
        self._others = sorted(others, key=lambda it: (it.id != run.parent, it.parent != run.id, it.agent != run.agent))
        self._list = RunList()
        self.set_title(f"Compare {run.id} with…", "Its parent and forks first")

    def body(self) -> ComposeResult:
        yield self._list

    def on_mount(self) -> None:
        self._list.fill(self._others)

    def on_picker_opened(self) -> None:
        if self._list.selected:
            self.close(self._list.selected.id)
