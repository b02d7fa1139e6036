"""Building a request from its inputs, in a reply style or with the worker's own `build_messages`."""

from __future__ import annotations

from amph_tui.context.context import CognitiveContext
from amph_tui.engine.base import BaseWorker
from amph_tui.engine.hooks import awaited, overrides
from amph_tui.engine.loop.fingerprint import fingerprinted, users_own_words
from amph_tui.engine.prompting.inputs import PromptInputs
from amph_tui.engine.styles.registry import STYLES, style_for
from amph_tui.models.base import Message
from amph_tui.protocol.prompts import Section
from amph_tui.runtime.exchanges import Prompt


async def build_prompt(inputs: PromptInputs, worker: BaseWorker, context: CognitiveContext) -> Prompt:
    style, parts = style_for(inputs), fingerprinted(inputs, worker, context)
    if inputs.rounds.closing:
        return Prompt(style.closing(inputs), parts, None, inputs.style)
    if not overrides(worker, "build_messages"):
        return Prompt(style.sections(inputs), parts, style.schema(inputs), inputs.style)
    usual = STYLES["decision"].sections(inputs)
    tools = "\n\n".join(
        section.text for section in usual if section.role == "system" and section.name != "instructions"
    )
    context_info = "\n\n".join(section.text for section in usual if section.role == "user")
    ours = (tools, style.format(inputs), context_info)
    built = await awaited(worker.build_messages(inputs.instructions, *ours))
    messages = [Message(**message) if isinstance(message, dict) else message for message in built]
    parts[0] += users_own_words(messages, ours)
    return Prompt([Section("message", m.role, m.content) for m in messages], parts, style.schema(inputs), inputs.style)
