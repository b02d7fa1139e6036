"""One cycle: observe, think, act."""

from __future__ import annotations

from dataclasses import dataclass

from amph_tui.context.data import calls_of
from amph_tui.engine import narration, repeats
from amph_tui.engine.acting import Action, act
from amph_tui.engine.hooks import overrides, worker_then_agent
from amph_tui.engine.thinking import think
from amph_tui.engine.turn import Decision, Pursuit, Turn, Unit
from amph_tui.protocol import events as ev
from amph_tui.runtime.mirror import step_data


@dataclass
class CycleEnd:
    action: Action
    finished: bool


async def run_cycle(unit: Unit) -> CycleEnd:
    await observe(unit)
    action = None
    while action is None:  # an edit on the way to the gate makes the model think again
        turn = Turn(unit)
        decision = await think(turn)
        repeated = await repeats.find(turn, decision)
        if repeated and repeated == decision.calls and repeats.policy(turn) == "finish":
            turn.closing = True
            decision, repeated = await think(turn), []
        if await unit.mind.seam.editing.still_stands(turn.revision):
            if not unit.own_steps:
                history = unit.context.cognitive_history
                unit.mind.pursuit = Pursuit(unit.context.goal, history, len(history))
            action = await act(turn, decision, revision=turn.revision, repeated=repeated)
    finished = decision.finish and all(call.success for call in calls_of(action.step))
    await add_step(unit, action, answer=decision.step_content if finished else "")
    return CycleEnd(action, finished)


async def run_cycle_without_thinking(unit: Unit, decision: Decision) -> CycleEnd:
    await observe(unit)
    await unit.mind.seam.operator.ready()
    action = await act(Turn(unit), decision, revision=None, repeated=[])
    assert action is not None
    await add_step(unit, action)
    return CycleEnd(action, finished=True)


async def take_late_tools(unit: Unit) -> None:
    seam, late = unit.mind.seam, unit.mind.seam.wiring.late_tools
    # A phase with tools of its own did not ask for more, and would drop them as it ends.
    if late and unit.mind.parent is None and not any("tools" in phase.saved for phase in unit.mind.phases):
        joined = await seam.maybe("tools", lambda: ev.ToolsJoined(tools=list(late)) if late else None)
        for name in joined.tools if joined else ():
            unit.context.tools.add(late.pop(name))


async def observe(unit: Unit) -> None:
    await take_late_tools(unit)
    agent, context = unit.mind.agent, unit.context

    async def hooks() -> None:
        context.observation = await worker_then_agent(unit.worker, agent, "observation", context)

    if overrides(unit.worker, "observation") or overrides(agent, "observation"):
        await unit.mind.seam.tools.observe(hooks)
    elif unit.mind.observed:  # by another worker's hook, and no longer kept current
        context.observation = None
    unit.mind.observed = overrides(unit.worker, "observation") or overrides(agent, "observation")
    narration.observed(unit)


async def add_step(unit: Unit, action: Action, answer: str = "") -> None:
    mind, seam, history = unit.mind, unit.mind.seam, unit.context.cognitive_history
    seam.sync()
    data = step_data(action.step)
    added = await seam.tell(
        "step", lambda: ev.StepAdded(history=seam.histories.of(history), index=len(history), step=data)
    )
    seam.histories.bind(history, added.history)
    index = history.add(action.step)
    repeats.remember(unit, action.step, action.tickets)
    narration.acted(unit, index)
    if action.error:
        raise action.error
    if answer:
        mind.agent.set_final_answer(answer)
    if overrides(unit.worker, "after_action") or overrides(mind.agent, "after_action"):
        await worker_then_agent(unit.worker, mind.agent, "after_action", action.step, unit.context)
        mind.touched_steps.add(index)
        seam.sync()
