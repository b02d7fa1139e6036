"""What events do to contexts and their histories."""

from __future__ import annotations

from collections.abc import Iterable

from amph_tui.protocol import events as ev
from amph_tui.protocol.paths import (
    ANSWER,
    INSTRUCTIONS,
    RUN_GOAL,
    HistoryPath,
    ModelPath,
    NotePath,
    RunPath,
    StepPath,
    parse_path,
)
from amph_tui.protocol.records import StepData
from amph_tui.state.packing import due, pack
from amph_tui.state.reducers.agents import next_step_of, settle_under
from amph_tui.state.reducers.registry import reduces
from amph_tui.state.run_data import RunData
from amph_tui.state.views import (
    EditView,
    HistoryView,
    StepPosition,
    StepView,
)


@reduces(ev.ContextChanged)
def _context_changed(state: RunData, event: ev.ContextChanged) -> None:
    context = state.contexts[event.context]
    if event.field == INSTRUCTIONS:
        context.instructions = event.value
    elif event.field == RUN_GOAL:
        context.run_goal = event.value
    elif event.field != ANSWER and event.exact:
        if event.field in context.fields:
            context.changed_in[event.field] = state.cycle
        value = event.value if event.start is None else context.fields[event.field][: event.start] + event.value
        context.fields[event.field] = value
        if event.field == "goal":
            for phase in reversed(state.open_phases):
                if phase.context == event.context and "goal" in phase.overrides:
                    phase.goal = str(value)
                    break


@reduces(ev.ExposureChanged)
def _exposure_changed(state: RunData, event: ev.ExposureChanged) -> None:
    context = state.contexts[event.context]
    context.exposures[event.field] = context.exposures.get(event.field, [])[: event.start] + event.items
    if event.layered and event.field not in context.layered:
        context.layered.append(event.field)


@reduces(ev.DisclosureChanged)
def _disclosure_changed(state: RunData, event: ev.DisclosureChanged) -> None:
    context = state.contexts[event.context]
    context.disclosed = event.disclosed
    keys = [(item.field, item.index) for item in event.disclosed]
    context.disclosed_in = {key: context.disclosed_in.get(key, state.cycle) for key in keys}
    context.once_disclosed.update(keys)


@reduces(ev.HistoryReshaped)
def _history_reshaped(state: RunData, event: ev.HistoryReshaped) -> None:
    context = state.contexts[event.context]
    if event.history not in state.histories:
        under = context.under if context.history is None else next_step_of(state, context)
        phase = next((phase.number for phase in reversed(state.open_phases) if phase.context == event.context), None)
        state.histories[event.history] = HistoryView(context=event.context, under=under, phase=phase)
    context.history, state.histories[event.history].shape = event.history, event.shape


def _failed(step: StepData) -> bool:
    return any(not call.success for call in step.calls or ())


@reduces(ev.StepAdded)
def _step_added(state: RunData, event: ev.StepAdded) -> None:
    step = StepView(event.index, event.step, event.seq, state.cycle, None, _failed(event.step))
    add_step(state, event.history, step, event.place, (call.call for call in event.step.calls or ()))
    if old := due(len(steps := state.histories[event.history].steps)):
        pack(steps[old.start : old.stop], "data", StepData)


def add_step(state: RunData, history: int, step: StepView, place: str | None, calls: Iterable[str]) -> None:
    if history not in state.histories:
        state.histories[history] = HistoryView()
    state.histories[history].steps[step.index :] = [step]
    state.steps += 1
    number = state.context_at(place) if place else state.histories[history].context
    context = state.contexts[number]
    context.steps += 1
    context.thought, context.decision, context.stage = "", None, None
    if state.contexts_in_call:
        settle_under(state, StepPosition(history, step.index), calls)
    for phase in state.open_phases:
        if phase.context == number:
            step.phase = phase.number
            phase.steps += 1


@reduces(ev.StepChanged)
def _step_changed(state: RunData, event: ev.StepChanged) -> None:
    step = state.histories[event.history].steps[event.index]
    step.data, step.failed = event.step, _failed(event.step)
    if step.original == event.step:
        step.original = None


@reduces(ev.StepsDemoted)
def _steps_demoted(state: RunData, event: ev.StepsDemoted) -> None:
    history = state.histories[event.history]
    floors = {"working_floor": event.working_floor, "short_term_floor": event.short_term_floor}
    history.shape = history.shape.model_copy(update=floors)


@reduces(ev.CompressionStarted)
def _compression_started(state: RunData, event: ev.CompressionStarted) -> None:
    state.histories[event.history].compressing = True


@reduces(ev.HistoryCompressed)
def _history_compressed(state: RunData, event: ev.HistoryCompressed) -> None:
    history = state.histories[event.history]
    compressed = {"compressed_count": event.count, "compressed_summary": event.summary}
    history.shape, history.compressing, history.summary_edited = (
        history.shape.model_copy(update=compressed),
        False,
        False,
    )


@reduces(ev.ContextEdited)
def _context_edited(state: RunData, event: ev.ContextEdited) -> None:
    context = state.contexts[event.context]
    history = state.history_of(context)
    state.edits.append(EditView(event, context.history, len(history.steps)))
    for earlier in state.edits:
        earlier.undone |= earlier.event.seq == event.undoes
    is_for_all = any(isinstance(parse_path(change.field), RunPath) for change in event.changes)
    for call in state.held:
        if is_for_all or call.context == event.context:
            call.stale = call.state == "held"
    for change in event.changes:
        match parse_path(change.field):
            case NotePath(number) if change.value is None:
                state.notes.pop(number, None)
            case NotePath(number):
                state.notes[number] = change.value
            case ModelPath() if change.value:
                state.model = change.value["name"]
            case StepPath(index, "content" | "result"):
                step = history.steps[index]
                step.original = step.original or step.data
            case HistoryPath("compressed_summary"):
                history.summary_edited = event.undoes is None
