"""Workflows: steps that the code chooses, with the model to fall back on."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from amph_tui.context.catalogs import CognitiveSkills, CognitiveTools
from amph_tui.context.data import ActionStepResult, ToolResult, calls_of
from amph_tui.context.history import CognitiveHistory
from amph_tui.context.step_text import call_text
from amph_tui.engine.hooks import awaited
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.engine.loop.attempts import run_unit
from amph_tui.engine.loop.cycle import CycleEnd, run_cycle_without_thinking
from amph_tui.engine.loop.phases import in_phase
from amph_tui.engine.loop.unit_run import UnitRun, UnitSpec, declared_units, names_of
from amph_tui.engine.prompting.decision import Call, Decision
from amph_tui.engine.workflow_steps import ActionCall, AgentCall, HumanCall
from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.failures import RunError, StoppedError, headline

REPAIR_ATTEMPTS = 5
GENERAL = "Reach the goal with the tools, and then finish."
REPAIR = "A step of a fixed workflow failed. Find the cause, get that one step done, and then finish. Do nothing else."


async def run_workflow(run: AgentRun, *, fallbacks: int | None) -> None:
    """`on_agent` takes over at `fallbacks` failures in a row. With None, a failure ends the run."""
    steps: AsyncGenerator[Any, Any] = run.agent.on_workflow(run.context)
    async with aclosing(steps):
        takes_over = await _run_steps(run, steps, fallbacks)
    if takes_over:
        await awaited(run.agent.on_agent(run.context))


async def _run_steps(run: AgentRun, steps: AsyncGenerator[Any, Any], fallbacks: int | None) -> bool:
    """Whether `on_agent` is to take over."""
    failures, answer = 0, None
    while True:
        try:
            item = await steps.asend(answer)
        except StopAsyncIteration:
            return False
        except Exception as error:
            if isinstance(error, StoppedError) or not await _fall_back(
                run, fallbacks, "takeover", None, headline(error)
            ):
                raise
            return True
        if not isinstance(item, ActionCall):
            answer = await _delegate(run, item)
            continue
        results = await _run_step(run, item)
        if failed := next((result for result in results if not result.success), None):
            failures += 1
            kind = "repair" if failures < (fallbacks or 0) else "takeover"
            if not await _fall_back(run, fallbacks, kind, item.tool_name, failed.error or ""):
                raise RunError(f"The workflow's call to {item.tool_name} failed: {failed.error}")
            if kind == "takeover":
                return True
            results = await _repair(run, item, failed)
        else:
            failures = 0
        answer = [_tool_result(result) for result in results]


async def _fall_back(run: AgentRun, fallbacks: int | None, kind: Any, tool: str | None, error: str) -> bool:
    def decide() -> ev.FellBack | None:
        declared = declared_units(run.agent)
        needs_no_model = kind == "takeover" and (not declared or any(unit.worker.llm for unit in declared))
        return ev.FellBack(kind=kind, tool=tool, error=error) if run.model or needs_no_model else None

    return fallbacks is not None and await run.seam.decide_or_replay(PlaceKind.FALL_BACK, decide) is not None


async def _run_step(run: AgentRun, item: ActionCall) -> list[ActionStepResult]:
    ends: list[CycleEnd] = []

    async def cycle(run: AgentRun, unit: UnitRun) -> CycleEnd:
        decision = Decision(item.description, output=[Call(item.tool_name, item.arguments)])
        ends.append(await run_cycle_without_thinking(run, unit, decision))
        return ends[-1]

    await run_unit(run, UnitSpec(item.worker or run.agent.__worker_class__(), name="workflow"), cycle)
    for call in ends[-1].action.calls:
        if call.rejected and call.outcome:
            raise StoppedError(f"The workflow stopped at {call.tool}. {call.outcome.error}")
    return calls_of(ends[-1].action.step)


async def _delegate(run: AgentRun, item: Any) -> Any:
    if isinstance(item, HumanCall):
        return await run.agent.request_human(item.prompt, timeout=item.timeout)
    if not isinstance(item, AgentCall):
        raise TypeError(f"A workflow yields ActionCall, HumanCall or AgentCall, not {item!r}.")
    fields: dict[str, Any] = {"cognitive_history": CognitiveHistory() if item.history is None else item.history}
    allowed = {}
    for name, given in (("tools", item.tools), ("skills", item.skills)):
        items = given if given is None or isinstance(given, CognitiveTools | CognitiveSkills) else list(given)
        if isinstance(items, list) and all(isinstance(each, str) for each in items):
            allowed[name] = names_of(items)
        elif items is not None:
            fields[name] = items
    worker = item.worker or run.agent.__worker_class__.inline(GENERAL)
    unit = UnitSpec(worker, None, item.max_attempts, allowed.get("tools"), allowed.get("skills"), name="agent_call")
    async with in_phase(run, fields | ({"goal": item.goal} if item.goal else {})):
        await run_unit(run, unit)
    return None


async def _repair(run: AgentRun, item: ActionCall, failed: ActionStepResult) -> list[ActionStepResult]:
    """What the workflow gets in place of the failed call: the model's successful call to that tool, if it made one."""
    history, answer = run.history, run.agent.final_answer
    before, purpose = len(history), f" ({item.description})" if item.description else ""
    goal = f"Repair the step {call_text(failed, 400)}{purpose}, which failed: {(failed.error or '')[:600]}"
    async with in_phase(run, {"goal": goal}):
        await run_unit(
            run, UnitSpec(run.agent.__worker_class__.inline(REPAIR), max_attempts=REPAIR_ATTEMPTS, name="repair")
        )
    run.status.answer, run.ran_out = answer, None
    again = [call for step in history[before:] for call in calls_of(step) if call.tool_name == item.tool_name]
    return [call for call in again if call.success][-1:] or [failed]


def _tool_result(call: ActionStepResult) -> ToolResult:
    return ToolResult(
        tool_name=call.tool_name,
        tool_arguments=call.tool_arguments,
        result=call.tool_result,
        success=call.success,
        error=call.error,
    )
