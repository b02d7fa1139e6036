"""The base class of the panes. A subclass sets `TITLE`, and overrides `rows_of` and `open`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.content import Content
from textual.geometry import Size

from amph_tui.console.handle import RunHandle
from amph_tui.console.messages import ShowText
from amph_tui.console.widgets.rows import RowList, Rows
from amph_tui.console.widgets.text_view import Block

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState


class Pane(RowList):
    TITLE = ""

    def __init__(self, run: RunHandle, *, id: str) -> None:
        super().__init__(id=id)
        self.run = run
        self.border_title = self.TITLE
        self._tallest = 1
        self._captions = (Content(self.TITLE), Content())

    def rows_of(self, state: RunState, width: int) -> Rows:
        raise NotImplementedError

    def captions(self, state: RunState, width: int) -> tuple[Content, Content]:
        """The texts for the top border and the bottom border."""
        away = self.FOLLOWS and not self.following
        return Content(self.TITLE), Content(f"{self.run.app.key_name('bottom')} follows the newest" if away else "")

    def build(self, width: int) -> Rows:
        if not self.run.begun:
            return Rows()
        rows, captions = self.rows_of(self.run.shown, width), self.captions(self.run.shown, width)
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
