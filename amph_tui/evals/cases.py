"""Reading a file of cases, which is a goals file whose rows also say what is expected."""

from __future__ import annotations

import difflib
import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import regex
from pydantic import ValidationError

from amph_tui.context.context import Context, custom_fields
from amph_tui.fleet.agents import FleetAgent
from amph_tui.fleet.columns import match_columns
from amph_tui.fleet.goals import Goal, read_goals
from amph_tui.formats.display import counted, json_text, one_line, value_text
from amph_tui.formats.user_files import UserFileError
from amph_tui.formats.values import explain, suggest, to_json_or_text
from amph_tui.protocol.trials import Case, Expectations
from amph_tui.sessions.field_values import adapter_for, from_text

COLUMNS = (*Expectations.model_fields, "case", "human_reply")
_FIELD = re.compile(r"expected\s*\.\s*(.+)", re.IGNORECASE)
_MISSPELLING = 0.8


@dataclass(frozen=True)
class CaseRow:
    case: Case
    goal: str | None
    fields: dict[str, Any]


def read_cases(path: Path, agent: FleetAgent, warn: Callable[[str], None], encoding: str | None) -> list[CaseRow]:
    """Raises `UserFileError`."""
    fields = custom_fields(agent.context)
    rows = read_goals(path, warn, encoding=encoding, fields=[*fields, *COLUMNS])
    meanings = {given: _meaning(given, fields) for row in rows for given in row.fields}
    goals = [replace(row, fields={k: v for k, v in row.fields.items() if not meanings[k]}) for row in rows]
    columns, seen, cases = match_columns(goals, agent.context, agent.title, path), Counter[str](), []
    for row, goal in zip(rows, goals, strict=True):
        carried = {given: cell for given, cell in goal.fields.items() if columns[given] is None}
        inputs, cells = agent.fields_of(goal, columns, path), {}
        try:
            for given, cell in row.fields.items():
                if meanings[given] in cells:
                    raise ValueError(f"two columns give {meanings[given]}")
                if meaning := meanings[given]:
                    cells[meaning] = cell
                elif given in carried:
                    _refuse_misspelling(given, set(meanings.values()))
            name, reply = cells.pop("case", None), cells.pop("human_reply", None)
            expects = read_expectations(cells, agent.context, as_text=bool(row.delimiter))
        except ValueError as error:
            raise UserFileError(path, str(error), row.line) from None
        unique = _unique(_name(name, goal, inputs, agent.own_goal), seen, path, row.line if name is not None else None)
        case = Case(name=unique, expects=expects, carried=carried)
        case.human_reply = None if reply is None else value_text(reply)
        cases.append(CaseRow(case, goal.text, inputs))
    if names := [repr(given) for given, name in columns.items() if name is None]:
        warn(f"{path}: {one_line(', '.join(names), 200)} fills no field, and only scorers and --json get it.")
    return cases


def read_expectations(cells: Mapping[str, Any], context: type[Context] | None, *, as_text: bool) -> Expectations:
    """Raises `ValueError`. `as_text` says that the cells were typed, so that a list or a number is still text."""
    given = {name: value for name, value in cells.items() if value is not None}
    fields = given.get("expected_fields", {})
    if not isinstance(fields := json_or_text(fields) if as_text and isinstance(fields, str) else fields, dict):
        raise ValueError('expected_fields must be an object, such as {"verdict": "buy"}')
    wanted = {name: _field_value(context, name, value, as_text=False) for name, value in fields.items()}
    for column, value in cells.items():
        if found := _FIELD.fullmatch(column):
            wanted[found[1]] = _field_value(context, found[1], value, as_text=as_text)
    if pattern := value_text(given.get("expected_pattern", "")):
        try:
            regex.compile(pattern)
        except regex.error as error:
            raise ValueError(f"expected_pattern is no regular expression: {error}") from None
    return Expectations(
        expected=_texts("expected", given.get("expected", []), as_text=as_text),
        expected_pattern=pattern or None,
        expected_fields=wanted,
        must_call=_tools("must_call", given.get("must_call", [])),
        must_not_call=_tools("must_not_call", given.get("must_not_call", [])),
        judge=value_text(given.get("judge", "")).strip() or None,
    )


def unchecked_notice(cases: list[CaseRow]) -> str | None:
    if not (bare := [row.case.name for row in cases if row.case.expects == Expectations()]):
        return None
    return (
        f"Nothing is expected of {counted(len(bare), 'case')}, such as “{one_line(bare[0], 60)}”: finishing is a pass."
    )


def _meaning(given: str, fields: Collection[str]) -> str | None:
    """What a column says about the case. A field of the context keeps its own name, but for `expected`."""
    if found := _FIELD.fullmatch(given):
        by_heading = {_heading(name): name for name in fields}
        return f"expected.{found[1] if found[1] in fields else by_heading.get(_heading(found[1]), found[1])}"
    heading = _heading(given)
    return heading if heading in COLUMNS and (heading == "expected" or heading not in fields) else None


def _heading(name: str) -> str:
    return "_".join(name.lower().replace("-", " ").split())


def _refuse_misspelling(given: str, used: set[str | None]) -> None:
    """An expectation that is silently carried along would let every run pass."""
    heading = _heading(given)
    close = difflib.get_close_matches(heading, Expectations.model_fields, n=1, cutoff=_MISSPELLING)
    if "expected" not in used and (heading.startswith("expect") or heading == "answer"):
        close = close or ["expected"]
    if close:
        advice = "To carry it along to the results, give it another name"
        raise ValueError(f"{one_line(given, 60)!r} is no expectation. Did you mean {close[0]!r}? {advice}")


def _name(given: Any, goal: Goal, inputs: Mapping[str, Any], own_goal: str) -> str:
    if given is not None:
        return value_text(given)
    typed = [f"{name}={value_text(inputs[name])}" for name in sorted(inputs)]
    return " ".join([*typed, *filter(None, [goal.text])]) or own_goal


def _unique(name: str, seen: Counter[str], path: Path, named_on: int | None) -> str:
    seen[name] += 1
    if seen[name] > 1 and named_on is not None:
        raise UserFileError(path, f"two cases are called {one_line(name, 60)!r}", named_on)
    return name if seen[name] == 1 else f"{name} ({seen[name]})"


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _texts(column: str, value: Any, *, as_text: bool) -> list[str]:
    if as_text and isinstance(value, str) and value.startswith('["'):
        value = json_or_text(value)
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) or item is None for item in items):
        raise ValueError(f"{column} must be a text or a list of texts. For fields, use expected_fields")
    return [text for item in items if (text := value_text(item)).strip()]


def _tools(column: str, value: Any) -> list[str]:
    return [name for text in _texts(column, value, as_text=True) for name in re.split(r"[\s,;]+", text) if name]


def _field_value(context: type[Context] | None, name: str, value: Any, *, as_text: bool) -> Any:
    """The value as the journal would have it. With no context to give its type, typed text is read as JSON."""
    if context is None:
        return json_or_text(value) if as_text else value
    if name not in (known := custom_fields(context)):
        raise ValueError(f"the agent has no field {one_line(name, 60)!r} to expect a value of.{suggest(name, known)}")
    try:
        value = from_text(context, name, value) if as_text else value
        return to_json_or_text(adapter.validate_python(value)) if (adapter := adapter_for(context, name)) else value
    except ValidationError as error:
        raise ValueError(f"{name} could never be {one_line(json_text(value), 60)}: {explain(error)}") from None
