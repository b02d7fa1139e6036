"""Unified diffs that stay fast on long files."""

import difflib
import re


def diff_hunks(before: list[str], after: list[str]) -> str:
    # difflib is slow on long files, so it is given only the lines between the common prefix and suffix.
    head = max(0, _common_prefix(before, after) - 3)
    tail = max(0, min(_common_prefix(before[::-1], after[::-1]), min(len(before), len(after)) - head - 3) - 3)
    diff = difflib.unified_diff(before[head : len(before) - tail], after[head : len(after) - tail])
    shown = []
    for line in list(diff)[2:]:
        if line.startswith("@@"):
            line = re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + head), line)
        shown.append(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n")
    return "".join(shown)


def _common_prefix(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))
