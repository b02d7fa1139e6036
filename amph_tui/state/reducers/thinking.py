"""What events do to the cycle and its model requests."""

from __future__ import annotations

from amph_tui.protocol import events as ev
from amph_tui.state.packing import due, pack
from amph_tui.state.reducers.agents import spend
from amph_tui.state.reducers.registry import STREAMED_CHARACTERS_KEPT, reduces
from amph_tui.state.run_data import RunData
from amph_tui.state.views import ContextView, RequestView


def _context_of(state: RunData, event: ev.Event) -> ContextView:
    return state.contexts[state.context_at(event.place)]


def _asker_of(state: RunData, request: int) -> ContextView:
    return state.contexts[state.requests[request].context if request in state.requests else 0]


@reduces(ev.CycleStarted)
def _cycle_started(state: RunData, event: ev.CycleStarted) -> None:
    start_cycle(state, event.place, event.cycle, event.attempt)


def start_cycle(state: RunData, place: str | None, cycle: int, attempt: int) -> None:
    context = state.contexts[state.context_at(place)]
    state.cycle = context.cycle = cycle
    context.stage, context.thought, context.decision, context.policies, context.repeats = "observe", "", None, [], []
    if unit := state.unit_at(place):
        unit.attempt = attempt


@reduces(ev.ModelRequested)
def _model_requested(state: RunData, event: ev.ModelRequested) -> None:
    depth, number = 0 if event.base is None else state.requests[event.base].depth + 1, state.context_at(event.place)
    state.requests[event.request] = RequestView(event, state.contexts[number].cycle, depth, event.tokens, number)
    if old := [state.requests.get(index + 1) for index in due(event.request)]:
        pack(filter(None, old), "asked", ev.ModelRequested)
        pack(filter(None, old), "reply", ev.ModelReplied)
    state.progress, state.wants_key = None, ""
    state.saved_tokens += event.saved_tokens
    if event.purpose == "think":
        start_thinking(state, number, event.request, event.model)


def start_thinking(state: RunData, number: int, request: int, model: str) -> None:
    context = state.contexts[number]
    state.delta_base = context.last_think = request
    context.stage, context.thought, context.decision = "think", "", None
    state.history_of(context).compressing = False
    if not number or state.contexts[0].last_think is None:
        state.model = model


@reduces(ev.ModelReplied)
def _model_replied(state: RunData, event: ev.ModelReplied) -> None:
    state.requests[event.request].reply = event
    state.retry = state.progress = None
    spend(state, state.requests[event.request].context, vars(event.usage))


@reduces(ev.ModelRetrying)
def _model_retrying(state: RunData, event: ev.ModelRetrying) -> None:
    state.retry, _asker_of(state, event.request).thought = event, ""


@reduces(ev.ModelFailed)
def _model_failed(state: RunData, event: ev.ModelFailed) -> None:
    if event.request in state.requests:
        state.requests[event.request].failure = event
    state.retry = state.progress = None
    _asker_of(state, event.request).thought, state.wants_key = "", event.wants_key


def _not_acted_on(state: RunData, event: ev.PolicyFired | ev.ReplyRefused | ev.DecisionDropped) -> None:
    context = _context_of(state, event)
    if context.last_think is not None:
        state.requests[context.last_think].outcome = event
    context.stage, context.thought, context.decision = "think", "", None


reduces(ev.ReplyRefused)(_not_acted_on)


@reduces(ev.PolicyFired)
def _policy_fired(state: RunData, event: ev.PolicyFired) -> None:
    _not_acted_on(state, event)
    context = _context_of(state, event)
    context.policies.append(event)
    steps = state.history_of(context).steps
    for item in event.acquired:
        if item.field == "cognitive_history" and item.index < len(steps):
            steps[item.index].acquired = True


@reduces(ev.DecisionDropped)
def _decision_dropped(state: RunData, event: ev.DecisionDropped) -> None:
    _not_acted_on(state, event)
    context = _context_of(state, event)
    context.policies, context.repeats = [], []


@reduces(ev.Decided)
def _decided(state: RunData, event: ev.Decided) -> None:
    context = _context_of(state, event)
    reply = state.requests[context.last_think].reply if context.last_think and not event.content else None
    context.stage, context.thought, context.decision = "act", reply.reasoning if reply else event.content, event


@reduces(ev.ModelStreamed)
def _model_streamed(state: RunData, event: ev.ModelStreamed) -> None:
    state.retry = state.progress = None
    context = _asker_of(state, event.request)
    if event.request == context.last_think and context.stage == "think":
        context.thought = (("" if event.restart else context.thought) + event.text)[-STREAMED_CHARACTERS_KEPT:]


@reduces(ev.Progressed)
def _progressed(state: RunData, event: ev.Progressed) -> None:
    state.progress = event if event.message else None
