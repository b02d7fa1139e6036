"""Wrapped text as the rows of a `RowList`."""

from __future__ import annotations

from collections.abc import Sequence

from textual.content import Content

from amph_tui.console.text import safe
from amph_tui.console.widgets.painting import clip, wrap
from amph_tui.console.widgets.rows import Row, RowKey, Rows


def wrapped(text: str, width: int, max_rows: int, style: str = "", *, tail: bool = False) -> list[Content]:
    """The first `max_rows` rows of untrusted text, or with `tail` the last."""
    # A tail starts at a multiple of 1,000 characters, or every new word would move all of its line breaks.
    start = max(0, len(text) - 2 * width * max_rows) // 1000 * 1000 if tail else 0
    part = text[start:] if tail else text[: 2 * width * max_rows]
    whole = safe(" ".join(word for word in part.replace("\n", " ").split(" ") if word), style)
    rows, at = [], 0
    for row in wrap(whole.plain, width):
        rows.append((at, at + len(row)))
        at += len(row)
    if tail or len(rows) <= max_rows:
        return [whole[start:stop] if whole else whole for start, stop in rows[-max_rows:]]
    return [*(whole[start:stop] for start, stop in rows[: max_rows - 1]), clip(whole[rows[max_rows - 1][0] :], width)]


def paragraph(
    key: RowKey, lead: Content, lines: Sequence[Content], right: Content | None = None, *, expanded: bool = False
) -> list[Row]:
    """One entry of several rows. The first starts with `lead`, and the others are indented to match."""
    rows = [Row(key, lead + lines[0], right or Content(), expanded=expanded)]
    indent = Content(" " * lead.cell_length)
    return rows + [Row(("more", *key, n), indent + line, continues=True) for n, line in enumerate(lines[1:])]


def placeholder_rows(text: str) -> Rows:
    return Rows([Row(("remark",), Content.styled(text, "$muted"))])
