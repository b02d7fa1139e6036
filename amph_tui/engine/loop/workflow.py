"""Workflows: steps that the code chooses, with the model to fall back on."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from amph_tui.context.catalogs import CognitiveSkills, CognitiveTools
from amph_tui.context.data import ActionStepResult, ToolResult, calls_of
from amph_tui.context.history import CognitiveHistory
from amph_tui.context.step_text import call_text
from amph_tui.engine.base import BaseWorker, has_instructions
from amph_tui.engine.hooks import awaited, overrides
from amph_tui.engine.loop.action_call import run_action_call
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.engine.loop.attempts import run_unit
from amph_tui.engine.loop.phases import in_phase
from amph_tui.engine.loop.unit_run import UnitSpec, declared_units, names_of
from amph_tui.engine.workflow_steps import ActionCall, AgentCall, HumanCall
from amph_tui.formats.run_format import began_before
from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.failures import RunError, StoppedError, headline

FORMAT_1_REPAIR_ATTEMPTS = 5
GENERAL = "Reach the goal with the tools, and then finish."
REPAIR = "A step of a fixed workflow failed. Find the cause, get that one step done, and then finish. Do nothing else."


async def run_workflow(run: AgentRun, *, fallbacks: int | None) -> None:
    """`on_agent` takes over at `fallbacks` failures in a row. With None, a failure ends the run."""
    if fallbacks is not None and not (isinstance(attempts := _repair_attempts(run), int) and attempts >= 0):
        raise ValueError(f"WORKFLOW_STEP_FALLBACK_MAX_ATTEMPTS is a whole number, 0 or more, not {attempts!r}.")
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
            takeover = ev.FellBack(kind="takeover", error=headline(error))
            if isinstance(error, StoppedError) or fallbacks is None or not await _fall_back(run, takeover):
                raise
            return True
        if not isinstance(item, ActionCall):
            answer = await _delegate(run, item)
            failures = failures if began_before(2) else 0
            continue
        outcome = await run_action_call(run, item)
        results = outcome.results
        if failed := outcome.failed:
            failures += 1
            kind: Any = "repair" if failures < (fallbacks or 0) else "takeover"
            fell_back = ev.FellBack(kind=kind, tool=item.tool_name, error=failed.error or "")
            if fallbacks is None or not await _fall_back(run, fell_back, _own_repairer(item)):
                raise outcome.raised or RunError(f"The workflow's call to {item.tool_name} failed: {failed.error}")
            if kind == "takeover":
                return True
            results = await _repair(run, item, failed)
        else:
            failures = 0
        answer = [_tool_result(result) for result in results]


async def _fall_back(run: AgentRun, event: ev.FellBack, repairer: BaseWorker | None = None) -> bool:
    """Record the event and say True, unless there is nothing to fall back on."""

    def is_possible() -> bool:
        if event.kind == "repair":
            return bool(run.model or (repairer and repairer.llm))
        declared = declared_units(run.agent)
        needs_no_model = not declared or any(unit.worker.llm for unit in declared)
        return overrides(run.agent, "on_agent") and bool(run.model or needs_no_model)

    return await run.seam.decide_or_replay(PlaceKind.FALL_BACK, lambda: event if is_possible() else None) is not None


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
    if not _repair_attempts(run):
        return [failed]
    history, answer = run.history, run.agent.final_answer
    before, purpose = len(history), f" ({item.description})" if item.description else ""
    goal = f"Repair the step {call_text(failed, 400)}{purpose}, which failed: {(failed.error or '')[:600]}"
    if worker := _own_repairer(item):  # its own instructions do not say what a repair is
        goal += f"\n{REPAIR}"
    unit = UnitSpec(worker or run.agent.__worker_class__.inline(REPAIR), None, _repair_attempts(run), name="repair")
    async with in_phase(run, {"goal": goal}):
        await run_unit(run, unit)
    run.status.answer, run.ran_out = answer, None
    again = [call for step in history[before:] for call in calls_of(step) if call.tool_name == item.tool_name]
    return [call for call in again if call.success][-1:] or [failed]


def _own_repairer(item: ActionCall) -> BaseWorker | None:
    return item.worker if item.worker and has_instructions(item.worker) and not began_before(2) else None


def _repair_attempts(run: AgentRun) -> int:
    return FORMAT_1_REPAIR_ATTEMPTS if began_before(2) else run.agent.WORKFLOW_STEP_FALLBACK_MAX_ATTEMPTS


def _tool_result(call: ActionStepResult) -> ToolResult:
    return ToolResult(
        tool_name=call.tool_name,
        tool_arguments=call.tool_arguments,
        result=call.tool_result,
        success=call.success,
        error=call.error,
    )
