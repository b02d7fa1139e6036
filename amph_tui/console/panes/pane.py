"""The base class of the panes. A subclass sets `TITLE`, and overrides `rows_of` and `open`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.content import Content
from textual.geometry import Size

from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import KEYS
from amph_tui.console.messages import ShowText
from amph_tui.console.widgets.rows import RowList, Rows
from amph_tui.console.widgets.text_view import Block

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState


class Pane(RowList):
    TITLE = ""
    HINTS: tuple[str, ...] = ("detail", "maximize")
    """The ids of the keys that its bottom border shows while it has the focus."""

    def __init__(self, run: RunHandle, *, id: str) -> None:
        super().__init__(id=id)
        self.run = run
        self._key = Content.styled(f"{run.app.key_name(f'pane_{id}')} ", "bold $primary")
        self.border_title = self._key + self.TITLE
        self._tallest, self._agent = 1, 0
        self._captions = (Content(), Content())

    def rows_of(self, state: RunState, width: int) -> Rows:
        raise NotImplementedError

    def captions(self, state: RunState, width: int) -> tuple[Content, Content]:
        """The texts for the top border and the bottom border."""
        away = self.FOLLOWS and not self.following
        return Content(self.TITLE), Content(f"{self.run.app.key_name('bottom')} follows the newest" if away else "")

    def _hints(self, width: int) -> Content:
        key = self.run.app.key_name
        hints = [Content.assemble((key(id), "bold $primary"), f" {KEYS[id].label}") for id in self.HINTS]
        while hints and Content("  ").join(hints).cell_length > width - 4:
            hints.pop()
        return Content("  ").join(hints if self.has_focus else ())

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.rebuild()

    def rebuild(self) -> None:
        if self.run.begun and (agent := self.run.shown.focus) != self._agent:
            self._agent, self.rows, self.cursor, self.following = agent, Rows(), None, self.FOLLOWS
        super().rebuild()

    def build(self, width: int) -> Rows:
        if not self.run.begun:
            return Rows()
        state = self.run.shown
        rows, (title, below) = self.rows_of(state, width), self.captions(state, width)
        captions = (self._key + title, below or self._hints(width))
        if not all(new.is_same(old) for new, old in zip(captions, self._captions, strict=True)):
            self._captions = captions
            self.border_title, self.border_subtitle = captions[0], captions[1] or None
        # The pane shrinks only when the run is idle, so that its neighbour does not jump in every cycle.
        tallest = max(len(rows), self._tallest if self.run.ticking else 1)
        if not self.FOLLOWS and tallest != self._tallest:
            self._tallest = tallest
            self.refresh(layout=True)
        return rows

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return self._tallest

    def read(self, title: str, blocks: Sequence[Block], file: str) -> None:
        self.app.post_message(ShowText(title, blocks, file))
