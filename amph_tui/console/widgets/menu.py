"""A list whose headings the cursor passes over."""

from __future__ import annotations

from collections.abc import Callable

from amph_tui.console.text import safe_line
from amph_tui.console.widgets.picker import Picker
from amph_tui.console.widgets.rows import Row, RowKey, Rows

_TITLE = "title"


def title_row(text: str, aside: str = "") -> Row:
    return Row((_TITLE, text), safe_line(text, "bold $primary"), safe_line(aside, "$muted"))


class Menu(Picker):
    KEEPS_CURSOR = True

    def __init__(self, make_rows: Callable[[int], Rows], cursor: RowKey | None = None) -> None:
        """`make_rows` is called with the available width."""
        super().__init__()
        self._make_rows, self.cursor = make_rows, cursor

    def build(self, width: int) -> Rows:
        return self._make_rows(width)

    def refit(self) -> None:
        """Rebuild, and lay out again if the number of rows changed. Use it for a menu with `height: auto`."""
        before = len(self.rows)
        self.rebuild()
        if len(self.rows) != before:
            self.refresh(layout=True)

    def on_resize(self) -> None:
        self.rebuild()
        if self.cursor:
            self.select(self.cursor)

    def select(self, key: RowKey) -> None:
        before, at = self.rows.find(self.cursor) or 0, self.rows.find(key)
        super().select(key)
        if key[0] == _TITLE and at is not None:
            by = -1 if at < before else 1
            onward = self._past_titles(at, by)
            if (onward := self._past_titles(at, -by) if onward is None else onward) is not None:
                super().select(self.rows[onward].key)

    def _past_titles(self, at: int, by: int) -> int | None:
        while 0 <= at < len(self.rows) and self.rows[at].key[0] == _TITLE:
            at += by
        return at if 0 <= at < len(self.rows) else None
