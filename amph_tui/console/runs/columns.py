"""Text in columns."""

from __future__ import annotations

import difflib
import re
from itertools import zip_longest

from textual.content import Content, Span

from amph_tui.console.text import safe_line
from amph_tui.console.widgets.painting import clip
from amph_tui.formats.display import counted

_WORD = re.compile(r"\w+(?:\.\d+)?|\W")


def cell(text: Content, width: int) -> Content:
    """Exactly `width` cells wide."""
    text = clip(text, width)
    return text.pad_right(width - text.cell_length)


def side_by_side(left: Content, right: Content, width: int) -> Content:
    half = (width - 3) // 2
    return Content.assemble(cell(left, half), (" │ ", "$line"), clip(right, half))


def contrasted(old: str, new: str, width: int) -> tuple[Content, Content]:
    """Two lines with their differing words marked. If they first differ beyond `width`, the middle is cut out."""
    if old == new:
        return safe_line(old, "$muted"), safe_line(new, "$muted")
    alike = next((at for at, pair in enumerate(zip_longest(old, new)) if pair[0] != pair[1]), 0)
    if alike > width - 8:
        head = old.rfind(" ", 0, width // 3) + 1 or width // 3
        tail = old.find(" ", alike - width // 3, alike) + 1 or alike - width // 4
        old, new = (f"{text[:head]}… {text[tail:]}" for text in (old, new))
    # Compare more than will be shown, or a word that is cut at the edge would count as changed.
    lines = [clip(safe_line(text), width + 40) for text in (old, new)]
    words = [list(_WORD.finditer(line.plain)) for line in lines]
    before, after = ([word[0] for word in side] for side in words)
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
    spans: list[list[Span]] = [[], []]
    for verb, *ends in matcher.get_opcodes():
        for side, style in enumerate(("bold $error", "bold $success")):
            if verb != "equal" and (changed := words[side][ends[2 * side] : ends[2 * side + 1]]):
                spans[side].append(Span(changed[0].start(), changed[-1].end(), style))
    return clip(lines[0].add_spans(spans[0]), width), clip(lines[1].add_spans(spans[1]), width)


def age(seconds: float) -> str:
    minutes = int(seconds) // 60
    if minutes < 60:
        return "now" if minutes < 1 else f"{minutes} min"
    return f"{minutes // 60} h" if minutes < 1440 else counted(minutes // 1440, "day")
