"""What events do to the run as a whole: its start and end, its phases and units, and its controls."""

from __future__ import annotations

from typing import TYPE_CHECKING

from amph_tui.protocol import events as ev
from amph_tui.state.reducers.calls import move_call
from amph_tui.state.reducers.registry import folds
from amph_tui.state.views import (
    ContextView,
    PhaseView,
    RuleLists,
    UnitView,
)

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState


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
            move_call(state, call, "unknown" if call.state in ("running", "unknown") else "dropped")
        state.open_calls.clear()


@folds(ev.Warned)
def _warned(state: RunState, event: ev.Warned) -> None:
    state.warnings.append(event)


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


@folds(ev.Paused)
def _paused(state: RunState, event: ev.Paused) -> None:
    state.paused = event


@folds(ev.Resumed)
def _resumed(state: RunState, event: ev.Resumed) -> None:
    state.paused = None


@folds(ev.ControlsChanged)
def _controls_changed(state: RunState, event: ev.ControlsChanged) -> None:
    state.controls = event.controls


@folds(ev.RulesChanged)
def _rules_changed(state: RunState, event: ev.RulesChanged) -> None:
    state.rules = RuleLists(event.run_rules, event.project_rules)
