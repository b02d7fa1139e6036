"""Recognising a spreadsheet's row of totals, so that it is not taken for a goal."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence

Cells = Mapping[str, str]
"""A row's cells that are not blank, by column."""

_LABEL = re.compile(r"(grand |sub[- ]?)?totals?:?|sum:?", re.IGNORECASE)


def is_total(row: Cells, above: Sequence[Cells]) -> bool:
    """A label such as "Total" is enough in a table of goals. Elsewhere it could be a name, so a sum must confirm it."""
    labels = [name for name, cell in row.items() if _LABEL.fullmatch(cell)]
    if not (labels and above):
        return False
    if "goal" in above[0]:
        return "goal" in labels or "goal" not in row
    return len(above) > 1 and any(_is_sum(cell, [it.get(name, "0") for it in above]) for name, cell in row.items())


def _is_sum(cell: str, parts: Sequence[str]) -> bool:
    try:
        return float(cell) != 0 and math.isclose(float(cell), sum(map(float, parts)), rel_tol=1e-4)
    except ValueError:
        return False
