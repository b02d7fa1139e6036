"""What a reply style must provide, and the table of styles."""

from collections.abc import Callable
from typing import Any, Protocol

from amph_tui.engine.modes import OnRepeat
from amph_tui.engine.prompting.decision import Decision, Objection
from amph_tui.engine.prompting.inputs import PromptInputs
from amph_tui.engine.styles.action.style import ActionStyle
from amph_tui.engine.styles.decision import DecisionStyle
from amph_tui.engine.styles.native.style import NativeStyle
from amph_tui.models.base import ModelReply
from amph_tui.models.reply_styles import ReplyStyle
from amph_tui.protocol.prompts import Section


class Style(Protocol):
    on_repeat: OnRepeat
    """What happens at a repeated call, unless the unit says."""

    def format(self, inputs: PromptInputs) -> str:
        """How to reply, in words for the model."""

    def sections(self, inputs: PromptInputs) -> list[Section]: ...

    def closing(self, inputs: PromptInputs) -> list[Section]:
        """The prompt that asks only for the final answer."""

    def schema(self, inputs: PromptInputs) -> dict[str, Any] | None: ...

    def read(self, reply: ModelReply, inputs: PromptInputs) -> Decision:
        """Raises `UnreadableError`."""

    def review(
        self, decision: Decision, inputs: PromptInputs, current_inputs: Callable[[], PromptInputs]
    ) -> Objection | None:
        """A last check before a decision is acted on. A parallel unit may have changed `inputs` since the request."""


STYLES: dict[ReplyStyle, Style] = {"decision": DecisionStyle(), "action": ActionStyle(), "native": NativeStyle()}


def style_for(inputs: PromptInputs) -> Style:
    """Typed output involves no choice of tool, so `action` leaves it to the `decision` style."""
    return STYLES["decision" if inputs.output_schema and inputs.style == "action" else inputs.style]
