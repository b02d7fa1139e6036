"""Workflows: steps that the code chooses, with the model to fall back on."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from amph_tui.context.catalogs import CognitiveSkills, CognitiveTools
from amph_tui.context.data import ActionStepResult, ToolResult, calls_of
from amph_tui.context.history import CognitiveHistory
from amph_tui.context.step_text import signature
from amph_tui.engine.cycle import CycleEnd, run_cycle_without_thinking
from amph_tui.engine.hooks import settled
from amph_tui.engine.mind import Mind
from amph_tui.engine.phases import in_phase
from amph_tui.engine.turn import Call, Decision, Unit
from amph_tui.engine.units import ThinkUnit, declared_units, names, run_unit
from amph_tui.engine.worker import CognitiveWorker
from amph_tui.protocol import events as ev
from amph_tui.runtime.failures import RunError, headline
from amph_tui.runtime.seam import StoppedError

REPAIR_ATTEMPTS = 5
GENERAL = "Reach the goal with the tools, and then finish."
REPAIR = "A step of a fixed workflow failed. Find the cause, get that one step done, and then finish. Do nothing else."


class ActionCall:
    """Call a tool. The workflow gets back a list of `ToolResult`."""

    def __init__(
        self, tool_name: str, *, description: str = "", worker: CognitiveWorker | None = None, **arguments: Any
    ) -> None:
        self.tool_name = tool_name
        self.description = description
        self.worker = worker
        self.arguments = arguments


@dataclass
class HumanCall:
    """Ask a person. The workflow gets back the text."""

    prompt: str = ""
    timeout: float | None = None


@dataclass
class AgentCall:
    """Let the model work on a goal, in a phase with its own history."""

    goal: str = ""
    tools: Iterable[Any] | None = None
    skills: Iterable[Any] | None = None
    history: CognitiveHistory | None = None
    max_attempts: int = 1
    worker: CognitiveWorker | None = None


async def run_workflow(mind: Mind, *, fallbacks: int | None) -> None:
    """`on_agent` takes over at `fallbacks` failures in a row. With None, the model never helps."""
    steps: AsyncGenerator[Any, Any] = mind.agent.on_workflow(mind.context)
    async with aclosing(steps):
        takes_over = await _follow(mind, steps, fallbacks)
    if takes_over:
        await settled(mind.agent.on_agent(mind.context))


async def _follow(mind: Mind, steps: AsyncGenerator[Any, Any], fallbacks: int | None) -> bool:
    """Whether `on_agent` is to take over."""
    failures, answer = 0, None
    while True:
        try:
            item = await steps.asend(answer)
        except StopAsyncIteration:
            return False
        except Exception as error:
            if isinstance(error, StoppedError) or not await _fall_back(
                mind, fallbacks, "takeover", None, headline(error)
            ):
                raise
            return True
        if not isinstance(item, ActionCall):
            answer = await _delegate(mind, item)
            continue
        results = await _call(mind, item)
        if failed := next((result for result in results if not result.success), None):
            failures += 1
            kind = "repair" if failures < (fallbacks or 0) else "takeover"
            if not await _fall_back(mind, fallbacks, kind, item.tool_name, failed.error or ""):
                raise RunError(f"The workflow's call to {item.tool_name} failed: {failed.error}")
            if kind == "takeover":
                return True
            results = await _repair(mind, item, failed)
        else:
            failures = 0
        answer = [_tool_result(result) for result in results]


async def _fall_back(mind: Mind, fallbacks: int | None, kind: Any, tool: str | None, error: str) -> bool:
    def decide() -> ev.FellBack | None:
        declared = declared_units(mind.agent)
        own_way = kind == "takeover" and (not declared or any(unit.worker.llm for unit in declared))
        return ev.FellBack(kind=kind, tool=tool, error=error) if mind.model or own_way else None

    return fallbacks is not None and await mind.seam.maybe("fallback", decide) is not None


async def _call(mind: Mind, item: ActionCall) -> list[ActionStepResult]:
    ends: list[CycleEnd] = []

    async def cycle(unit: Unit) -> CycleEnd:
        decision = Decision(item.description, output=[Call(item.tool_name, item.arguments)])
        ends.append(await run_cycle_without_thinking(unit, decision))
        return ends[-1]

    await run_unit(mind, ThinkUnit(item.worker or CognitiveWorker(), name="workflow"), cycle)
    for ticket in ends[-1].action.tickets:
        if ticket.rejected and ticket.outcome:
            raise StoppedError(f"The workflow stopped at {ticket.tool}. {ticket.outcome.error}")
    return calls_of(ends[-1].action.step)


async def _delegate(mind: Mind, item: Any) -> Any:
    if isinstance(item, HumanCall):
        return await mind.agent.request_human(item.prompt, timeout=item.timeout)
    if not isinstance(item, AgentCall):
        raise TypeError(f"A workflow yields ActionCall, HumanCall or AgentCall, not {item!r}.")
    fields: dict[str, Any] = {"cognitive_history": CognitiveHistory() if item.history is None else item.history}
    allowed = {}
    for name, given in (("tools", item.tools), ("skills", item.skills)):
        items = given if given is None or isinstance(given, CognitiveTools | CognitiveSkills) else list(given)
        if isinstance(items, list) and all(isinstance(each, str) for each in items):
            allowed[name] = names(items)
        elif items is not None:
            fields[name] = items
    worker = item.worker or CognitiveWorker.inline(GENERAL)
    unit = ThinkUnit(worker, None, item.max_attempts, allowed.get("tools"), allowed.get("skills"), name="agent_call")
    async with in_phase(mind, fields | ({"goal": item.goal} if item.goal else {})):
        await run_unit(mind, unit)
    return None


async def _repair(mind: Mind, item: ActionCall, failed: ActionStepResult) -> list[ActionStepResult]:
    """What the workflow gets in place of the failed call: the model's successful call to that tool, if it made one."""
    history, answer = mind.context.cognitive_history, mind.agent.final_answer
    before, purpose = len(history), f" ({item.description})" if item.description else ""
    goal = f"Repair the step {signature(failed, 400)}{purpose}, which failed: {(failed.error or '')[:600]}"
    async with in_phase(mind, {"goal": goal}):
        await run_unit(mind, ThinkUnit(CognitiveWorker.inline(REPAIR), max_attempts=REPAIR_ATTEMPTS, name="repair"))
    mind.agent._final_answer, mind.ran_out = answer, None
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
