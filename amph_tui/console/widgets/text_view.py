"""Text of any size: it is wrapped once, and only the visible rows are drawn."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rich.cells import cell_len
from textual.content import Content
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from amph_tui.console.keys import bind
from amph_tui.console.text import has_hidden, mark_escapes, visible
from amph_tui.console.widgets.painting import paint, wrap
from amph_tui.formats.display import counted

_DIFF_STYLES = (
    (("+++ ", "--- "), "bold"),
    ("+", "$success"),
    ("-", "$error"),
    ("@@", "$secondary"),
    (("diff --git ", "index ", "new file ", "deleted file "), "$muted"),
)


@dataclass(frozen=True)
class Block:
    """Untrusted text, and how to show it. A label precedes the first row, and the others are indented to match."""

    text: str
    style: str = ""
    kind: Literal["text", "diff", "command", "heading"] = "text"
    label: str = ""
    label_style: str = "$muted"


def heading(text: str) -> Block:
    return Block(text, "bold $primary", "heading")


class _Row(NamedTuple):
    margin: str
    margin_style: str
    text: str
    style: str
    escaped: bool = False
    continued: bool = False


class TextView(ScrollView, can_focus=True):
    DEFAULT_CSS = """
    TextView { overflow-x: hidden; overflow-y: auto; scrollbar-size: 0 1; scrollbar-gutter: stable; }
    """
    BINDINGS = [
        bind("down", "scroll_down"),
        bind("up", "scroll_up"),
        bind("top", "scroll_home"),
        bind("bottom", "scroll_end"),
    ]

    def __init__(
        self,
        blocks: str | Sequence[Block] = (),
        *,
        share: float | None = None,
        id: str | None = None,
        classes: str | None = None,
    ) -> None:
        """With `share`, the view is as tall as its text, up to that fraction of the terminal's height."""
        super().__init__(id=id, classes=classes)
        self._share = share
        if share:
            self.styles.height = "auto"
        self.blocks = [Block(blocks)] if isinstance(blocks, str) else list(blocks)
        self._rows: list[_Row] = []
        self._starts: list[int] = []
        self._wrapped_at = 0
        self._pattern: re.Pattern[str] | None = None
        self._found = -1
        self._update_overflow: Callable[[], None] = lambda: None

    @property
    def text(self) -> str:
        """The whole text with its original characters, for copying or saving."""
        parts = (f"\n## {b.text}" if b.kind == "heading" else b.label + b.text for b in self.blocks)
        return "\n".join(parts).removeprefix("\n") if len(self.blocks) != 1 else self.blocks[0].text

    @property
    def row_count(self) -> int:
        return len(self._rows)

    def show(self, blocks: str | Sequence[Block], *, keep_position: bool = False) -> None:
        self.blocks = [Block(blocks)] if isinstance(blocks, str) else list(blocks)
        self._lay_out(self._wrapped_at)
        if not keep_position:
            self._found = -1
            self.scroll_to(y=0, animate=False, immediate=True)
        self.refresh(layout=True)

    def show_overflow_in(self, frame: Widget) -> None:
        """From now on, show in the border of `frame` how many rows are left to read. Both must be mounted."""

        def update_subtitle() -> None:
            below = self.row_count - self.size.height - self.scroll_offset.y
            frame.border_subtitle = f"▼ {counted(below, 'more row')}" if below > 0 else None

        def once_laid_out() -> None:
            self.call_after_refresh(update_subtitle)

        self._update_overflow = update_subtitle
        for changing in ("virtual_size", "scroll_y"):
            self.watch(self, changing, once_laid_out)

    def scroll_to_block(self, index: int) -> None:
        if index < len(self._starts):
            self.scroll_to(y=self._starts[index], animate=False)

    def find(self, text: str) -> bool:
        """Highlight `text`, and scroll to the next row where it starts. Return False if there is no match."""
        pattern = re.compile(re.escape(visible(text)), re.IGNORECASE) if text else None
        start = self._found + 1 if pattern == self._pattern else 0
        self._pattern = pattern
        self.refresh()
        rows = self._rows
        for index in [*range(start, len(rows)), *range(min(start, len(rows)))] if pattern else []:
            rest = rows[index + 1].text if index + 1 < len(rows) and rows[index + 1].continued else ""
            if pattern and (found := pattern.search(rows[index].text + rest)) and found.start() < len(rows[index].text):
                self._found = index
                self.scroll_to(y=max(0, index - 2), animate=False)
                return True
        return False

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if width - 1 != self._wrapped_at:  # One column is kept for the scrollbar.
            self._lay_out(width - 1)
        return min(len(self._rows), max(2, int(viewport.height * self._share))) if self._share else len(self._rows)

    def on_resize(self) -> None:
        if (width := self.scrollable_content_region.width) != self._wrapped_at:
            self._lay_out(width)
        self._update_overflow()

    def _lay_out(self, width: int) -> None:
        self._wrapped_at, self._rows, self._starts = width, [], []
        for block in self.blocks if width > 0 else []:
            if block.kind == "heading" and self._rows:
                self._rows.append(_Row("", "", "", ""))
            self._starts.append(len(self._rows))
            self._rows.extend(_rows_of(block, width))
        self.virtual_size = Size(width, len(self._rows))

    def render_line(self, y: int) -> Strip:
        index, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        if index >= len(self._rows):
            return paint(self, Content(), width)
        row = self._rows[index]
        content = Content.styled(row.text, row.style) if row.style else Content(row.text)
        if row.escaped:
            content = mark_escapes(content)
        if self._pattern:
            content = content.highlight_regex(self._pattern, style="reverse $accent")
        return paint(self, Content.assemble((row.margin, row.margin_style), content) if row.margin else content, width)


def _rows_of(block: Block, width: int) -> Iterator[_Row]:
    label = visible(block.label).replace("\n", " ")
    if cell_len(label) > width // 2:
        yield from _rows_of(Block(label, block.label_style), width)
        label = "  "
    if block.kind == "command":
        label = label or "$ "
    indent, escaped = " " * cell_len(label), has_hidden(block.text)
    margin, room = label, width - len(indent)
    for line in visible(block.text).removesuffix("\n").split("\n"):
        style = block.style
        if block.kind == "diff":
            style = next((style for start, style in _DIFF_STYLES if line.startswith(start)), "")
        # A wrapped row of a diff is indented, so that it cannot pass for a line of its own.
        hang = " " if block.kind == "diff" else ""
        for number, part in enumerate([line] if len(line) <= room and line.isascii() else wrap(line, room - len(hang))):
            yield _Row(margin + hang * bool(number), block.label_style, part, style, escaped, bool(number))
            margin = indent
        if block.kind == "command":
            margin = "> ".rjust(len(indent))
