"""What events do to the cycle and its model requests."""

from __future__ import annotations

from typing import TYPE_CHECKING

from amph_tui.protocol import events as ev
from amph_tui.state.packing import due, pack
from amph_tui.state.reducers.calls import move_call
from amph_tui.state.reducers.registry import STREAM_KEPT, folds
from amph_tui.state.views import (
    RequestView,
)

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState


@folds(ev.CycleStarted)
def _cycle_started(state: RunState, event: ev.CycleStarted) -> None:
    state.cycle, state.stage, state.thought, state.decision = event.cycle, "observe", "", None
    state.policies, state.repeats = [], []
    if state.unit:
        state.unit.attempt = event.attempt


@folds(ev.ModelRequested)
def _model_requested(state: RunState, event: ev.ModelRequested) -> None:
    depth = 0 if event.base is None else state.requests[event.base].depth + 1
    state.requests[event.request] = RequestView(event, state.cycle, depth, event.tokens)
    if old := [state.requests.get(index + 1) for index in due(event.request)]:
        pack(filter(None, old), "asked", ev.ModelRequested)
        pack(filter(None, old), "reply", ev.ModelReplied)
    state.progress = None
    if event.purpose == "think":
        state.last_think, state.model = event.request, event.model
        state.stage, state.thought, state.decision = "think", "", None
        state.history.compressing = False


@folds(ev.ModelReplied)
def _model_replied(state: RunState, event: ev.ModelReplied) -> None:
    state.requests[event.request].reply = event
    state.retry = state.progress = None
    state.spending.add(**vars(event.usage))


@folds(ev.ModelRetrying)
def _model_retrying(state: RunState, event: ev.ModelRetrying) -> None:
    state.retry, state.thought = event, ""


@folds(ev.ModelFailed)
def _model_failed(state: RunState, event: ev.ModelFailed) -> None:
    if event.request in state.requests:
        state.requests[event.request].failure = event
    state.retry = state.progress = None
    state.thought = ""


def _not_acted_on(state: RunState, event: ev.PolicyFired | ev.ReplyRefused | ev.DecisionDropped) -> None:
    if state.last_think is not None:
        state.requests[state.last_think].outcome = event
    state.stage, state.thought, state.decision = "think", "", None


folds(ev.ReplyRefused)(_not_acted_on)


@folds(ev.PolicyFired)
def _policy_fired(state: RunState, event: ev.PolicyFired) -> None:
    _not_acted_on(state, event)
    state.policies.append(event)
    for item in event.acquired:
        if item.field == "cognitive_history" and item.index < len(state.history.steps):
            state.history.steps[item.index].acquired = True


@folds(ev.DecisionDropped)
def _decision_dropped(state: RunState, event: ev.DecisionDropped) -> None:
    _not_acted_on(state, event)
    state.policies, state.repeats = [], []
    for call in [call for call in state.open_calls.values() if call.batch == event.place]:
        move_call(state, call, "dropped")


@folds(ev.Decided)
def _decided(state: RunState, event: ev.Decided) -> None:
    state.stage, state.thought, state.decision = "act", event.content, event


@folds(ev.ModelStreamed)
def _model_streamed(state: RunState, event: ev.ModelStreamed) -> None:
    state.retry = state.progress = None
    if event.request == state.last_think and state.stage == "think":
        state.thought = (("" if event.restart else state.thought) + event.text)[-STREAM_KEPT:]


@folds(ev.Progressed)
def _progressed(state: RunState, event: ev.Progressed) -> None:
    state.progress = event if event.message else None
