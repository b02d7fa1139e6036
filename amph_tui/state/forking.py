"""Where a run is cut between two steps, for a fork and for the timeline, and which calls came after the cut."""

import hashlib
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from amph_tui.formats.values import as_json
from amph_tui.protocol import events as ev
from amph_tui.state.run_state import RunState
from amph_tui.state.views import CallView

_AFTER_A_STEP = {ev.CycleStarted, ev.UnitStarted, ev.UnitFinished, ev.OutOfAttempts, ev.Scored, ev.RunFinished}


def is_cut(event: ev.Event, *, adds_a_step: bool) -> bool:
    """Whether this event comes after the end of the previous step, including its `after_action`."""
    return adds_a_step or type(event) in _AFTER_A_STEP


def fork_events(events: Sequence[ev.Event], at: int, run: str, *, skip_finished: bool = False) -> list[ev.Event]:
    """A copy of everything up to and including step `at - 1` of the run's own history, under a new id."""
    steps = {e.index: n for n, e in enumerate(events) if isinstance(e, ev.StepAdded) and e.history == 0}
    if not events or not 0 <= at <= len(steps):
        raise ValueError(f"A fork of this run can be at step 0 to {len(steps)}, not at {at}.")
    cut = 1
    if at:
        later = range(steps[at - 1] + 1, len(events))
        cut = next((n for n in later if is_cut(events[n], adds_a_step=n == steps.get(at))), len(events))
    copied = [event.model_copy(update={"run": run, "id": None}) for event in events[:cut]]
    forked = ev.RunForked(run=run, time=time.time(), parent=events[-1].run, at=at)
    if skip_finished:
        forked.skips_finished = True
        forked.finished_calls = [*_calls_after(events, cut), *unused_calls(events).values()]
    # The goal's images are stored after `run_started`, and those of the finished calls after the cut.
    mentions = ev.dump_event(events[0]) + ev.dump_event(forked)
    for event in events[cut:]:
        if isinstance(event, ev.ImageStored) and event.marker in mentions:
            copied.append(event.model_copy(update={"run": run, "seq": copied[-1].seq + 1, "time": copied[-1].time}))
    forked.seq = copied[-1].seq + 1
    return [*copied, forked]


def unused_calls(events: Sequence[ev.Event]) -> dict[int, ev.EarlierCall]:
    """The parent's calls that a fork has not made yet, by their position."""
    unused: dict[int, ev.EarlierCall] = {}
    for event in events:
        if isinstance(event, ev.RunForked):
            unused = dict(enumerate(event.finished_calls))
        elif unused and isinstance(event, ev.ToolFinished) and event.reused is not None:
            unused.pop(event.reused, None)
    return unused


def field_hash(fields: Mapping[str, Any], name: str) -> str:
    return hashlib.blake2s(as_json(fields.get(name)).encode(), digest_size=8).hexdigest()


def tools_run_since(state: RunState, at: int) -> Counter[str]:
    """How often each tool ran after step `at - 1`. A fork from there may run these again."""
    steps = state.histories[0].steps
    cycle, seq = (steps[min(at, len(steps)) - 1].cycle, steps[min(at, len(steps)) - 1].seq) if at and steps else (0, 0)

    def ran_since(call: CallView) -> bool:
        if call.started_at is None:
            return call.outcome is not None and call.outcome.reused is not None and call.outcome.seq > seq
        return call.cycle > cycle or call.outcome is None or call.outcome.seq > seq

    return Counter(call.tool for call in state.calls if call.cycle >= cycle and ran_since(call))


def _calls_after(events: Sequence[ev.Event], cut: int) -> list[ev.EarlierCall]:
    """The calls that started, and that had not finished before the cut."""
    state = RunState()
    calls: dict[str | None, ev.EarlierCall] = {}
    at_place: dict[str, ev.EarlierCall] = {}
    ran: dict[str, ev.EarlierCall] = {}
    for position, event in enumerate(events):
        call = calls.get(getattr(event, "call", None))
        match event:
            case ev.CallsProposed():
                for index, data in enumerate(event.calls):
                    calls[data.call] = at_place[f"{event.place}#{index}"] = ev.EarlierCall(call=data)
            case ev.ApprovalResolved(arguments=dict()) if call:
                call.modified = event.arguments
            case ev.ToolStarted() if call:
                ran[event.call] = call
            case ev.ToolFinished() if call and position < cut:
                ran.pop(event.call, None)
            case ev.ToolFinished() if call and (event.call in ran or event.reused is not None):
                call.finished, ran[event.call] = event, call
            case ev.ContextChanged() if position >= cut and (cause := at_place.get(event.place or "")):
                cause.changes.append(event)
                cause.before.append(field_hash(state.contexts[event.context].fields, event.field))
            case ev.ExposureChanged() | ev.StepAdded() if cause := at_place.get(event.place or ""):
                cause.changed_more = True
        state.apply(event)
    return list(ran.values())
