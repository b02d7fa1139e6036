"""What each event does to a `RunState`. `journal/skimming.py` has shortcuts for the events of a plain cycle."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from amph_tui.run import events as ev
from amph_tui.run.packing import due, pack
from amph_tui.run.records import StepData
from amph_tui.run.views import (
    OPEN_CALLS,
    CallState,
    CallView,
    ContextView,
    EditView,
    HistoryView,
    PhaseView,
    RequestView,
    RuleLists,
    StepView,
    UnitView,
)

if TYPE_CHECKING:
    from amph_tui.run.state import RunState

INSTRUCTIONS = "worker.instructions"
RUN_GOAL = "run.goal"
ANSWER = "run.answer"
STREAM_KEPT = 20_000

E = TypeVar("E", bound=ev.Event)
FOLDS: dict[type[ev.Event], Callable[[RunState, Any], None]] = {}


def folds(kind: type[E]) -> Callable[[Callable[[RunState, E], None]], Callable[[RunState, E], None]]:
    def register(fold: Callable[[RunState, E], None]) -> Callable[[RunState, E], None]:
        FOLDS[kind] = fold
        return fold

    return register


@folds(ev.RunStarted)
def _run_started(state: RunState, event: ev.RunStarted) -> None:
    state.started, state.began_at = event, event.time
    state.model, state.mode, state.origin = event.model, event.mode, event.origin
    state.contexts[0] = ContextView(agent=event.agent, schema=event.context_schema, run_goal=event.goal)


@folds(ev.RunResumed)
def _run_resumed(state: RunState, event: ev.RunResumed) -> None:
    state.earlier_seconds, state.began_at = state.elapsed(), event.time
    state.model, state.origin = event.model or state.model, event.origin or state.origin
    if state.finished and state.finished.status == "failed":
        for closed in reversed(state.unwound):
            if isinstance(closed, PhaseView):
                closed.state = "running"
                state.open_phases.append(closed)
            elif isinstance(closed, UnitView):
                state.units.append(closed)
            else:
                state.active = closed
        state.unwound.clear()
    state.finished = state.paused = state.retry = None


@folds(ev.RunForked)
def _run_forked(state: RunState, event: ev.RunForked) -> None:
    state.forked, state.earlier_seconds, state.began_at = event, state.elapsed(), event.time


@folds(ev.RunFinished)
def _run_finished(state: RunState, event: ev.RunFinished) -> None:
    state.earlier_seconds += max(0.0, event.time - state.began_at) if state.started and not state.finished else 0
    state.finished = event
    state.paused = state.retry = state.progress = None
    state.thought = state.decision.content if state.decision else ""
    if event.status in ("finished", "stopped"):
        state.questions.clear()
        for call in list(state.open_calls.values()):
            _move(state, call, "unknown" if call.state in ("running", "unknown") else "dropped")
        state.open_calls.clear()


@folds(ev.Warned)
def _warned(state: RunState, event: ev.Warned) -> None:
    state.warnings.append(event)


@folds(ev.ContextOpened)
def _context_opened(state: RunState, event: ev.ContextOpened) -> None:
    state.contexts[event.context] = ContextView(
        agent=event.agent, schema=event.context_schema, parent=state.active, place=event.place or ""
    )
    state.active = event.context


@folds(ev.ContextClosed)
def _context_closed(state: RunState, event: ev.ContextClosed) -> None:
    if event.error:
        state.unwound.append(event.context)
    state.active = state.contexts[event.context].parent or 0


@folds(ev.ContextChanged)
def _context_changed(state: RunState, event: ev.ContextChanged) -> None:
    context = state.contexts[event.context]
    if event.field == INSTRUCTIONS:
        context.instructions = event.value
    elif event.field == RUN_GOAL:
        context.run_goal = event.value
    elif event.field != ANSWER:
        if event.field in context.fields:
            context.changed_in[event.field] = state.cycle
        value = event.value if event.start is None else context.fields[event.field][: event.start] + event.value
        context.fields[event.field] = value
        if event.field == "goal":
            for phase in reversed(state.open_phases):
                if phase.context == event.context and "goal" in phase.overrides:
                    phase.goal = str(value)
                    break


@folds(ev.ExposureChanged)
def _exposure_changed(state: RunState, event: ev.ExposureChanged) -> None:
    context = state.contexts[event.context]
    context.exposures[event.field] = context.exposures.get(event.field, [])[: event.start] + event.items
    if event.layered and event.field not in context.layered:
        context.layered.append(event.field)


@folds(ev.DisclosureChanged)
def _disclosure_changed(state: RunState, event: ev.DisclosureChanged) -> None:
    context = state.contexts[event.context]
    context.disclosed = event.disclosed
    keys = [(item.field, item.index) for item in event.disclosed]
    context.disclosed_in = {key: context.disclosed_in.get(key, state.cycle) for key in keys}


@folds(ev.HistoryReshaped)
def _history_reshaped(state: RunState, event: ev.HistoryReshaped) -> None:
    state.contexts[event.context].history = event.history
    state.histories.setdefault(event.history, HistoryView()).shape = event.shape


@folds(ev.StepAdded)
def _step_added(state: RunState, event: ev.StepAdded) -> None:
    add_step(state, event.history, StepView(event.index, event.step, event.seq, state.cycle, None, _failed(event.step)))
    state.thought, state.decision, state.stage = "", None, None
    if old := due(len(steps := state.histories[event.history].steps)):
        pack(steps[old.start : old.stop], "data", StepData)


def add_step(state: RunState, history: int, step: StepView) -> None:
    if history not in state.histories:
        state.histories[history] = HistoryView()
    state.histories[history].steps[step.index :] = [step]
    state.steps += 1
    for phase in state.open_phases:
        step.phase = phase.number
        phase.steps += 1


def _failed(step: StepData) -> bool:
    return any(not call.success for call in step.calls or ())


@folds(ev.StepChanged)
def _step_changed(state: RunState, event: ev.StepChanged) -> None:
    step = state.histories[event.history].steps[event.index]
    step.data, step.failed = event.step, _failed(event.step)
    if step.original == event.step:
        step.original = None


@folds(ev.StepsDemoted)
def _steps_demoted(state: RunState, event: ev.StepsDemoted) -> None:
    history = state.histories[event.history]
    floors = {"working_floor": event.working_floor, "short_term_floor": event.short_term_floor}
    history.shape = history.shape.model_copy(update=floors)


@folds(ev.CompressionStarted)
def _compression_started(state: RunState, event: ev.CompressionStarted) -> None:
    state.histories[event.history].compressing = True


@folds(ev.HistoryCompressed)
def _history_compressed(state: RunState, event: ev.HistoryCompressed) -> None:
    history = state.histories[event.history]
    folded = {"compressed_count": event.count, "compressed_summary": event.summary}
    history.shape, history.compressing, history.summary_edited = history.shape.model_copy(update=folded), False, False


@folds(ev.PhaseEntered)
def _phase_entered(state: RunState, event: ev.PhaseEntered) -> None:
    depth = 0 if event.parent is None else state.phases[event.parent].depth + 1
    phase = PhaseView(
        event.phase, event.parent, depth, event.context, event.goal, event.overrides, place=event.place or ""
    )
    state.phases[event.phase] = phase
    state.open_phases.append(phase)


@folds(ev.PhaseExited)
def _phase_exited(state: RunState, event: ev.PhaseExited) -> None:
    phase = state.phases[event.phase]
    phase.state = "failed" if event.error else "done"
    state.open_phases = [other for other in state.open_phases if other is not phase]
    if event.error:
        state.unwound.append(phase)


@folds(ev.FellBack)
def _fell_back(state: RunState, event: ev.FellBack) -> None:
    state.fallbacks.append(event)


@folds(ev.UnitStarted)
def _unit_started(state: RunState, event: ev.UnitStarted) -> None:
    state.units.append(UnitView(event, event.max_attempts))
    state.active = event.context


@folds(ev.UnitFinished)
def _unit_finished(state: RunState, event: ev.UnitFinished) -> None:
    for index in reversed(range(len(state.units))):
        if state.units[index].name == event.unit:
            unit = state.units.pop(index)
            if event.error:
                state.unwound.append(unit)
            break
    state.stage, state.thought, state.decision = None, "", None


@folds(ev.OutOfAttempts)
def _out_of_attempts(state: RunState, event: ev.OutOfAttempts) -> None:
    if state.unit:
        state.unit.out_of_attempts = True


@folds(ev.AttemptsGranted)
def _attempts_granted(state: RunState, event: ev.AttemptsGranted) -> None:
    if state.unit:
        state.unit.max_attempts += event.attempts
        state.unit.out_of_attempts = False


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
        _move(state, call, "dropped")


@folds(ev.Decided)
def _decided(state: RunState, event: ev.Decided) -> None:
    state.stage, state.thought, state.decision = "act", event.content, event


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


def _move(state: RunState, call: CallView, to: CallState) -> CallView:
    call.state = to
    if to in OPEN_CALLS:
        state.open_calls[call.call] = call
    else:
        state.open_calls.pop(call.call, None)
    return call


@folds(ev.ApprovalRequested)
def _approval_requested(state: RunState, event: ev.ApprovalRequested) -> None:
    _move(state, state.calls_by_id[event.call], "held").request = event


@folds(ev.ApprovalResolved)
def _approval_resolved(state: RunState, event: ev.ApprovalResolved) -> None:
    call = _move(state, state.calls_by_id[event.call], "rejected" if event.verdict == "rejected" else "approved")
    call.verdict, call.stale = event, False
    if event.arguments is not None:
        call.arguments = event.arguments
    if event.verdict == "rejected":
        close_inside(state, event.place)


@folds(ev.ToolStarted)
def _tool_started(state: RunState, event: ev.ToolStarted) -> None:
    _move(state, state.calls_by_id[event.call], "running").started_at = event.time


@folds(ev.ToolFinished)
def _tool_finished(state: RunState, event: ev.ToolFinished) -> None:
    call = _move(state, state.calls_by_id[event.call], "done" if event.success else "failed")
    call.outcome, call.output = event, ""
    close_inside(state, event.place)


def close_inside(state: RunState, call_place: str | None) -> None:
    """What was under way inside a call that was cut off ends with it."""
    inside = f"{call_place}>"
    state.units = [unit for unit in state.units if not (unit.started.place or "").startswith(inside)]
    if not (state.open_calls or state.questions or state.open_phases or state.active):
        return
    for call in [call for call in state.open_calls.values() if (call.batch or "").startswith(inside)]:
        _move(state, call, "dropped")
    for asked in [asked for asked in state.questions.values() if (asked.place or "").startswith(inside)]:
        del state.questions[asked.question]
    for phase in [phase for phase in state.open_phases if phase.place.startswith(inside)]:
        phase.state = "failed"
        state.open_phases.remove(phase)
    while state.active and state.context.place.startswith(inside):
        state.active = state.context.parent or 0


@folds(ev.OutcomeUnknown)
def _outcome_unknown(state: RunState, event: ev.OutcomeUnknown) -> None:
    _move(state, state.calls_by_id[event.call], "unknown").unknown = event


@folds(ev.Cancelled)
def _cancelled(state: RunState, event: ev.Cancelled) -> None:
    state.questions.pop(event.question or "", None)
    for call in [call for call in state.open_calls.values() if call.call == event.call or call.batch == event.place]:
        _move(state, call, "dropped")


@folds(ev.HumanAsked)
def _human_asked(state: RunState, event: ev.HumanAsked) -> None:
    earlier = state.questions.get(event.question)
    state.questions_asked += earlier is None
    state.questions[event.question] = event.model_copy(update={"place": earlier.place}) if earlier else event


@folds(ev.HumanAnswered)
def _human_answered(state: RunState, event: ev.HumanAnswered) -> None:
    state.questions.pop(event.question, None)


@folds(ev.Paused)
def _paused(state: RunState, event: ev.Paused) -> None:
    state.paused = event


@folds(ev.Resumed)
def _resumed(state: RunState, event: ev.Resumed) -> None:
    state.paused = None


@folds(ev.ContextEdited)
def _context_edited(state: RunState, event: ev.ContextEdited) -> None:
    number = state.contexts[event.context].history
    history = state.histories[number or 0]
    state.edits.append(EditView(event, number, len(history.steps)))
    for earlier in state.edits:
        earlier.undone |= earlier.event.seq == event.undoes
    for call in state.held:
        call.stale = call.state == "held"
    for change in event.changes:
        match change.field.split("."):
            case ["run", "notes", index] if change.value is None:
                state.notes.pop(int(index), None)
            case ["run", "notes", index]:
                state.notes[int(index)] = change.value
            case ["run", "model"] if change.value:
                state.model = change.value["name"]
            case ["steps", index, "content" | "result" | "results", *_]:
                step = history.steps[int(index)]
                step.original = step.original or step.data
            case ["history", "compressed_summary"]:
                history.summary_edited = event.undoes is None


@folds(ev.ControlsChanged)
def _controls_changed(state: RunState, event: ev.ControlsChanged) -> None:
    state.controls = event.controls


@folds(ev.RulesChanged)
def _rules_changed(state: RunState, event: ev.RulesChanged) -> None:
    state.rules = RuleLists(event.run_rules, event.project_rules)


@folds(ev.ModelStreamed)
def _model_streamed(state: RunState, event: ev.ModelStreamed) -> None:
    state.retry = state.progress = None
    if event.request == state.last_think and state.stage == "think":
        state.thought = (("" if event.restart else state.thought) + event.text)[-STREAM_KEPT:]


@folds(ev.ToolStreamed)
def _tool_streamed(state: RunState, event: ev.ToolStreamed) -> None:
    if call := state.open_calls.get(event.call):
        call.output = (call.output + event.text)[-STREAM_KEPT:]


@folds(ev.Progressed)
def _progressed(state: RunState, event: ev.Progressed) -> None:
    state.progress = event if event.message else None
