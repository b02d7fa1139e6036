"""A list of any length that makes and draws only the rows in view."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from textual import events, getters
from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from amph_tui.console.base_app import BaseApp
from amph_tui.console.keys import bind
from amph_tui.console.widgets.painting import clip, paint, spread

RowKey = tuple[Any, ...]
_BLANK = Content()


class Row(NamedTuple):
    key: RowKey
    """Stays the same as other rows come and go, so that the cursor keeps its place."""
    left: Content
    right: Content = _BLANK
    continues: bool = False
    """Whether it continues the row above, in which case the cursor skips it."""
    expanded: bool = False
    """In a tree, whether the row's children are shown."""


class _Span(NamedTuple):
    kind: str
    numbers: range
    make: Callable[[int], Row]


class Rows:
    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._parts: list[Row | _Span] = []
        self._starts: list[int] = []
        self._length = 0
        self.add(*rows)

    def add(self, *rows: Row) -> None:
        for row in rows:
            self._append(row, 1)

    def span(self, kind: str, numbers: range, make: Callable[[int], Row]) -> None:
        """Add a row for each number, made only when it comes into view. Its key must be (kind, number)."""
        if numbers:
            self._append(_Span(kind, numbers, make), len(numbers))

    def _append(self, part: Row | _Span, length: int) -> None:
        self._parts.append(part)
        self._starts.append(self._length)
        self._length += length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> Row:
        at = bisect_right(self._starts, index) - 1
        part = self._parts[at]
        return part if isinstance(part, Row) else part.make(part.numbers[index - self._starts[at]])

    def find(self, key: RowKey | None) -> int | None:
        for start, part in zip(self._starts, self._parts, strict=True) if key else ():
            if isinstance(part, Row):
                if part.key == key:
                    return start
            elif key and part.kind == key[0] and key[1] in part.numbers:
                return start + part.numbers.index(key[1])
        return None


class RowList(Widget, can_focus=True):
    """Override `build` and `open`, and call `rebuild` when the rows may have changed.

    It scrolls by itself: a `ScrollView` that grows would lay the whole screen out again at every frame.
    """

    DEFAULT_CSS = """
    RowList { border: round $line; border-title-color: $muted; border-subtitle-color: $muted; padding-left: 1; }
    RowList:focus { border: round $primary; border-title-color: $primary; border-title-style: bold; }
    RowList:focus:nocolor { border: heavy $primary; }
    """
    ALLOW_SELECT = False
    BINDINGS = [
        bind("down", "move(1)"),
        bind("up", "move(-1)"),
        bind("top"),
        bind("bottom"),
        bind("detail"),
        ("pagedown", "page(1)"),
        ("pageup", "page(-1)"),
    ]
    FOLLOWS = False
    """Whether the list scrolls to its newest entry until the user moves away."""
    KEEPS_CURSOR = False
    """Whether the cursor shows even without the focus."""
    app = getters.app(BaseApp)

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.rows = Rows()
        self.cursor: RowKey | None = None
        self.following = self.FOLLOWS
        self._top = 0
        self._lines: list[tuple[Hashable, Row, str, bool]] = []
        self._painted: LRUCache[Hashable, Strip] = LRUCache(256)

    def build(self, width: int) -> Rows:
        return self.rows

    def open(self, key: RowKey) -> None:
        """Called when the user presses enter on a row, or double-clicks it."""

    def moved(self) -> None:
        """Called when the cursor moves to another row."""

    def rebuild(self) -> None:
        old = self.rows
        at = old.find(self.cursor)
        anchor = at if at is not None and 0 <= at - self._top < self.size.height else self._top
        self.rows = self.build(max(self.size.width - 1, 8))
        if anchor < len(old) and (anchor or self.FOLLOWS) and (now := self.rows.find(old[anchor].key)) is not None:
            self._top += now - anchor
        if self.rows.find(self.cursor) is None:
            kept = len(self.rows) and (at is not None or not self.FOLLOWS)
            self.cursor = self.rows[self._head(min(at or 0, len(self.rows) - 1))].key if kept else None
        self._draw()

    def select(self, key: RowKey) -> None:
        self.cursor, self.following = key, False
        self.moved()  # This comes first so that whatever follows the cursor is painted in the same frame.
        self.rebuild()
        self.reveal(key)

    def reveal(self, key: RowKey) -> None:
        if (at := self.rows.find(key)) is not None:
            self._top = min(max(self._top, self._end(at) - self.size.height), at)
            self._draw()

    def _head(self, index: int) -> int:
        while index > 0 and self.rows[index].continues:
            index -= 1
        return index

    def _end(self, index: int) -> int:
        index += 1
        while index < len(self.rows) and self.rows[index].continues:
            index += 1
        return index

    def _draw(self) -> None:
        (width, height), total = self.size, len(self.rows)
        last_top = max(0, total - height)
        self._top = last_top if self.following else max(0, min(self._top, last_top))
        at = self.rows.find(self.cursor) if self.has_focus or self.KEEPS_CURSOR else None
        chosen = range(0) if at is None else range(at, self._end(at))
        highlight = "reverse" if self.app.no_color else "on $selection" if self.has_focus else "on $panel"
        thumb = max(1, height * height // total) if last_top else 0
        thumb_top = self._top * (height - thumb) // last_top if last_top else 0
        lines: list[tuple[Hashable, Row, str, bool]] = []
        for y, index in enumerate(range(self._top, min(total, self._top + height))):
            row, style, barred = self.rows[index], highlight * (index in chosen), thumb_top <= y < thumb_top + thumb
            look = (row.left.plain, *row.left.spans, row.right.plain, *row.right.spans, style, barred, width)
            lines.append((look, row, style, barred))
        before, self._lines = self._lines, lines
        for y in range(max(len(before), len(lines))):
            if y >= len(before) or y >= len(lines) or before[y][0] != lines[y][0]:
                self.refresh(Region(0, y, width, 1))

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        look, row, style, barred = self._lines[y] if y < len(self._lines) else (None, Row((), _BLANK), "", False)
        key = (look, width, self.visual_style, self.app.theme)
        if (strip := self._painted.get(key)) is None:
            line = clip(spread(row.left, row.right, width - 1), width - 1)
            if barred:
                line = Content.assemble(line, " " * (width - 1 - line.cell_length), ("▐", "$line"))
            strip = self._painted[key] = paint(self, line, width, style)
        return strip

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(1, len(self.rows))

    def on_resize(self) -> None:
        self.rebuild()

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self._draw()

    def action_move(self, by: int) -> None:
        at = self.rows.find(self.cursor)
        if not self.rows:
            return
        if at is None:
            target = min(len(self.rows), self._top + self.size.height) - 1
        else:
            target = self._end(at) + by - 1 if by > 0 else max(0, at + by)
        if target >= len(self.rows) or (by > 0 and self.following):
            self.action_bottom()
        else:
            self.select(self.rows[self._head(target)].key)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.size.height - 1))

    def action_top(self) -> None:
        if self.rows:
            self.select(self.rows[0].key)

    def action_bottom(self) -> None:
        if self.FOLLOWS:
            self.cursor, self.following = None, True
            self.rebuild()
        elif self.rows:
            self.select(self.rows[self._head(len(self.rows) - 1)].key)

    def action_detail(self) -> None:
        if self.rows:
            self.open(self.cursor or self.rows[self._head(len(self.rows) - 1)].key)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or self._top + offset.y >= len(self.rows):
            return
        if offset.x == self.size.width - 1 and len(self.rows) > self.size.height:
            self._scroll_by(0)
            self._scroll_by(offset.y * len(self.rows) // max(1, self.size.height - 1) - self._top)
        elif event.chain > 1 and self.cursor:
            self.open(self.cursor)
        else:
            self.select(self.rows[self._head(self._top + offset.y)].key)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self._scroll_by(2)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self._scroll_by(-2)

    def _scroll_by(self, rows: int) -> None:
        if self.following and rows <= 0:
            self.following = False
            self.rebuild()
            self._top = max(0, len(self.rows) - self.size.height)
        self._top += rows
        if self.FOLLOWS and rows > 0 and self._top >= len(self.rows) - self.size.height:
            self.action_bottom()
        else:
            self._draw()
