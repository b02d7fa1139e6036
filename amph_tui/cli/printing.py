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


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], right: Collection[str] = ()) -> str:
    """Format a table. Columns named in `right` are right-aligned, and the last column gets the remaining width."""
    import shutil

    lines = [list(headings), *([clip(cell, 40) for cell in row[:-1]] + [row[-1]] for row in rows)]
    widths = [max(cells(line[column]) for line in lines) for column in range(len(headings) - 1)]
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else 240
    room = max(20, columns - sum(widths) - 2 * len(widths) - 1)

    def padded(cell: str, heading: str, width: int) -> str:
        gap = " " * (width - cells(cell))
        return gap + cell if heading in right else cell + gap

    return "\n".join("  ".join([*map(padded, line, headings, widths), clip(line[-1], room)]).rstrip() for line in lines)


def json_line(line: str) -> bytes:
    """Encode JSON as UTF-8, escaping every character that could be read as a line end or a terminal control code."""
    if not line.isascii() or "\x7f" in line:
        line = escaped_json(line)
    return line.encode() + b"\n"
