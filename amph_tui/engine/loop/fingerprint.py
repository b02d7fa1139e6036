"""What a request's fingerprint is a hash of: the parts of the prompt that come from the user's code.

This is a stored format. Each text is the `repr` of built-in tuples and lists, and stored runs resume only while it
stays the same, character for character. That includes the output of `as_text`, `clip_middle` and `field_text`.
"""

from __future__ import annotations

from amph_tui.context.context import HISTORY, CognitiveContext, disclosed_text
from amph_tui.context.data import calls_of
from amph_tui.engine.base import BaseWorker
from amph_tui.engine.prompting.inputs import PromptInputs
from amph_tui.formats.values import as_text, clip_middle
from amph_tui.models.base import Message

_RESULT_CHARACTERS = 20_000


def fingerprinted(inputs: PromptInputs, worker: BaseWorker, context: CognitiveContext) -> list[str]:
    """One text for each of `FINGERPRINT_PARTS`."""
    text, memory, schema = inputs.text, inputs.memory, inputs.output_schema
    output_fields = list(schema.model_fields) if schema else None
    instructions = (inputs.instructions, worker.enable_rehearsal, worker.enable_reflection, output_fields)
    tools = [spec.fingerprinted() for spec in inputs.tools if spec in inputs.context_tools]
    disclosed = [(item.field, item.number) for item in text.disclosed]
    read = [
        context.skills[index].content if name == "skills" else disclosed_text(context, name, index)
        for name, index in disclosed
        if name != HISTORY
    ]
    skills = ([(skill.name, skill.description) for skill in inputs.skills], read)
    fields = (text.goal, list(text.fields.values()), text.observation, sorted(text.reworded))
    history: list[object] = [memory.shape.compressed_summary, [tier.start for tier in memory.tiers], disclosed]
    history += [memory.steps[index].content for index in memory.shown(memory.tiers.short_term)]
    for step in (memory.steps[index] for index in memory.shown(memory.tiers.working)):
        calls = [(call.tool_name, call.tool_arguments, call.success, call.tool_result) for call in calls_of(step)]
        history.append((step.content, clip_middle(as_text(calls or step.result), _RESULT_CHARACTERS)))
    return [repr(part) for part in (instructions, tools, skills, fields, history)]


def users_own_words(messages: list[Message], ours: tuple[str, ...]) -> str:
    """The lines that a worker's `build_messages` added to the texts that we gave it."""
    our_lines = {line for text in ours for line in text.splitlines()}
    text = "\n".join(message.content for message in messages)
    for block in filter(None, ours):
        text = text.replace(block, "")
    return "\n".join(line for line in text.splitlines() if line.strip() and line not in our_lines)
