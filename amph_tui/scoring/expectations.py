"""Checking a run against what its case expects."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

import regex

from amph_tui.formats.display import json_text, one_line
from amph_tui.protocol.trials import Check, Expectations
from amph_tui.runtime.failures import RunError
from amph_tui.scoring.finished_run import FinishedRun

PATTERN_SECONDS = 5


def check_expectations(run: FinishedRun, expects: Expectations) -> Iterator[Check]:
    answer, lacks = run.answer or "", "there is no answer with" if run.answer is None else "the answer lacks"
    for text in expects.expected:
        yield _check("expected", _plain(text) in _plain(answer), f"{lacks} “{one_line(text, 80)}”")
    if pattern := expects.expected_pattern:
        yield _check("expected_pattern", _matches(pattern, answer), f"{lacks} a match for {one_line(pattern, 80)}")
    for name, wanted in expects.expected_fields.items():
        has = run.fields.get(name)
        yield _check(f"expected.{name}", _is_same(has, wanted), f"{name} is {_shown(has)}, not {_shown(wanted)}")
    for tool in expects.must_call:
        calls = [call for call in run.calls if fnmatchcase(call.tool, tool)]
        fault = f"{tool} did not run: {one_line(calls[0].error or '', 120)}" if calls else f"{tool} was not called"
        yield _check("must_call", any(call.ran for call in calls), fault)
    for tool in expects.must_not_call:
        called = next((call.tool for call in run.calls if fnmatchcase(call.tool, tool)), None)
        yield _check("must_not_call", called is None, f"{called} was called")


def _check(name: str, passed: bool, fault: str) -> Check:
    return Check(name=name, passed=passed, detail="" if passed else fault)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _matches(pattern: str, answer: str) -> bool:
    try:
        return regex.search(pattern, answer, timeout=PATTERN_SECONDS) is not None
    except TimeoutError:
        raise RunError(f"expected_pattern took more than {PATTERN_SECONDS} seconds. Simplify it.") from None


def _is_same(has: Any, wanted: Any) -> bool:
    if isinstance(has, float) and isinstance(wanted, int | float):
        return math.isclose(has, wanted)
    return bool(has == wanted) and isinstance(has, bool) == isinstance(wanted, bool)


def _shown(value: Any) -> str:
    return one_line(json_text(value), 80)
