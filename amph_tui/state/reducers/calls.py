"""What events do to calls and questions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from amph_tui.protocol import events as ev
from amph_tui.state.packing import due, pack
from amph_tui.state.reducers.registry import STREAM_KEPT, folds
from amph_tui.state.views import (
    OPEN_CALLS,
    CallState,
    CallView,
)

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState


@folds(ev.CallRepeated)
def _call_repeated(state: RunState, event: ev.CallRepeated) -> None:
    state.repeats.append(event)


@folds(ev.CallsProposed)
def _calls_proposed(state: RunState, event: ev.CallsProposed) -> None:
    for data in event.calls:
        call = CallView(data.call, data.tool, data.arguments, event.kind, state.cycle, event.place)
        call.repeated = any((r.tool, r.arguments) == (data.tool, data.arguments) for r in state.repeats)
        state.calls.append(call)
        state.calls_by_id[data.call] = state.open_calls[data.call] = call
        if old := due(len(state.calls)):
            pack(state.calls[old.start : old.stop], "outcome", ev.ToolFinished)


def move_call(state: RunState, call: CallView, to: CallState) -> CallView:
    call.state = to
    if to in OPEN_CALLS:
        state.open_calls[call.call] = call
    else:
        state.open_calls.pop(call.call, None)
    return call


@folds(ev.ApprovalRequested)
def _approval_requested(state: RunState, event: ev.ApprovalRequested) -> None:
    move_call(state, state.calls_by_id[event.call], "held").request = event


@folds(ev.ApprovalResolved)
def _approval_resolved(state: RunState, event: ev.ApprovalResolved) -> None:
    call = move_call(state, state.calls_by_id[event.call], "rejected" if event.verdict == "rejected" else "approved")
    call.verdict, call.stale = event, False
    if event.arguments is not None:
        call.arguments = event.arguments
    if event.verdict == "rejected":
        close_inside(state, event.place)


@folds(ev.ToolStarted)
def _tool_started(state: RunState, event: ev.ToolStarted) -> None:
    move_call(state, state.calls_by_id[event.call], "running").started_at = event.time


@folds(ev.ToolFinished)
def _tool_finished(state: RunState, event: ev.ToolFinished) -> None:
    call = move_call(state, state.calls_by_id[event.call], "done" if event.success else "failed")
    call.outcome, call.output = event, ""
    close_inside(state, event.place)


def close_inside(state: RunState, call_place: str | None) -> None:
    """What was under way inside a call that was cut off ends with it."""
    inside = f"{call_place}>"
    state.units = [unit for unit in state.units if not (unit.started.place or "").startswith(inside)]
    if not (state.open_calls or state.questions or state.open_phases or state.active):
        return
    for call in [call for call in state.open_calls.values() if (call.batch or "").startswith(inside)]:
        move_call(state, call, "dropped")
    for asked in [asked for asked in state.questions.values() if (asked.place or "").startswith(inside)]:
        del state.questions[asked.question]
    for phase in [phase for phase in state.open_phases if phase.place.startswith(inside)]:
        phase.state = "failed"
        state.open_phases.remove(phase)
    while state.active and state.context.place.startswith(inside):
        state.active = state.context.parent or 0


@folds(ev.OutcomeUnknown)
def _outcome_unknown(state: RunState, event: ev.OutcomeUnknown) -> None:
    move_call(state, state.calls_by_id[event.call], "unknown").unknown = event


@folds(ev.Cancelled)
def _cancelled(state: RunState, event: ev.Cancelled) -> None:
    state.questions.pop(event.question or "", None)
    for call in [call for call in state.open_calls.values() if call.call == event.call or call.batch == event.place]:
        move_call(state, call, "dropped")


@folds(ev.HumanAsked)
def _human_asked(state: RunState, event: ev.HumanAsked) -> None:
    earlier = state.questions.get(event.question)
    state.questions_asked += earlier is None
    state.questions[event.question] = event.model_copy(update={"place": earlier.place}) if earlier else event


@folds(ev.HumanAnswered)
def _human_answered(state: RunState, event: ev.HumanAnswered) -> None:
    state.questions.pop(event.question, None)


@folds(ev.ToolStreamed)
def _tool_streamed(state: RunState, event: ev.ToolStreamed) -> None:
    if call := state.open_calls.get(event.call):
        call.output = (call.output + event.text)[-STREAM_KEPT:]
