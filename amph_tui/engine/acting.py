"""The act stage: from a decision, through the hooks and the gate, to a step."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import Any

from amph_tui.context.data import ActionResult, ActionStepResult, Step, ToolCall
from amph_tui.context.step_text import REMARKS
from amph_tui.engine.builtin_tools import OwnEffect
from amph_tui.engine.hooks import overrides, settled, worker_then_agent
from amph_tui.engine.turn import Call, Decision, Turn, Unit
from amph_tui.formats.values import own_copy, suggest, to_json_or_text
from amph_tui.runtime.pending_calls import MAY_HAVE_HAPPENED, Batch, Outcome, Ticket
from amph_tui.tools.functions import as_spec
from amph_tui.tools.spec import ToolSpec


@dataclass
class Action:
    step: Step
    tickets: list[Ticket] = field(default_factory=list)
    error: BaseException | None = None
    """From the hook that ran the calls, or the agent's own cancel. Their step is still added, since they did run."""


async def act(turn: Turn, decision: Decision, *, revision: int | None, repeated: list[Call]) -> Action | None:
    """None if the decision went stale on its way to the gate, or the operator dropped it."""
    unit = turn.unit
    if decision.is_typed:
        return Action(Step(content=decision.step_content, result=await _typed_output(unit, decision.output)))
    if not decision.calls and not (
        overrides(unit.worker, "before_action") or overrides(unit.mind.agent, "before_action")
    ):
        return Action(Step(content=decision.step_content))
    remarks = [f"You had already made this same call to {call.tool}: use its result, and move on." for call in repeated]
    tickets = await _tickets(unit, decision.calls, remarks)
    reused = _already_ran(unit, tickets, remarks)
    batch = Batch(
        tickets,
        revision=revision,
        rehearsal_worker=unit.worker.enable_rehearsal,
        rehearsal=turn.text_of("rehearsal"),
        reflection=turn.text_of("reflection"),
    )
    if tickets and not await unit.mind.seam.verdicts.clear(batch):
        return None
    results, error = await _run(unit, batch) if tickets else ([], None)
    unit.ran_before_retry += [result_of(ticket) for ticket in tickets if ticket.taken and ticket.outcome]
    remarks += [ticket.modification for ticket in tickets if ticket.modification]
    result = ActionResult(results=reused + results) if reused or results else None
    step = Step(content=decision.step_content, result=result, metadata={REMARKS: remarks} if remarks else {})
    return Action(step, tickets, error)


async def _typed_output(unit: Unit, output: Any) -> Any:
    agent = unit.mind.agent
    replaced = await worker_then_agent(unit.worker, agent, "before_action", output, unit.context)
    output = output if replaced is None else replaced
    if not overrides(agent, "action_custom_output"):
        return output
    name, arguments = "action_custom_output", {"output": to_json_or_text(output)}
    for earlier in unit.ran_before_retry:
        if (earlier.tool_name, earlier.tool_arguments) == (name, arguments):
            return earlier.tool_result
    effect = OwnEffect(name, agent.action_custom_output, (output, unit.context), {}, default=output)
    result = await unit.mind.seam.tools.invoke(effect, {}, "output")
    unit.ran_before_retry.append(
        ActionStepResult(tool_id=None, tool_name=name, tool_arguments=arguments, tool_result=result)
    )
    return result


async def _tickets(unit: Unit, calls: list[Call], remarks: list[str]) -> list[Ticket]:
    """The calls as `before_action` leaves them. One to an unknown tool bypasses the hook, and fails at the gate."""
    specs = {spec.tool_name: spec for spec in unit.tools}
    pairs = [
        (ToolCall(id=f"call_{n}", name=call.tool, arguments=own_copy(call.tool_arguments)), specs[call.tool])
        for n, call in enumerate(calls)
        if call.tool in specs
    ]
    given = await worker_then_agent(unit.worker, unit.mind.agent, "before_action", list(pairs), unit.context)
    chosen = _pairs(pairs if given is None else given)
    if len(chosen) < len(pairs):
        kept = {call.id for call, _ in chosen}
        remarks += [
            f"The agent's own code held back your call to {c.name}: it did not run."
            for c, _ in pairs
            if c.id not in kept
        ]
    tickets = [Ticket(spec.tool_name, dict(call.arguments), spec) for call, spec in chosen]
    for position, call in enumerate(calls):
        if call.tool not in specs:
            tickets.insert(
                position, Ticket(call.tool, call.tool_arguments, None, _unknown(unit, call.tool, list(specs)))
            )
    return tickets


def _pairs(given: Any) -> list[tuple[ToolCall, ToolSpec]]:
    try:
        pairs = [(call, as_spec(spec)) for call, spec in given]
    except (TypeError, ValueError):
        pairs = None
    if pairs is None or not all(isinstance(call, ToolCall) for call, _ in pairs):
        raise TypeError(f"before_action must return a list of (ToolCall, tool) pairs, or None, not {given!r}.")
    return pairs


def _unknown(unit: Unit, name: str, known: list[str]) -> str:
    if name in unit.mind.switched_off:
        return f"The operator has switched the tool {name} off."
    return f"Unknown tool {name!r}.{suggest(name, known)} The tools are: {', '.join(known) or 'none'}."


def _already_ran(unit: Unit, tickets: list[Ticket], remarks: list[str]) -> list[ActionStepResult]:
    """Take out the calls that ran before an error made this cycle start again, and give their results."""
    reused = []
    for ticket in list(tickets):
        for earlier in unit.ran_before_retry:
            if (earlier.tool_name, earlier.tool_arguments) == (ticket.tool, ticket.arguments):
                tickets[:] = [other for other in tickets if other is not ticket]
                reused.append(earlier)
                remarks.append(f"{ticket.tool} had already run, and was not run again: this is its result.")
                break
    return reused


async def _run(unit: Unit, batch: Batch) -> tuple[list[ActionStepResult], BaseException | None]:
    cleared = [ticket for ticket in batch.tickets if ticket.outcome is None]
    pairs = [(ToolCall(id=t.call, name=t.tool, arguments=own_copy(t.arguments)), t.spec) for t in cleared if t.spec]
    results = [result_of(ticket) for ticket in batch.tickets if ticket.outcome is not None]
    error = None
    try:
        with unit.mind.seam.tools.offering(batch):
            done = (
                await settled(unit.mind.agent.action_tool_call(pairs, unit.context))
                if pairs
                else ActionResult(results=[])
            )
        if not isinstance(done, ActionResult):
            raise TypeError(f"action_tool_call must return an ActionResult, not {type(done).__name__}.")
        results += done.results
    except (Exception, asyncio.CancelledError) as raised:
        unit.mind.seam.raise_if_halted()
        results, error = results + [result_of(ticket) for ticket in cleared], raised
    order = {ticket.call: position for position, ticket in enumerate(batch.tickets)}
    return sorted(results, key=lambda result: order.get(result.tool_id or "", len(order))), error


def result_of(ticket: Ticket) -> ActionStepResult:
    unfinished = MAY_HAVE_HAPPENED if ticket.started else "Not run: the agent's own code failed or gave up first."
    outcome = ticket.outcome or Outcome(error=unfinished)
    return ActionStepResult(
        tool_id=ticket.call,
        tool_name=ticket.tool,
        tool_arguments=ticket.arguments,
        tool_result=outcome.value,
        success=outcome.error is None,
        error=outcome.error,
    )
