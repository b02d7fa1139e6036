"""The act stage: from a decision, through the hooks and the gate, to a step."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import Any

from amph_tui.context.data import ActionResult, ActionStepResult, Step, ToolCall, calls_of
from amph_tui.context.step_text import REMARKS
from amph_tui.engine.hooks import awaited, overrides
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.engine.loop.builtin_tools import tools_for
from amph_tui.engine.loop.recorded_function import RecordedFunction
from amph_tui.engine.loop.unit_run import Deliberation, UnitRun
from amph_tui.engine.prompting.decision import Call, Decision
from amph_tui.engine.prompting.result_room import page_room
from amph_tui.formats.values import own_copy, suggest, to_json_or_text
from amph_tui.runtime.pending_calls import CallGroup, PendingCall
from amph_tui.tools.functions import as_spec
from amph_tui.tools.spec import ToolSpec


@dataclass
class Action:
    step: Step
    calls: list[PendingCall] = field(default_factory=list)
    error: BaseException | None = None
    """Raised by the hook that ran the calls, or the agent's own cancellation. The step is added first, as they ran."""


async def act(
    run: AgentRun, deliberation: Deliberation, decision: Decision, *, revision: int | None, repeated: list[Call]
) -> Action | None:
    """None if an edit made the decision stale before it reached the gate, or the operator dropped it."""
    unit = deliberation.unit
    if decision.is_typed:
        return Action(Step(content=decision.step_content, result=await _typed_output(run, unit, decision.output)))
    if not decision.calls and not run.has_hook(unit, "before_action"):
        return Action(Step(content=decision.step_content))
    remarks = [f"You had already made this same call to {call.tool}: use its result, and move on." for call in repeated]
    calls = await _before_action(run, unit, _pending_calls(run, deliberation, decision.calls), remarks)
    calls, reused = _reuse_results(unit, calls, remarks)
    group = CallGroup(
        calls,
        revision=revision,
        rehearsal_enabled=unit.worker.enable_rehearsal,
        rehearsal=deliberation.text_of("rehearsal"),
        reflection=deliberation.text_of("reflection"),
    )
    if inputs := deliberation.inputs:
        group.room = page_room(inputs.memory, inputs.window, sum(_reads(call) for call in calls))
    if calls and not await run.seam.get_verdicts(group):
        return None
    results, error = await _run_calls(run, group) if calls else ([], None)
    unit.ran_before_retry += [result_of(call) for call in calls if call.claimed and call.outcome]
    remarks += [call.modification for call in calls if call.modification]
    result = ActionResult(results=reused + results) if reused or results else None
    step = Step(content=decision.step_content, result=result, metadata={REMARKS: remarks} if remarks else {})
    return Action(step, calls, error)


def _reads(call: PendingCall) -> bool:
    return call.spec is not None and not call.spec.family


def note_calls_not_run(run: AgentRun, action: Action) -> None:
    errors = {result.tool_id: result.error for result in calls_of(action.step)}
    outcomes = {call.id: call.final_outcome for call in action.calls}
    # A hook may have done the work in its own way, and reported its own result.
    for call, outcome in outcomes.items():
        if outcome.kind == "not_run" and outcome.error == errors.get(call):
            run.calls_not_run |= {call}


async def _typed_output(run: AgentRun, unit: UnitRun, output: Any) -> Any:
    replaced = await run.call_hook(unit, "before_action", output, run.context)
    output = output if replaced is None else replaced
    if not overrides(run.agent, "action_custom_output"):
        return output
    name, arguments = "action_custom_output", {"output": to_json_or_text(output)}
    if earlier := _ran_before(unit, name, arguments):
        return earlier.tool_result
    hook = RecordedFunction(name, run.agent.action_custom_output, (output, run.context), {}, default=output)
    result = await run.seam.invoke(hook, {}, "output")
    unit.ran_before_retry.append(
        ActionStepResult(tool_id=None, tool_name=name, tool_arguments=arguments, tool_result=result)
    )
    return result


def _pending_calls(run: AgentRun, deliberation: Deliberation, decided: list[Call]) -> list[PendingCall]:
    """Each object stands for its call from here until the call has a result."""
    specs = {spec.tool_name: spec for spec in tools_for(run, deliberation.unit, deliberation.style)}
    calls = [PendingCall(c.tool, c.tool_arguments, specs.get(c.tool), f"call_{n}") for n, c in enumerate(decided)]
    for call in calls:
        if call.spec is None and call.tool in run.disabled_tools:
            call.error = f"The operator has switched the tool {call.tool} off."
        elif call.spec is None:
            known = ", ".join(specs) or "none"
            call.error = f"Unknown tool {call.tool!r}.{suggest(call.tool, specs)} The tools are: {known}."
    return calls


async def _before_action(
    run: AgentRun, unit: UnitRun, calls: list[PendingCall], remarks: list[str]
) -> list[PendingCall]:
    """The calls as the hook leaves them. A call to an unknown tool bypasses the hook, and fails at the gate."""
    await run.seam.convert_arguments(calls)
    shown = _as_pairs(calls)
    given = await run.call_hook(unit, "before_action", list(shown), run.context)
    known = (call for call in calls if call.spec)
    unchosen = {tool_call.id: call for (tool_call, _), call in zip(shown, known, strict=True)}  # a hook may change ids
    chosen = []
    for tool_call, spec in shown if given is None else _checked_pairs(given):
        call = unchosen.pop(tool_call.id, None) or PendingCall(spec.tool_name, {}, spec)
        if spec is not call.spec:
            call = PendingCall(spec.tool_name, {}, spec, call.id)
        call.change_arguments(dict(tool_call.arguments))
        chosen.append(call)
    if len(chosen) < len(shown):
        held_back = [tool_call.name for tool_call, _ in shown if tool_call.id in unchosen]
        remarks += [f"The agent's own code held back your call to {name}: it did not run." for name in held_back]
    for position, call in enumerate(calls):
        if call.spec is None:
            chosen.insert(position, call)
    await run.seam.convert_arguments(chosen)
    return chosen


def _as_pairs(calls: list[PendingCall]) -> list[tuple[ToolCall, ToolSpec]]:
    """The calls in the form that hooks take. The arguments are copies, since a hook may change them."""
    return [(ToolCall(id=c.id, name=c.tool, arguments=own_copy(c.arguments)), c.spec) for c in calls if c.spec]


def _checked_pairs(given: Any) -> list[tuple[ToolCall, ToolSpec]]:
    try:
        pairs = [(call, as_spec(spec)) for call, spec in given]
    except (TypeError, ValueError):
        pairs = None
    if pairs is None or not all(isinstance(call, ToolCall) for call, _ in pairs):
        raise TypeError(f"before_action must return a list of (ToolCall, tool) pairs, or None, not {given!r}.")
    return pairs


def _reuse_results(
    unit: UnitRun, calls: list[PendingCall], remarks: list[str]
) -> tuple[list[PendingCall], list[ActionStepResult]]:
    """The calls that are still to run, and the results of those that ran before an error made this cycle restart."""
    to_run, reused = [], []
    for call in calls:
        if earlier := _ran_before(unit, call.tool, call.arguments):
            reused.append(earlier)
            remarks.append(f"{call.tool} had already run, and was not run again: this is its result.")
        else:
            to_run.append(call)
    return to_run, reused


def _ran_before(unit: UnitRun, tool: str, arguments: dict[str, Any]) -> ActionStepResult | None:
    return next(
        (ran for ran in unit.ran_before_retry if (ran.tool_name, ran.tool_arguments) == (tool, arguments)), None
    )


async def _run_calls(run: AgentRun, group: CallGroup) -> tuple[list[ActionStepResult], BaseException | None]:
    approved = [call for call in group.calls if call.outcome is None]
    results = [result_of(call) for call in group.calls if call.outcome is not None]
    error = None
    try:
        with run.seam.running(group):
            pairs = _as_pairs(approved)
            done = await awaited(run.agent.action_tool_call(pairs, run.context)) if pairs else ActionResult(results=[])
        if not isinstance(done, ActionResult):
            raise TypeError(f"action_tool_call must return an ActionResult, not {type(done).__name__}.")
        results += done.results
    except (Exception, asyncio.CancelledError) as raised:
        run.seam.raise_if_halted()
        results, error = results + [result_of(call) for call in approved], raised
    order = {call.id: position for position, call in enumerate(group.calls)}
    return sorted(results, key=lambda result: order.get(result.tool_id or "", len(order))), error


def result_of(call: PendingCall) -> ActionStepResult:
    outcome = call.final_outcome
    return ActionStepResult(
        tool_id=call.id,
        tool_name=call.tool,
        tool_arguments=call.arguments,
        tool_result=outcome.value,
        success=outcome.error is None,
        error=outcome.error,
    )
