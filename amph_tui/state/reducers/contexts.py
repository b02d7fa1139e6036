"""What events do to contexts and their histories."""

from __future__ import annotations

from typing import TYPE_CHECKING

from amph_tui.protocol import events as ev
from amph_tui.protocol.records import StepData
from amph_tui.state.packing import due, pack
from amph_tui.state.reducers.registry import folds
from amph_tui.state.views import (
    ContextView,
    EditView,
    HistoryView,
    StepView,
)

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState

INSTRUCTIONS = "worker.instructions"
RUN_GOAL = "run.goal"
ANSWER = "run.answer"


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


def _failed(step: StepData) -> bool:
    return any(not call.success for call in step.calls or ())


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
