"""Where a text occurs in a run."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from amph_tui.state.run_state import RunState
from amph_tui.state.views import StepView

_BEFORE, _AFTER = 24, 200


class SearchHit(NamedTuple):
    kind: str
    """`step`, `call`, `summary`, `note` or `answer`."""
    where: Any
    """A step's (history, index), a call's id, or a note's number."""
    label: str
    before: str
    found: str
    after: str


def find_hits(state: RunState, text: str) -> Iterator[SearchHit | None]:
    """Yield at most one match for each step or call, newest first.

    None is yielded for each one that does not match, so that the caller can often give way to the event loop.
    """
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    for kind, where, parts in _searchable(state):
        hit = None
        for label, value in parts:
            whole = value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
            if found := pattern.search(whole):
                start, stop = found.span()
                before = "…" * (start > _BEFORE) + whole[max(0, start - _BEFORE) : start]
                hit = SearchHit(kind, where, label, before, found[0], whole[stop : stop + _AFTER])
                break
        yield hit


def _searchable(state: RunState) -> Iterator[tuple[str, Any, list[tuple[str, Any]]]]:
    if state.finished:
        yield "answer", None, [("answer", state.finished.answer)]
    for number, note in reversed(list(state.notes.items())):
        yield "note", number, [("note", note)]
    steps = [(number, step) for number, history in state.histories.items() for step in history.steps]
    steps.sort(key=lambda pair: pair[1].seq)
    calls = list(state.calls)
    while steps or calls:
        if calls and (not steps or calls[-1].cycle >= steps[-1][1].cycle):
            call = calls.pop()
            parts = [("call", f"{call.tool} {json.dumps(call.arguments, ensure_ascii=False)}")]
            if call.outcome:
                parts += [("result", call.outcome.result), ("error", call.outcome.error)]  # type: ignore[list-item]
            if call.verdict and call.verdict.reason:
                parts.append(("verdict", call.verdict.reason))
            yield "call", call.call, parts
        else:
            number, step = steps.pop()
            yield "step", (number, step.index), _step_parts(state, step)
    yield "summary", None, [("summary", state.history.shape.compressed_summary)]


def _step_parts(state: RunState, step: StepView) -> list[tuple[str, Any]]:
    """The step's searchable texts. A result that the tool log also has is left out, so that it matches only once."""
    parts: list[tuple[str, Any]] = [("reasoning", step.data.content), ("result", step.data.result)]
    for call in step.data.calls or ():
        logged = state.calls_by_id.get(call.call)
        if step.original or not (logged and logged.outcome):
            parts += [("result", call.result), ("error", call.error)]
        if not logged:
            parts += [("call", call.tool), ("call", call.arguments)]
    return parts
