"""The ways in which a model can be asked for a decision."""

from typing import Any, Protocol

from amph_tui.engine.material import Material
from amph_tui.engine.modes import OnRepeat
from amph_tui.engine.styles.action import ActionStyle
from amph_tui.engine.styles.decision import DecisionStyle
from amph_tui.engine.turn import Decision, Turn
from amph_tui.models.base import ModelReply, ReplyStyle
from amph_tui.protocol.prompts import Section


class Style(Protocol):
    on_repeat: OnRepeat

    def format(self, turn: Turn) -> str:
        """How to reply, in words."""

    def sections(self, turn: Turn, material: Material) -> list[Section]: ...

    def closing(self, turn: Turn, material: Material) -> list[Section]:
        """The prompt that asks only for the final answer."""

    def schema(self, turn: Turn) -> dict[str, Any]: ...

    def read(self, reply: ModelReply, turn: Turn) -> Decision:
        """Raises `UnreadableError`."""


_STYLES: dict[ReplyStyle, Style] = {"decision": DecisionStyle(), "action": ActionStyle()}


def style_named(name: ReplyStyle, turn: Turn) -> Style:
    """Typed output has no tools to choose between, so it is asked for in one way."""
    return _STYLES["decision" if turn.unit.worker.output_schema else name]
