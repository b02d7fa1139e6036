"""Building the request for a turn."""

from __future__ import annotations

from amph_tui.engine.hooks import overrides, settled
from amph_tui.engine.material import gather, inputs
from amph_tui.engine.styles import style_named
from amph_tui.engine.styles.decision import DecisionStyle
from amph_tui.engine.turn import Turn
from amph_tui.models.base import Message, ReplyStyle
from amph_tui.protocol.prompts import Section
from amph_tui.runtime.model_calls import Prompt


async def build_prompt(turn: Turn, style_name: ReplyStyle) -> Prompt:
    material = gather(turn)
    given = inputs(turn, material)
    style = style_named(style_name, turn)
    if turn.closing:
        return Prompt(style.closing(turn, material), given)
    if not overrides(turn.unit.worker, "build_messages"):
        return Prompt(style.sections(turn, material), given, style.schema(turn))
    usual = DecisionStyle().sections(turn, material)
    tools = "\n\n".join(section.text for section in usual if section.name in ("tools", "skills"))
    context = "\n\n".join(section.text for section in usual if section.role == "user")
    ours = (tools, style.format(turn), context)
    built = await settled(turn.unit.worker.build_messages(turn.unit.instructions, *ours))
    messages = [Message(**message) if isinstance(message, dict) else message for message in built]
    given[0] += _workers_own_words(messages, ours)
    return Prompt(
        [Section("message", message.role, message.content) for message in messages], given, style.schema(turn)
    )


def _workers_own_words(messages: list[Message], ours: tuple[str, ...]) -> str:
    our_lines = {line for text in ours for line in text.splitlines()}
    text = "\n".join(message.content for message in messages)
    for block in filter(None, ours):
        text = text.replace(block, "")
    return "\n".join(line for line in text.splitlines() if line.strip() and line not in our_lines)
