"""The think stage: asking the model, round by round, until it commits to a decision."""

from __future__ import annotations

import time
from functools import partial

from amph_tui.context.context import HISTORY
from amph_tui.engine.hooks import awaited
from amph_tui.engine.loop import policies, transcribing, verbose
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.engine.loop.compression import compress
from amph_tui.engine.loop.demotion import Demoter
from amph_tui.engine.loop.disclosures import disclosure
from amph_tui.engine.loop.prompt import build_prompt
from amph_tui.engine.loop.prompt_inputs import gather_inputs
from amph_tui.engine.loop.reasoning_stream import ReasoningStream
from amph_tui.engine.loop.unit_run import Deliberation
from amph_tui.engine.modes import ErrorStrategy
from amph_tui.engine.prompting.decision import Decision
from amph_tui.engine.styles.registry import style_for
from amph_tui.engine.styles.replies import WRITTEN_CALL, UnreadableError, read_final_answer
from amph_tui.models.base import ModelError, ModelReply
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import CallData
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.exchanges import CANCELLED, Exchange, ModelCall, Prompt, PromptTarget

MOST_RETRIES = 2


async def think(run: AgentRun, deliberation: Deliberation) -> Decision:
    while True:
        await _get_ready(run, deliberation)
        exchange = await _ask(run, deliberation)
        decision = None if exchange is CANCELLED else _read(deliberation, exchange.reply)
        another_round = partial(_reason_for_another_round, run, deliberation, exchange, decision)
        match await run.seam.decide_or_replay(PlaceKind.ROUND, another_round):
            case ev.PolicyFired() as fired:
                policies.take_effect(run, deliberation, fired)
                transcribing.note_policy(run, deliberation, exchange, fired)
            case ev.ReplyRefused(fault=fault):
                deliberation.faults.append(fault)
                deliberation.unit.has_written_a_call |= fault == WRITTEN_CALL
                transcribing.note_refusal(deliberation, exchange, fault)
                deliberation.refused = decision.calls if isinstance(decision, Decision) else []
                if (times := len(deliberation.faults)) > MOST_RETRIES:
                    cure = _cure(exchange.reply, fault)
                    raise ModelError(f"The model's reply could not be used, {times} times running: {fault}.{cure}")
            case ev.DecisionDropped():
                deliberation.revision = -1
            case None if isinstance(decision, Decision):
                transcribing.note_decision(deliberation, exchange, decision)
                await _record(run, decision)
                verbose.thought(run, deliberation.unit, decision)
                return decision


async def _get_ready(run: AgentRun, deliberation: Deliberation) -> None:
    seam, unit = run.seam, deliberation.unit
    run.deliberation = deliberation
    revision, unit.own_instructions = seam.revision, str(await awaited(unit.worker.thinking()))
    await seam.wait_until_ready()
    await transcribing.catch_up_if_due(run, deliberation)
    while await compress(run, run.history, only_if_demoted=partial(transcribing.catches_up, run, unit)):
        await seam.wait_until_ready()
    if revision != seam.revision:  # the instructions may be made from what was edited
        unit.own_instructions = str(await awaited(unit.worker.thinking()))


async def _ask(run: AgentRun, deliberation: Deliberation) -> Exchange:
    seam, unit = run.seam, deliberation.unit

    async def build(target: PromptTarget) -> Prompt:
        if deliberation.revision != seam.revision:
            deliberation.restart(seam.revision)
        deliberation.inputs = gather_inputs(run, deliberation, target)
        prompt = await build_prompt(deliberation.inputs, unit.worker, run.context)
        transcribing.note_prompt(deliberation, prompt)
        verbose.prompt(unit, prompt)
        return prompt

    call = ModelCall(
        "think",
        partial(run.model_for, unit),
        build,
        Demoter(run),
        pause_on_outage=unit.spec.on_error is ErrorStrategy.RAISE,
        make_stream_filter=lambda: ReasoningStream(expects_json=deliberation.style != "native"),
    )
    began = time.monotonic()
    exchange = await seam.ask_model(call)
    unit.worker.spent_tokens += exchange.reply.usage.input_tokens + exchange.reply.usage.output_tokens
    unit.worker.spent_time += time.monotonic() - began
    return exchange


def _read(deliberation: Deliberation, reply: ModelReply) -> Decision | UnreadableError:
    assert deliberation.inputs is not None
    try:
        if deliberation.closing:
            return read_final_answer(reply)
        return style_for(deliberation.inputs).read(reply, deliberation.inputs)
    except UnreadableError as error:
        return error


def _reason_for_another_round(
    run: AgentRun, deliberation: Deliberation, exchange: Exchange, decision: Decision | UnreadableError | None
) -> ev.Event | None:
    if dropped := run.seam.dropped_since(exchange.revision):
        return dropped
    assert deliberation.inputs is not None and decision is not None
    if isinstance(decision, UnreadableError):
        return ev.ReplyRefused(fault=str(decision))
    if fired := policies.first_to_fire(run, deliberation, decision):
        return fired
    if not (decision.step_content or decision.finish or decision.calls or decision.is_typed):
        return ev.ReplyRefused(fault="it decides nothing; call a tool, or finish with the answer")
    style = style_for(deliberation.inputs)
    objection = style.review(decision, deliberation.inputs, partial(gather_inputs, run, deliberation))
    if objection and objection.steps_to_recall:
        recalled = [disclosure(run.context, HISTORY, index) for index in objection.steps_to_recall]
        return ev.PolicyFired(policy="acquiring", acquired=recalled)
    return ev.ReplyRefused(fault=objection.fault) if objection and objection.fault else None


async def _record(run: AgentRun, decision: Decision) -> None:
    calls = [CallData(tool=call.tool, arguments=call.tool_arguments) for call in decision.calls]
    decided = ev.Decided(content=decision.step_content, finish=decision.finish, calls=calls)
    await run.seam.record_or_replay(PlaceKind.DECIDE, lambda: decided)


def _cure(reply: ModelReply, fault: str) -> str:
    if reply.cut_off:
        return " Raise its limit with --model-option max_tokens=N."
    return " This model may do better with --reply-style action." if fault == WRITTEN_CALL else ""
