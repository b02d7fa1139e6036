"""The think stage: asking the model, round by round, until it commits to a decision."""

from __future__ import annotations

from amph_tui.engine import doubts, narration, policies
from amph_tui.engine.hooks import settled
from amph_tui.engine.memory import WindowFitting, compress
from amph_tui.engine.modes import ErrorStrategy
from amph_tui.engine.prompt import build_prompt
from amph_tui.engine.replies import UnreadableError, find_object, without_thinking
from amph_tui.engine.styles import style_named
from amph_tui.engine.turn import Decision, Turn
from amph_tui.engine.words import Words
from amph_tui.formats.values import as_text
from amph_tui.models.base import ModelError, ModelReply, ReplyStyle
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import CallData
from amph_tui.runtime.model_calls import Exchange, Prompt, Question

TIMES_ASKED_AGAIN = 2


async def think(turn: Turn) -> Decision:
    seam = turn.unit.mind.seam
    while True:
        await _get_ready(turn)
        exchange = await _ask(turn)
        decision = _read(turn, exchange)
        match await seam.maybe("round", lambda: _instead_of_acting(turn, exchange, decision)):  # noqa: B023
            case ev.PolicyFired() as fired:
                policies.take_effect(turn, fired)
            case ev.ReplyRefused(fault=fault):
                turn.faults.append(fault)
                turn.refused = decision.calls if isinstance(decision, Decision) else []
                if len(turn.faults) > TIMES_ASKED_AGAIN:
                    raise ModelError(f"The model's reply could not be used, {len(turn.faults)} times running: {fault}.")
            case ev.DecisionDropped():
                turn.revision = -1
            case None if isinstance(decision, Decision):
                calls = [CallData(tool=call.tool, arguments=call.tool_arguments) for call in decision.calls]
                decided = ev.Decided(content=decision.step_content, finish=decision.finish, calls=calls)
                await seam.tell("decide", lambda: decided)  # noqa: B023
                narration.thought(turn.unit, decision)
                return decision


async def _get_ready(turn: Turn) -> None:
    unit, mind = turn.unit, turn.unit.mind
    mind.turn = turn
    revision, unit.prompt = mind.seam.editing.revision, str(await settled(unit.worker.thinking()))
    await mind.seam.operator.ready()
    while await compress(mind, unit.context.cognitive_history):
        await mind.seam.operator.ready()
    if revision != mind.seam.editing.revision:  # the instructions may be made from what was edited
        unit.prompt = str(await settled(unit.worker.thinking()))


async def _ask(turn: Turn) -> Exchange:
    unit, seam = turn.unit, turn.unit.mind.seam

    async def build(style: ReplyStyle) -> Prompt:
        if turn.revision != seam.editing.revision:
            turn.revision, turn.closing = seam.editing.revision, False
            turn.fired, turn.faults, turn.refused = [], [], []
        turn.style = style
        prompt = await build_prompt(turn, style)
        narration.prompt(unit, prompt)
        return prompt

    patient = unit.on_error is ErrorStrategy.RAISE
    return await seam.models.ask(Question("think", unit.model, build, WindowFitting(unit), patient, Words))


def _read(turn: Turn, exchange: Exchange) -> Decision | UnreadableError:
    try:
        if turn.closing:
            return _final_answer(exchange.reply)
        return style_named(exchange.style, turn).read(exchange.reply, turn)
    except UnreadableError as error:
        return error


def _final_answer(reply: ModelReply) -> Decision:
    """Plain text was asked for, but a model in the habit of JSON may send that."""
    answer = without_thinking(reply.text)
    if answer.startswith("{") and (data := find_object(reply, ())):
        inner = data["arguments"] if isinstance(data.get("arguments"), dict) else data
        answer = as_text(inner.get("answer") or data.get("step_content") or ("" if "tool" in data else answer))
    if not answer:
        raise UnreadableError("it holds no answer; write the answer in plain words")
    return Decision(answer, finish=True)


def _instead_of_acting(turn: Turn, exchange: Exchange, decision: Decision | UnreadableError) -> ev.Event | None:
    if dropped := turn.unit.mind.seam.editing.dropped_since(exchange.revision):
        return dropped
    if isinstance(decision, UnreadableError):
        return ev.ReplyRefused(fault=str(decision))
    if fired := policies.first_to_fire(turn, decision):
        return fired
    if not (decision.step_content or decision.finish or decision.calls or decision.is_typed):
        return ev.ReplyRefused(fault="it decides nothing; call a tool, or finish with the answer")
    return doubts.about(turn, decision)
