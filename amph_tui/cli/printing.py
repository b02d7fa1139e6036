"""Printing to a terminal. All text from outside goes through `escaped`."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, TextIO

from amph_tui.formats.display import escaped, escaped_json

if TYPE_CHECKING:
    from amph_tui.config.options import LaunchError


def print_output(text: str, stream: TextIO | None = None) -> None:
    print(escaped(text), file=stream or sys.stdout, flush=True)


def print_notice(text: str, stream: TextIO | None = None) -> None:
    """Print to standard error, for a person rather than for a program that reads the output."""
    print_output(text, stream or sys.stderr)


def print_error(error: LaunchError, stream: TextIO | None = None) -> None:
    print_notice(f"Error: {error.message}" + (f"\n{error.detail.rstrip()}" if error.detail.strip() else ""), stream)


def cells(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def clip(text: str, width: int) -> str:
    """On one line, in at most `width` cells."""
    line = escaped(" ".join(text[: width * 8].split()))
    if cells(line) <= width:
        return line
    line = line[:width]
    while line and cells(line) >= width:
        line = line[:-1]
    return line + "…"


def columns_of(stream: TextIO) -> int:
    """How wide a line may be. A pipe has no width, but a line should still end somewhere."""
    import os
    import shutil

    if not stream.isatty():
        return 240
    given = os.environ.get("COLUMNS", "").isdecimal()
    return (shutil.get_terminal_size() if given else os.get_terminal_size(stream.fileno())).columns or 80


def table(
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    right: Collection[str] = (),
    *,
    width: int | None = None,
    widest: int = 40,
) -> str:
    """Format a table. Columns named in `right` are right-aligned, and the last column gets the remaining width."""
    lines = [list(headings), *([_clip_indented(cell, widest) for cell in row[:-1]] + [row[-1]] for row in rows)]
    widths = [max(cells(line[column]) for line in lines) for column in range(len(headings) - 1)]
    room = max(12, (width or columns_of(sys.stdout)) - sum(widths) - 2 * len(widths) - 1)
    for line in lines:
        line[-1] = clip(line[-1], room)
    widths.append(max(cells(line[-1]) for line in lines))

    def padded(cell: str, heading: str, width: int) -> str:
        gap = " " * (width - cells(cell))
        return gap + cell if heading in right else cell + gap

    return "\n".join("  ".join(map(padded, line, headings, widths)).rstrip() for line in lines)


def _clip_indented(text: str, width: int) -> str:
    return "  " * text.startswith("  ") + clip(text, width)


def json_line(line: str) -> bytes:
    """Encode JSON as UTF-8, escaping every character that could be read as a line end or a terminal control code."""
    if not line.isascii() or "\x7f" in line:
        line = escaped_json(line)
    return line.encode() + b"\n"
