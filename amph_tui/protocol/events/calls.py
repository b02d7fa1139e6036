"""Tool calls, their verdicts, and questions to a person."""

from __future__ import annotations

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from amph_tui.protocol import format_1
from amph_tui.protocol.events.base import Event, TransientEvent
from amph_tui.protocol.events.contexts import ContextChanged
from amph_tui.protocol.records import CallData, CallKind, Data, FileChange, ProposedCall, Raised
from amph_tui.protocol.rules import Rule
from amph_tui.tools.spec import HookedCall, Preview


class CallsProposed(Event):
    type: Literal["calls_proposed"] = "calls_proposed"
    calls: list[ProposedCall]
    kind: CallKind = "tool"


class ArgumentsConverted(Event):
    """Validation changed the arguments of these calls, as from "false" to false. All that follows has these values."""

    type: Literal["arguments_converted"] = "arguments_converted"
    given: list[ProposedCall]
    calls: list[CallData]
    """For each of them, the arguments that changed."""
    typed: list[dict[str, Any]] = Field(default_factory=list)
    """The typed forms of those, where they are not plain JSON."""


class ApprovalRequested(Event):
    type: Literal["approval_requested"] = "approval_requested"
    call: str
    tool: str
    arguments: dict[str, Any]
    agent: str = ""
    """The sub-agent that makes the call, such as `Packer #2`."""
    why: str = ""
    preview: Preview | None = None
    rehearsal: str | None = None
    reflection: str | None = None
    parameters: dict[str, Any] = Field(default_factory=dict)
    proposed_rule: Rule | None = None
    edit_rules: list[Rule] = Field(default_factory=list)
    """For an edit of a file: the rules that allow all edits in the workspace."""


class ApprovalResolved(Event):
    type: Literal["approval_resolved"] = "approval_resolved"
    call: str
    verdict: Literal["approved", "modified", "rejected"]
    by: Literal["operator", "rule", "flag"]
    arguments: dict[str, Any] | None = None
    given: dict[str, Any] | None = None
    """The modified arguments before validation, if it changed them."""
    reason: str | None = None
    rule: Rule | None = None


class ToolStarted(Event):
    type: Literal["tool_started"] = "tool_started"
    call: str
    tool: str
    arguments: dict[str, Any]
    checkpoint: str | None = None
    """The files as they were before this call's group, if it may write."""


class ToolFinished(Event):
    type: Literal["tool_finished"] = "tool_finished"
    call: str
    success: bool
    result: Any = None
    error: str | None = None
    outcome_unknown: bool = False
    """True if the call was cut off and not repeated, so it may have had its effect."""
    cancelled: bool = False
    """True if the operator ended it."""
    raised: Raised | None = None
    traceback: str = ""
    """Where the tool raised, as Python prints it, without the engine's frames."""
    seconds: float = 0.0
    exact: bool = True
    """False where the value had no JSON form, and `result` only describes it."""
    result_type: str | None = None
    """The name of the value's type, unless it was plain JSON."""
    inner_types: list[Any] | None = None
    """Format 1 only: the types of its parts, if it was a container."""
    typed: Any = None
    """The value's typed form, unless it was plain JSON."""
    reused: int | None = None
    """Set if the tool did not run: the position of its result in the `finished_calls` of `run_forked`."""
    hooked: HookedCall | None = None
    """Set if the hook in a wrapped program saw the call, so that a replay need not run its tool."""

    @model_validator(mode="after")
    def _upgrade_format_1(self) -> Self:
        if self.error and not self.outcome_unknown:
            self.outcome_unknown = format_1.says_outcome_unknown(self.error)
        return self


class EarlierCall(Data):
    """A call that a fork's parent started after the point of the fork."""

    call: ProposedCall
    modified: dict[str, Any] | None = None
    """The arguments that it ran with, if the operator changed them."""
    finished: ToolFinished | None = None
    changes: list[ContextChanged] = Field(default_factory=list)
    before: list[str] = Field(default_factory=list)
    """For each change, a hash of the field's value before it."""
    changed_more: bool = False
    """Whether it also changed an exposure or a history."""


class HookReported(Event):
    """The hook is at work in a wrapped program."""

    type: Literal["hook_reported"] = "hook_reported"
    framework: str
    tool: str | None = None
    """A tool that the program ran with no call of the model behind it, as agents that act through text do."""


class OutcomeUnknown(Event):
    type: Literal["outcome_unknown"] = "outcome_unknown"
    call: str
    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    agent: str = ""
    reason: str = ""


class ToolStreamed(TransientEvent):
    type: Literal["tool_streamed"] = "tool_streamed"
    call: str
    text: str


class HumanAsked(Event):
    type: Literal["human_asked"] = "human_asked"
    question: str
    prompt: str
    agent: str = ""
    timeout: float | None = None


class HumanAnswered(Event):
    type: Literal["human_answered"] = "human_answered"
    question: str
    text: str | None = None
    """None if the question timed out."""


class FilesChanged(Event):
    """What a group of calls changed. The contents are only in the checkpoints, on the machine that ran it."""

    type: Literal["files_changed"] = "files_changed"
    calls: list[str]
    before: str
    after: str
    files: list[FileChange]
    """The first 200."""
    count: int
