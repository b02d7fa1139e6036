"""Tool calls, their verdicts, and questions to a person."""

from __future__ import annotations

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from amph_tui.protocol import format_1
from amph_tui.protocol.events.base import Event, TransientEvent
from amph_tui.protocol.records import CallData, CallKind, Raised
from amph_tui.protocol.rules import Rule
from amph_tui.tools.spec import Preview


class CallsProposed(Event):
    type: Literal["calls_proposed"] = "calls_proposed"
    calls: list[CallData]
    kind: CallKind = "tool"


class ApprovalRequested(Event):
    type: Literal["approval_requested"] = "approval_requested"
    call: str
    tool: str
    arguments: dict[str, Any]
    why: str = ""
    preview: Preview | None = None
    rehearsal: str | None = None
    reflection: str | None = None
    parameters: dict[str, Any] = Field(default_factory=dict)
    proposed_rule: Rule | None = None


class ApprovalResolved(Event):
    type: Literal["approval_resolved"] = "approval_resolved"
    call: str
    verdict: Literal["approved", "modified", "rejected"]
    by: Literal["operator", "rule", "flag"]
    arguments: dict[str, Any] | None = None
    reason: str | None = None
    rule: Rule | None = None


class ToolStarted(Event):
    type: Literal["tool_started"] = "tool_started"
    call: str
    tool: str
    arguments: dict[str, Any]


class ToolFinished(Event):
    type: Literal["tool_finished"] = "tool_finished"
    call: str
    success: bool
    result: Any = None
    error: str | None = None
    outcome_unknown: bool = False
    """True if the call was cut off and not repeated, so it may have had its effect."""
    raised: Raised | None = None
    seconds: float = 0.0
    exact: bool = True
    """False where the value had no JSON form, and `result` only describes it."""
    result_type: str | None = None
    """The name of the value's type, unless it was plain JSON."""
    inner_types: list[Any] | None = None
    """The types of its parts, if it was a container."""

    @model_validator(mode="after")
    def _upgrade_format_1(self) -> Self:
        if self.error and not self.outcome_unknown:
            self.outcome_unknown = format_1.says_outcome_unknown(self.error)
        return self


class OutcomeUnknown(Event):
    type: Literal["outcome_unknown"] = "outcome_unknown"
    call: str
    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    reason: str = ""


class ToolStreamed(TransientEvent):
    type: Literal["tool_streamed"] = "tool_streamed"
    call: str
    text: str


class HumanAsked(Event):
    type: Literal["human_asked"] = "human_asked"
    question: str
    prompt: str
    timeout: float | None = None


class HumanAnswered(Event):
    type: Literal["human_answered"] = "human_answered"
    question: str
    text: str | None = None
    """None if the question timed out."""
