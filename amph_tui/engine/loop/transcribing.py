"""Keeping a run's transcript, from which the `native` style builds each prompt. For other styles this does nothing."""

from __future__ import annotations

from amph_tui.context.context import HISTORY
from amph_tui.context.history import memory_of, page_text, shape_of
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.engine.loop.demotion import Demoter
from amph_tui.engine.loop.prompt_inputs import current_target, disclosed_item, gather_inputs, style_in_use
from amph_tui.engine.loop.unit_run import Deliberation, UnitRun
from amph_tui.engine.prompting.decision import Decision
from amph_tui.engine.prompting.inputs import DisclosedItem, PromptInputs
from amph_tui.engine.prompting.transcript import Origin
from amph_tui.engine.styles.native import rounds
from amph_tui.engine.styles.native.catching_up import first_step_to_keep, may_be_due
from amph_tui.engine.styles.native.conversation import Conversation
from amph_tui.engine.styles.native.reading import said_in
from amph_tui.engine.styles.native.steps import page_size
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import Disclosure
from amph_tui.runtime.exchanges import Exchange, Prompt


def catches_up(run: AgentRun, unit: UnitRun) -> bool:
    """Whether old steps leave this unit's prompts now and then, and not as they age."""
    return not shape_of(run.history).is_sized and style_in_use(run, unit, current_target(run, unit).style) == "native"


async def catch_up_if_due(run: AgentRun, deliberation: Deliberation) -> None:
    """Raising the floors takes results out of the prompt, and makes a summary of the pending steps due."""

    def if_due() -> int | None:
        memory, unit = memory_of(run.history), deliberation.unit
        if not (catches_up(run, unit) and may_be_due(memory, run.transcript, current_target(run, unit).window)):
            return None
        return first_step_to_keep(gather_inputs(run, deliberation))

    await Demoter(run).catch_up(if_due)


def note_prompt(deliberation: Deliberation, prompt: Prompt) -> None:
    deliberation.appended = []
    if inputs := _native_inputs(deliberation):
        deliberation.appended = Conversation(inputs).appended
        inputs.transcript.sent_tokens, inputs.transcript.sent_steps = prompt.tokens, len(inputs.memory.steps)


def note_policy(run: AgentRun, deliberation: Deliberation, exchange: Exchange, fired: ev.PolicyFired) -> None:
    if inputs := _native_inputs(deliberation):
        shown = [_shown(run, inputs, item) for item in fired.acquired]
        deliberation.sent.append(rounds.policy_round(exchange.reply, exchange.request, fired, shown, inputs))


def note_refusal(deliberation: Deliberation, exchange: Exchange, fault: str) -> None:
    if inputs := _native_inputs(deliberation):
        deliberation.sent.append(rounds.refused_round(exchange.reply, fault, inputs))


def note_decision(deliberation: Deliberation, exchange: Exchange, decision: Decision) -> None:
    reply, inputs, deliberation.origin = exchange.reply, _native_inputs(deliberation), None
    deliberation.reasoning = reply.reasoning.strip() if inputs else ""
    if inputs and len(reply.calls) == len(decision.calls) and said_in(reply) == decision.step_content:
        ids, signed = inputs.transcript.claim_ids(reply.calls), bool(reply.opaque)
        tokens = reply.usage.reasoning_tokens if signed else 0
        deliberation.origin = Origin(exchange.request, decision.step_content, decision.calls, ids, signed, tokens)


def note_step(run: AgentRun, deliberation: Deliberation, index: int) -> None:
    transcript = run.transcript
    if deliberation.appended:
        transcript.before[index] = deliberation.appended
    if deliberation.origin:
        transcript.origins[index] = deliberation.origin
    transcript.forget(shape_of(run.history).compressed_count)


def _native_inputs(deliberation: Deliberation) -> PromptInputs | None:
    return deliberation.inputs if deliberation.style == "native" and not deliberation.closing else None


def _shown(run: AgentRun, inputs: PromptInputs, item: Disclosure) -> DisclosedItem:
    if item.field != HISTORY:
        return disclosed_item(run.context, item.field, item.index)
    return DisclosedItem(
        HISTORY, item.index, page_text(run.history, item.index, page_size(inputs.memory, inputs.window))
    )
