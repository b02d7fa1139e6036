"""What a reply style reads out of a model's reply."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Call:
    tool: str
    tool_arguments: dict[str, Any]


@dataclass
class DetailRequest:
    """An item that the model asks to see. The model may give a name in place of the index."""

    field: str
    index: Any
    page: int | None = None


@dataclass
class Decision:
    step_content: str = ""
    finish: bool = False
    output: Any = field(default_factory=list)
    """The calls, or the typed output."""
    details: list[DetailRequest] = field(default_factory=list)
    rehearsal: str | None = None
    reflection: str | None = None

    @property
    def calls(self) -> list[Call]:
        return self.output if isinstance(self.output, list) else []

    @property
    def is_typed(self) -> bool:
        return not isinstance(self.output, list)


@dataclass
class Objection:
    """A style's reason to ask the model again instead of acting on its decision."""

    fault: str | None = None
    """What was wrong, in words for the model."""
    steps_to_recall: list[int] = field(default_factory=list)
    """Steps to show in full. If there are any, the fault is not mentioned."""
