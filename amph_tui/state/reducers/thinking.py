"""What events do to the cycle and its model requests."""

from __future__ import annotations

from amph_tui.protocol import events as ev
from amph_tui.state.packing import due, pack
from amph_tui.state.reducers.registry import STREAMED_CHARACTERS_KEPT, reduces
from amph_tui.state.run_data import RunData
from amph_tui.state.views import RequestView


@reduces(ev.CycleStarted)
def _cycle_started(state: RunData, event: ev.CycleStarted) -> None:
    state.cycle, state.stage, state.thought, state.decision = event.cycle, "observe", "", None
    state.policies, state.repeats = [], []
    if state.unit:
        state.unit.attempt = event.attempt


@reduces(ev.ModelRequested)
def _model_requested(state: RunData, event: ev.ModelRequested) -> None:
    depth = 0 if event.base is None else state.requests[event.base].depth + 1
    state.requests[event.request] = RequestView(event, state.cycle, depth, event.tokens)
    if old := [state.requests.get(index + 1) for index in due(event.request)]:
        pack(filter(None, old), "asked", ev.ModelRequested)
        pack(filter(None, old), "reply", ev.ModelReplied)
    state.progress, state.wants_key = None, ""
    if event.purpose == "think":
        state.last_think, state.model = event.request, event.model
        state.stage, state.thought, state.decision = "think", "", None
        state.history.compressing = False


@reduces(ev.ModelReplied)
def _model_replied(state: RunData, event: ev.ModelReplied) -> None:
    state.requests[event.request].reply = event
    state.retry = state.progress = None
    state.spending.add(**vars(event.usage))


@reduces(ev.ModelRetrying)
def _model_retrying(state: RunData, event: ev.ModelRetrying) -> None:
    state.retry, state.thought = event, ""


@reduces(ev.ModelFailed)
def _model_failed(state: RunData, event: ev.ModelFailed) -> None:
    if event.request in state.requests:
        state.requests[event.request].failure = event
    state.retry = state.progress = None
    state.thought, state.wants_key = "", event.wants_key


def _not_acted_on(state: RunData, event: ev.PolicyFired | ev.ReplyRefused | ev.DecisionDropped) -> None:
    if state.last_think is not None:
        state.requests[state.last_think].outcome = event
    state.stage, state.thought, state.decision = "think", "", None


reduces(ev.ReplyRefused)(_not_acted_on)


@reduces(ev.PolicyFired)
def _policy_fired(state: RunData, event: ev.PolicyFired) -> None:
    _not_acted_on(state, event)
    state.policies.append(event)
    for item in event.acquired:
        if item.field == "cognitive_history" and item.index < len(state.history.steps):
            state.history.steps[item.index].acquired = True


@reduces(ev.DecisionDropped)
def _decision_dropped(state: RunData, event: ev.DecisionDropped) -> None:
    _not_acted_on(state, event)
    state.policies, state.repeats = [], []


@reduces(ev.Decided)
def _decided(state: RunData, event: ev.Decided) -> None:
    reply = state.requests[state.last_think].reply if state.last_think and not event.content else None
    state.stage, state.thought, state.decision = "act", reply.reasoning if reply else event.content, event


@reduces(ev.ModelStreamed)
def _model_streamed(state: RunData, event: ev.ModelStreamed) -> None:
    state.retry = state.progress = None
    if event.request == state.last_think and state.stage == "think":
        state.thought = (("" if event.restart else state.thought) + event.text)[-STREAMED_CHARACTERS_KEPT:]


@reduces(ev.Progressed)
def _progressed(state: RunData, event: ev.Progressed) -> None:
    state.progress = event if event.message else None
