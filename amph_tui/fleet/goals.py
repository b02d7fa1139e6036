"""A file of goals: lines of text, JSON Lines, or CSV."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amph_tui.fleet.totals import is_total
from amph_tui.formats.user_files import UserFileError, parse_json, read_text
from amph_tui.formats.values import to_json_or_text

MAX_BYTES = 64 * 2**20
MAX_GOALS = 20_000
_JSON = (".jsonl", ".ndjson", ".json")


@dataclass(frozen=True)
class Goal:
    line: int
    text: str | None
    """None means that the agent's own goal is used."""
    fields: dict[str, Any] = field(default_factory=dict)
    delimiter: str = ""
    """The table's delimiter, if the fields are CSV cells. Their text may stand for a number or a list."""


def read_goals(path: Path, warn: Callable[[str], None] = print) -> list[Goal]:
    """The file's suffix decides the format. Raises `UserFileError`."""
    text, suffix = read_text(path, MAX_BYTES), path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        goals = list(_table(text, path, warn))
    elif suffix in _JSON and text.lstrip().startswith("["):
        goals = [_from_json(item, path, 0) for item in parse_json(text, path)]
    elif suffix in _JSON or _looks_like_json(text):
        goals = [_from_json(_parse_line(line, path, number), path, number) for number, line in _json_lines(text)]
    else:
        goals = [Goal(number, line) for number, line in _lines(text)]
    if not goals:
        raise UserFileError(path, "there are no goals in it")
    if len(goals) > MAX_GOALS:
        raise UserFileError(path, f"it has {len(goals):,} goals, and the limit for a batch is {MAX_GOALS:,}")
    return goals


def _lines(text: str) -> Iterator[tuple[int, str]]:
    return ((number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def _json_lines(text: str) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in _lines(text) if not line.startswith(("#", "//")))


def _looks_like_json(text: str) -> bool:
    try:
        return "goal" in dict(json.loads(text.lstrip().partition("\n")[0]).items())
    except (ValueError, AttributeError, RecursionError):
        return False


def _parse_line(line: str, path: Path, number: int) -> Any:
    try:
        return parse_json(line, path)
    except UserFileError as error:
        raise UserFileError(path, error.cause, number) from None


def _from_json(item: Any, path: Path, number: int) -> Goal:
    item = to_json_or_text(item)
    fields = {"goal": item} if isinstance(item, str) else item
    if not isinstance(fields, dict) or not fields:
        raise UserFileError(path, 'write a goal in quotes, or an object such as {"goal": "..."}', number)
    goal = fields.pop("goal", None)
    if goal is not None and not (isinstance(goal, str) and goal.strip()):
        raise UserFileError(path, "`goal` must be text that is not blank", number)
    return Goal(number, goal, fields)


def _table(text: str, path: Path, warn: Callable[[str], None]) -> Iterator[Goal]:
    head = text.lstrip("\n").partition("\n")[0]
    # Spreadsheets write semicolons where the comma is the decimal mark.
    delimiter = "\t" if path.suffix.lower() == ".tsv" else max(",;\t", key=head.count)
    if named := re.match(r"sep=(.)\n", text):  # Excel names the delimiter in a first line of this form.
        delimiter, text = named[1], text[len("sep=,") :]
    csv.field_size_limit(MAX_BYTES)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    names: list[str] = []
    above: list[dict[str, str]] = []
    line = 1
    try:
        for cells in reader:
            if not names and any(cell.strip() for cell in cells):
                names = _header(cells, path, line)
            elif is_total(row := _by_column(names, cells, path, line), above):
                warn(f"{path}:{line}: left out, since it is a row of totals.")
            elif row:
                if "goal" in names and "goal" not in row:
                    raise UserFileError(path, "this row's goal is blank", line)
                above.append(row)
                yield Goal(line, row.get("goal"), {name: row[name] for name in row if name != "goal"}, delimiter)
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserFileError(path, f"this row's quotes do not match ({error})", line) from None


def _header(cells: list[str], path: Path, line: int) -> list[str]:
    names = ["goal" if cell.strip().lower() == "goal" else cell.strip() for cell in cells]
    for name in filter(None, names):
        if names.count(name) > 1:
            raise UserFileError(path, f"two columns are called {name!r}", line)
    return names


def _by_column(names: list[str], cells: list[str], path: Path, line: int) -> dict[str, str]:
    fields = {}
    for column, cell in enumerate(cell.strip() for cell in cells):
        if cell and not (column < len(names) and names[column]):
            cause = (
                f"cell {column + 1} is in a column with no name. The first row must name the columns, with no title "
                "above it, and a cell that holds a comma needs quotes"
            )
            raise UserFileError(path, cause, line)
        if cell:
            fields[names[column]] = cell
    return fields
