"""The size of each prompt of a run, as columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_WIDEST = 4
_MARGIN = 20


def columns(sizes: Sequence[int], room: int) -> list[tuple[range, int]]:
    """The calls that each column stands for, and the largest of their sizes."""
    number = min(len(sizes), room)
    spans = [range(at * len(sizes) // number, (at + 1) * len(sizes) // number) for at in range(number)]
    return [(span, max(sizes[span.start : span.stop])) for span in spans]


class Plot(Widget):
    DEFAULT_CSS = "Plot { height: 3; text-wrap: nowrap; }"
    ALLOW_SELECT = False

    @dataclass
    class Picked(Message):
        index: int

    def __init__(self) -> None:
        super().__init__()
        self._sizes: Sequence[int] = ()
        self._chosen = 0

    def show(self, sizes: Sequence[int], chosen: int) -> None:
        self._sizes, self._chosen = sizes, chosen
        self.refresh()

    def _columns(self) -> tuple[list[tuple[range, int]], int]:
        room = max(1, self.size.width - _MARGIN)
        drawn = columns(self._sizes, room)
        return drawn, min(_WIDEST, room // max(1, len(drawn)))

    def render(self) -> Content:
        (drawn, cells), height = self._columns(), max(1, self.size.height - 1)
        top, gap = max(self._sizes, default=0), " " * (cells > 1)
        thick = cells - len(gap)
        labels = [f"sizes, max ~{top:,}", *[""] * height]
        chosen = "$accent" if self.size.height > 1 else "$accent underline"  # One row has no room for the ▲.
        lines = []
        for row in range(height):
            parts: list[tuple[str, str]] = [(f"{labels[row]:>{_MARGIN - 1}} ", "$muted")]
            for span, size in drawn:
                level = max(1, round(8 * height * size / (top or 1))) - 8 * (height - 1 - row)
                color = chosen if self._chosen in span else "$primary 55%"
                parts += [(_EIGHTHS[max(0, min(8, level))] * thick, color), (gap, "")]
            lines.append(Content.assemble(*parts))
        marks = "".join(("▲" if self._chosen in span else " ").center(thick) + gap for span, _ in drawn)
        lines.append(Content.assemble((f"{'tokens a call':>{_MARGIN - 1}} ", "$muted"), (marks, "$accent")))
        return Content("\n").join(lines)

    def on_click(self, event: events.Click) -> None:
        drawn, cells = self._columns()
        if event.x >= _MARGIN and (at := (event.x - _MARGIN) // cells) < len(drawn):
            span, size = drawn[at]
            self.post_message(self.Picked(self._sizes.index(size, span.start)))
