"""The `native` style, put together."""

from collections.abc import Callable
from typing import Any

from amph_tui.engine.modes import OnRepeat
from amph_tui.engine.prompting.decision import Decision, Objection
from amph_tui.engine.prompting.inputs import PromptInputs
from amph_tui.engine.styles import sections as parts
from amph_tui.engine.styles.native.conversation import Conversation
from amph_tui.engine.styles.native.reading import read_reply
from amph_tui.engine.styles.native.small_models import is_held_to_a_schema, objection_to_a_repeat, one_call_or_an_answer
from amph_tui.engine.styles.native.tools import RESULT, tools_of
from amph_tui.models.base import ModelReply
from amph_tui.protocol.prompts import Section

WITH_CALLS = """Work towards the goal with your tools, and say briefly why before you call one. Never invent a result.
When the goal is met, reply with no call: that text is your whole final answer."""


class NativeStyle:
    on_repeat: OnRepeat = "warn"

    def format(self, inputs: PromptInputs) -> str:
        return f"Reply by calling {tools_of(inputs).built_in[RESULT]}." if inputs.output_schema else WITH_CALLS

    def sections(self, inputs: PromptInputs) -> list[Section]:
        tools = tools_of(inputs)
        acquire = tools.built_in.get("acquiring")
        heading = f"Skills (read one with {acquire} before work that it covers):" if acquire else "Skills:"
        skills = parts.section("skills", "system", heading, inputs.text.skills)
        return [
            tools.section,
            *parts.section("instructions", "system", "", [inputs.instructions, self.format(inputs)], "\n\n"),
            *parts.surroundings(inputs, "system"),
            *parts.reworded(inputs, "tools", [], "tools", "system"),
            *parts.reworded(inputs, "skills", skills, "skills", "system"),
            *Conversation(inputs).sections(),
        ]

    def closing(self, inputs: PromptInputs) -> list[Section]:
        return parts.closing(inputs, parts.history(inputs))

    def schema(self, inputs: PromptInputs) -> dict[str, Any] | None:
        return one_call_or_an_answer(inputs) if is_held_to_a_schema(inputs) else None

    def read(self, reply: ModelReply, inputs: PromptInputs) -> Decision:
        return read_reply(reply, inputs)

    def review(
        self, decision: Decision, inputs: PromptInputs, current_inputs: Callable[[], PromptInputs]
    ) -> Objection | None:
        return objection_to_a_repeat(decision, current_inputs()) if is_held_to_a_schema(inputs) else None
