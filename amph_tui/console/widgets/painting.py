"""Clipping, wrapping and painting single lines, for widgets that draw only what is visible."""

from __future__ import annotations

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from textual.content import Content, Span
from textual.strip import Strip
from textual.style import Style
from textual.widget import Widget

_MEASURED = 20_000


def paint(widget: Widget, content: Content, width: int, style: str = "") -> Strip:
    """One line, cut or padded to `width` cells, on the widget's own colours."""
    base = widget.visual_style + Style.parse(style) if style else widget.visual_style
    pieces = clip(content, width).render(base, end="", parse_style=_parse)
    segments = [Segment(text, (base + own).rich_style) for text, own in pieces]
    return Strip(segments).adjust_cell_length(width, base.rich_style)


def _parse(style: str | Style) -> Style:
    return Style.parse(style) if isinstance(style, str) else style


def clip(content: Content, width: int) -> Content:
    """Like `Content.truncate` with an ellipsis, in a fifth of the time."""
    if content.cell_length <= width:
        return content
    if width <= 0:
        return Content()
    text = set_cell_size(content.plain, width - 1) + "…"
    spans = [Span(start, min(end, len(text)), style) for start, end, style in content.spans if start < len(text)]
    return Content(text, spans, width, strip_control_codes=False)


def spread(left: Content, right: Content, width: int) -> Content:
    """`right` at the right edge, and as much of `left` as fits before it."""
    if not right:
        return left
    right = clip(right, max(width * 2 // 3, width - left.cell_length - 1))
    left = clip(left, width - right.cell_length - 1)
    return Content.assemble(left, " " * (width - left.cell_length - right.cell_length), right)


def wrap(line: str, width: int) -> list[str]:
    """Break a line between words where possible, keeping every character. It stays fast on megabytes."""
    width = max(width, 2)
    narrow = line.isascii()
    if not narrow and len(line) > _MEASURED:
        width, narrow = width // 2, True  # This fits without measuring, even if every character is wide.
    rows: list[str] = []
    start = 0
    while True:
        stop = start + width
        while not narrow and (excess := cell_len(line[start:stop]) - width) > 0:
            stop = min(stop, len(line)) - (excess + 1) // 2
        if stop >= len(line):
            return [*rows, line[start:]]
        stop = line.rfind(" ", start + (stop - start) // 2, stop) + 1 or stop
        rows.append(line[start:stop])
        start = stop
