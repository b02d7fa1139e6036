"""What the four panes share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.content import Content
from textual.geometry import Size

from amph_tui.console.handle import RunHandle
from amph_tui.console.text import safe
from amph_tui.console.widgets.painting import clip, wrap
from amph_tui.console.widgets.rows import Key, Row, RowList, Rows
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
        """What stands in the top border, and in the bottom one."""
        away = self.FOLLOWS and not self.following
        return Content(self.TITLE), Content(f"{self.run.app.key_name('bottom')} follows the newest" if away else "")

    def build(self, width: int) -> Rows:
        if not self.run.begun:
            return Rows()
        rows, captions = self.rows_of(self.run.shown, width), self.captions(self.run.shown, width)
        if not all(new.is_same(old) for new, old in zip(captions, self._captions, strict=True)):
            self._captions = captions
            self.border_title, self.border_subtitle = captions[0], captions[1] or None
        # It shrinks only once the run is at rest, so that its neighbour does not jump at every cycle.
        tallest = max(len(rows), self._tallest if self.run.screen.ticking else 1)
        if not self.FOLLOWS and tallest != self._tallest:
            self._tallest = tallest
            self.refresh(layout=True)
        return rows

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return self._tallest

    def read(self, title: str, blocks: Sequence[Block], file: str) -> None:
        from amph_tui.console.screens.viewer import Viewer

        self.app.push_screen(Viewer(title, blocks, file=file))


def wrapped(text: str, width: int, most: int, style: str = "", *, tail: bool = False) -> list[Content]:
    """The first `most` rows of outside text, or the last."""
    # The start of a tail moves in strides, or every new word would break all its rows anew.
    start = max(0, len(text) - 2 * width * most) // 1000 * 1000 if tail else 0
    part = text[start:] if tail else text[: 2 * width * most]
    whole = safe(" ".join(word for word in part.replace("\n", " ").split(" ") if word), style)
    rows, at = [], 0
    for row in wrap(whole.plain, width):
        rows.append((at, at + len(row)))
        at += len(row)
    if tail or len(rows) <= most:
        return [whole[start:stop] if whole else whole for start, stop in rows[-most:]]
    return [*(whole[start:stop] for start, stop in rows[: most - 1]), clip(whole[rows[most - 1][0] :], width)]


def paragraph(key: Key, lead: Content, lines: Sequence[Content], right: Content | None = None) -> list[Row]:
    """One entry of several rows, which hang from `lead`."""
    rows = [Row(key, lead + lines[0], right or Content())]
    indent = Content(" " * lead.cell_length)
    return rows + [Row(("more", *key, n), indent + line, continues=True) for n, line in enumerate(lines[1:])]


def remark(text: str) -> Rows:
    return Rows([Row(("remark",), Content.styled(text, "$muted"))])
