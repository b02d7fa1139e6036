"""What events do to the run as a whole: its start and end, its phases and units, and its controls."""

from __future__ import annotations

from amph_tui.protocol import events as ev
from amph_tui.state.reducers.registry import reduces
from amph_tui.state.run_data import RunData
from amph_tui.state.views import (
    ContextView,
    FollowUpView,
    PhaseView,
    RuleLists,
    UnitView,
)


@reduces(ev.RunStarted)
def _run_started(state: RunData, event: ev.RunStarted) -> None:
    state.started, state.began_at = event, event.time
    state.model, state.mode, state.origin = event.model, event.mode, event.origin
    state.contexts[0] = ContextView(agent=event.agent, schema=event.context_schema, run_goal=event.goal)


@reduces(ev.RunResumed)
def _run_resumed(state: RunData, event: ev.RunResumed) -> None:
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
                state.contexts[closed].state = "running"
                state.open_contexts.append(closed)
        state.unwound.clear()
    state.finished = state.paused = state.retry = state.awaiting = None


@reduces(ev.RunForked)
def _run_forked(state: RunData, event: ev.RunForked) -> None:
    state.forked, state.earlier_seconds, state.began_at = event, state.elapsed(), event.time
    state.scored = None


@reduces(ev.Scored)
def _scored(state: RunData, event: ev.Scored) -> None:
    state.scored = event
    if event.usage:
        state.spending.add(**vars(event.usage))


@reduces(ev.RunFinished)
def _run_finished(state: RunData, event: ev.RunFinished) -> None:
    state.earlier_seconds += max(0.0, event.time - state.began_at) if state.started and not state.finished else 0
    state.finished = event
    state.paused = state.retry = state.progress = state.awaiting = None
    state.last_answer = event.answer or state.last_answer
    for context in state.contexts.values():
        context.thought = context.decision.content if context.decision else ""


@reduces(ev.FollowUpAwaited)
def _follow_up_awaited(state: RunData, event: ev.FollowUpAwaited) -> None:
    state.awaiting = event


@reduces(ev.FollowedUp)
def _followed_up(state: RunData, event: ev.FollowedUp) -> None:
    answer = event.answer or state.last_answer  # before format 3, only the run's end had it
    state.follow_ups.append(FollowUpView(event.goal, len(state.histories[0].steps), state.goal, answer))
    state.awaiting = state.last_answer = None


@reduces(ev.InputSent)
def _input_sent(state: RunData, event: ev.InputSent) -> None:
    state.input_ended |= event.end


@reduces(ev.SurroundingsRead)
def _surroundings_read(state: RunData, event: ev.SurroundingsRead) -> None:
    state.surroundings = event.sections


@reduces(ev.Warned)
def _warned(state: RunData, event: ev.Warned) -> None:
    state.warnings.append(event)


@reduces(ev.PhaseEntered)
def _phase_entered(state: RunData, event: ev.PhaseEntered) -> None:
    outer = None if event.parent is None else state.phases[event.parent]
    depth = outer.depth + 1 if outer and outer.context == event.context else 0
    phase = PhaseView(
        event.phase, event.parent, depth, event.context, event.goal, event.overrides, place=event.place or ""
    )
    state.phases[event.phase] = phase
    state.open_phases.append(phase)


@reduces(ev.PhaseExited)
def _phase_exited(state: RunData, event: ev.PhaseExited) -> None:
    phase = state.phases[event.phase]
    phase.state = "failed" if event.error else "done"
    state.open_phases = [other for other in state.open_phases if other is not phase]
    if event.error:
        state.unwound.append(phase)


@reduces(ev.FellBack)
def _fell_back(state: RunData, event: ev.FellBack) -> None:
    state.fallbacks.append(event)


@reduces(ev.UnitStarted)
def _unit_started(state: RunData, event: ev.UnitStarted) -> None:
    state.units.append(UnitView(event, event.max_attempts))
    if event.context in state.open_contexts:
        state.open_contexts.remove(event.context)
        state.open_contexts.append(event.context)


@reduces(ev.UnitFinished)
def _unit_finished(state: RunData, event: ev.UnitFinished) -> None:
    context = state.contexts[state.context_at(event.place)]
    context.stage, context.thought, context.decision = None, "", None
    if unit := state.unit_at(event.place):
        state.units = [other for other in state.units if other is not unit]
        if event.error:
            state.unwound.append(unit)


@reduces(ev.OutOfAttempts)
def _out_of_attempts(state: RunData, event: ev.OutOfAttempts) -> None:
    if unit := state.unit_at(event.place):
        unit.out_of_attempts = True


@reduces(ev.AttemptsGranted)
def _attempts_granted(state: RunData, event: ev.AttemptsGranted) -> None:
    if unit := state.unit_at(event.place):
        unit.max_attempts += event.attempts
        unit.out_of_attempts = False


@reduces(ev.Paused)
def _paused(state: RunData, event: ev.Paused) -> None:
    state.paused = event


@reduces(ev.Resumed)
def _resumed(state: RunData, event: ev.Resumed) -> None:
    state.paused = None


@reduces(ev.ControlsChanged)
def _controls_changed(state: RunData, event: ev.ControlsChanged) -> None:
    state.controls = event.controls


@reduces(ev.RulesChanged)
def _rules_changed(state: RunData, event: ev.RulesChanged) -> None:
    state.rules = RuleLists(event.run_rules, event.project_rules)
