"""One cycle: observe, think, act."""

from __future__ import annotations

from dataclasses import dataclass

from amph_tui.context.data import calls_of
from amph_tui.context.exposure import splice
from amph_tui.context.step_text import REASONING_BUDGET
from amph_tui.engine.loop import repeats, transcribing, verbose
from amph_tui.engine.loop.acting import Action, act, note_calls_not_run
from amph_tui.engine.loop.agent_run import AgentRun, GoalProgress
from amph_tui.engine.loop.thinking import think
from amph_tui.engine.loop.unit_run import Deliberation, UnitRun
from amph_tui.engine.step_records import step_data, typed_parts
from amph_tui.formats.values import clip_middle
from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import REASONING, PlaceKind


@dataclass
class CycleEnd:
    action: Action
    finished: bool


async def run_cycle(run: AgentRun, unit: UnitRun) -> CycleEnd:
    await observe(run, unit)
    action = None
    while action is None:  # an edit that comes before the calls reach the gate makes the model think again
        deliberation = Deliberation(unit)
        decision = await think(run, deliberation)
        repeated = await repeats.find(run, deliberation, decision)
        if repeated and repeated == decision.calls and repeats.on_repeat(deliberation) == "finish":
            deliberation.closing = True
            decision, repeated = await think(run, deliberation), []
        if await run.seam.is_still_current(deliberation.revision):
            if not run.goal_steps:
                run.progress = GoalProgress(run.context.goal, run.history, len(run.history))
            action = await act(run, deliberation, decision, revision=deliberation.revision, repeated=repeated)
    finished = decision.finish and all(call.success for call in calls_of(action.step))
    if deliberation.reasoning:
        action.step.metadata[REASONING] = clip_middle(deliberation.reasoning, REASONING_BUDGET)
    await add_step(run, deliberation, action, answer=decision.step_content if finished else "")
    return CycleEnd(action, finished)


async def observe(run: AgentRun, unit: UnitRun) -> None:
    context = run.context
    # Late tools are not added during a phase that overrides `tools`, since they would be lost when it ends.
    if run.parent is None and not any("tools" in phase.saved for phase in run.phases):
        tools = await run.seam.take_offered_tools(context.tools)
        if tools is not None:
            splice(context.tools, slice(None), tools)

    async def hooks() -> None:
        context.observation = await run.call_hook(unit, "observation", context)

    if observes := run.has_hook(unit, "observation"):
        await run.seam.observe(hooks)
    elif run.has_observation:  # it came from another worker's hook, and is now out of date
        context.observation = None
    run.has_observation = observes
    verbose.observed(run, unit)


async def add_step(run: AgentRun, deliberation: Deliberation, action: Action, answer: str = "") -> None:
    seam, history, unit = run.seam, run.history, deliberation.unit
    seam.sync()
    # A replay does not run a sub-agent whose tool has finished, but it adds that agent's steps to a shared history.
    data, typed = step_data(action.step), typed_parts(action.step) if run.parent else None
    added = await seam.record_or_replay(
        PlaceKind.ADD_STEP,
        lambda: ev.StepAdded(history=run.histories.of(history), index=len(history), step=data, typed=typed),
    )
    run.histories.bind(history, added.history)
    index = history.add(action.step)
    transcribing.note_step(run, deliberation, index)
    note_calls_not_run(run, action)
    repeats.remember(run, unit, action.step, action.calls)
    verbose.acted(run, unit, index)
    if action.error:
        raise action.error
    if answer:
        run.agent.set_final_answer(answer)
    if run.has_hook(unit, "after_action"):
        await run.call_hook(unit, "after_action", action.step, run.context)
        run.changed_steps.add(index)
        seam.sync()
