"""A long run's state, read many times faster than by parsing and reducing each of its events.

Nearly all events belong to the eight types of a plain cycle, which leaves only a few counters and views in the state.
Those events are read as plain JSON, and their rows stay packed in the views. Other events go to the usual reducers.
"""

from __future__ import annotations

import functools
import itertools
import sys
from collections.abc import Callable
from typing import Any

from pydantic_core import from_json

from amph_tui.formats.collector import collector_off
from amph_tui.journal.database import Row
from amph_tui.journal.errors import StoreError
from amph_tui.journal.listing import SEQ_BITS, key_range
from amph_tui.journal.rows import from_rows
from amph_tui.journal.store import Store, number_of
from amph_tui.protocol import events as ev
from amph_tui.state.packing import Packed, Page
from amph_tui.state.reducers import REDUCERS
from amph_tui.state.reducers.agents import spend
from amph_tui.state.reducers.calls import close_inside
from amph_tui.state.reducers.contexts import add_step
from amph_tui.state.reducers.thinking import start_cycle, start_thinking
from amph_tui.state.run_state import RunState
from amph_tui.state.views import CallView, Checkpointed, RequestView, StepView

LEFT_TO_REDUCE = 200
"""This many events at the end of a run are not skimmed."""
_ROWS_A_PAGE = 500
_SEQ = (1 << SEQ_BITS) - 1
_PACKED = {"model_requested", "model_replied", "tool_finished", "step_added"}
_ROWS = "SELECT * FROM amph_events WHERE key BETWEEN ? AND ? ORDER BY key LIMIT ?"
_LAST_CYCLE = "SELECT key FROM amph_events WHERE key BETWEEN ? AND ? AND type = ? ORDER BY key DESC LIMIT 1"

Fields = dict[str, Any]


def skim(store: Store, run: str, left: int = LEFT_TO_REDUCE) -> RunState:
    """The state at the start of a late cycle. Applying the events after its `seq` brings it up to date."""
    state, database = RunState(), store.database
    number = database.run(lambda connection: number_of(connection, run))
    first = key_range(number)[0]
    found = database.rows(_LAST_CYCLE, first, first + store.last_seq(run) - left, "cycle_started")
    decisions: dict[int, Row] = {}
    with collector_off():
        while found and (rows := database.rows(_ROWS, first + state.seq, found[0][0], _ROWS_A_PAGE)):
            if (last := rows[-1][0] & _SEQ) != state.seq + len(rows):
                raise StoreError(f"Run {run} is damaged: events before number {last} are missing.")
            _skim_page(state, run, rows, decisions)
    # A decision leaves nothing once its cycle is over, but other agents may be in the middle of theirs.
    for context, row in decisions.items():
        if state.contexts[context].stage == "act":
            REDUCERS[ev.Decided](state, from_rows(run, [row])[0])
    return state


def _skim_page(state: RunState, run: str, rows: list[Row], decisions: dict[int, Row]) -> None:
    bulky = [row for row in rows if row[2] in _PACKED]
    page = Page(bulky, functools.partial(_read, run))
    page.compress_meanwhile()
    packed = map(Packed, itertools.repeat(page), range(len(bulky)))
    for row in rows:
        key, time, kind, body = row
        payload = next(packed) if kind in _PACKED else None
        # A page's last row goes to the usual reducer. On the last page, that resets the fields which skimming skips.
        if (skim_event := _SKIMS.get(kind)) is None or state.unwound or row is rows[-1]:
            state.apply(event := from_rows(run, [row])[0])
            if kind == "decided":
                decisions.pop(state.context_at(event.place), None)
            continue
        state.seq, state.time = key & _SEQ, time
        try:
            skim_event(state, fields := from_json(body, cache_strings="keys"), payload)
            if kind == "decided":
                decisions[state.context_at(fields.get("place"))] = row
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise StoreError(f"Event {state.seq} of run {run} is damaged, so the run cannot be read.") from error


def _read(run: str, row: Row) -> object:
    (event,) = from_rows(run, [row])
    return event.step if isinstance(event, ev.StepAdded) else event


def _cycle_started(state: RunState, event: Fields, packed: Any) -> None:
    start_cycle(state, event.get("place"), event["cycle"], event.get("attempt", 1))


def _model_requested(state: RunState, event: Fields, packed: Any) -> None:
    base, request, number = event.get("base"), event["request"], state.context_at(event.get("place"))
    depth = 0 if base is None else state.requests[base].depth + 1
    state.requests[request] = RequestView(packed, state.contexts[number].cycle, depth, event.get("tokens", 0), number)
    state.saved_tokens += event.get("saved_tokens", 0)
    if event.get("purpose", "think") == "think":
        start_thinking(state, number, request, event.get("model", ""))


def _model_replied(state: RunState, event: Fields, packed: Any) -> None:
    request = state.requests[event["request"]]
    request.reply, state.retry = packed, None
    spend(state, request.context, event["usage"])


def _decided(state: RunState, event: Fields, packed: Any) -> None:
    state.contexts[state.context_at(event.get("place"))].stage = "act"


def _calls_proposed(state: RunState, event: Fields, packed: Any) -> None:
    context = state.context_at(place := event.get("place"))
    for data in event["calls"]:
        name, tool, arguments = data.get("call", ""), sys.intern(data["tool"]), data.get("arguments", {})
        call = CallView(name, tool, arguments, event.get("kind", "tool"), state.cycle, place, context)
        if repeats := state.contexts[context].repeats:
            call.repeated = (tool, arguments) in [(repeat.tool, repeat.arguments) for repeat in repeats]
        state.calls.append(call)
        state.calls_by_id[name] = call
        state.pending.move(name, "proposed", call.place)


def _tool_started(state: RunState, event: Fields, packed: Any) -> None:
    call = state.calls_by_id[event["call"]]
    state.pending.move(call.call, "running", call.place)
    call.state, call.started_at = "running", state.time
    if (checkpoint := event.get("checkpoint")) and not call.checkpoint:
        call.checkpoint = Checkpointed(state.seq, checkpoint)


def _tool_finished(state: RunState, event: Fields, packed: Any) -> None:
    name, place = event["call"], event.get("place")
    state.calls_by_id[name].outcome = packed
    for call, moved_to in state.pending.end_call(name, "done" if event["success"] else "failed", place):
        state.calls_by_id[call].state = moved_to
    close_inside(state, place)


def _step_added(state: RunState, event: Fields, packed: Any) -> None:
    calls = event["step"].get("calls") or ()
    step = StepView(event["index"], packed, state.seq, state.cycle, None, False in [c.get("success") for c in calls])
    add_step(state, event.get("history", 0), step, event.get("place"), (call.get("call", "") for call in calls))


_SKIMS: dict[str, Callable[[RunState, Fields, Any], None]] = {
    "cycle_started": _cycle_started,
    "model_requested": _model_requested,
    "model_replied": _model_replied,
    "decided": _decided,
    "calls_proposed": _calls_proposed,
    "tool_started": _tool_started,
    "tool_finished": _tool_finished,
    "step_added": _step_added,
}
