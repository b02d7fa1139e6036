"""Everything that a run reports. Stored events leave out their defaults, so a default never changes."""

from __future__ import annotations

import functools
import operator
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from amph_tui.context.tiers import HistoryShape
from amph_tui.context.tools import Preview
from amph_tui.models.base import NativeCall, Purpose, ReplyStyle, Usage
from amph_tui.run.controls import Controls
from amph_tui.run.prompts import Delta
from amph_tui.run.records import (
    AppliedChange,
    CallData,
    CallKind,
    Data,
    Disclosure,
    Item,
    Policy,
    Raised,
    Status,
    StepData,
)
from amph_tui.run.rules import Rule


class Event(Data):
    type: str
    run: str = ""
    seq: int = 0
    """Counts from 1, without gaps."""
    time: float = 0.0
    """Seconds since the epoch."""
    place: str | None = None
    """Where in the agent's code this happened. A replay serves the event there."""
    id: str | int | None = None
    """The id of the command that this answers."""
    who: str | None = None


class Passing(Event):
    """Shown as it comes, and never journalled. Its `seq` is that of the last event that was."""


class RunStarted(Event):
    type: Literal["run_started"] = "run_started"
    agent: str
    goal: str
    model: str | None = None
    mode: str = "agent"
    context_schema: dict[str, Any] = Field(default_factory=dict)
    drawn: dict[str, Any] = Field(default_factory=dict)
    """The fields whose defaults come from a clock or from chance. A replay starts from these values."""
    origin: dict[str, Any] = Field(default_factory=dict)
    """How the run was launched: the agent's source, its folders and its options."""


class RunResumed(Event):
    type: Literal["run_resumed"] = "run_resumed"
    model: str | None = None
    origin: dict[str, Any] = Field(default_factory=dict)


class RunForked(Event):
    """The events before this one were copied from another run."""

    type: Literal["run_forked"] = "run_forked"
    parent: str
    at: int


class RunFinished(Event):
    type: Literal["run_finished"] = "run_finished"
    status: Status
    answer: str | None = None
    reason: str = ""
    detail: str = ""
    """The user's own frames of a failure, or the diff where the code no longer matches the journal."""
    fork_at: int | None = None
    """Set where the code no longer matches the journal: the step from which a fork can go on."""


class FollowedUp(Event):
    type: Literal["followed_up"] = "followed_up"
    goal: str


class Warned(Event):
    type: Literal["warned"] = "warned"
    text: str
    detail: str = ""


class ToolsJoined(Event):
    """A slow MCP server has answered, and the model has its tools from here on."""

    type: Literal["tools_joined"] = "tools_joined"
    tools: list[str]


class ContextOpened(Event):
    """Another agent, or a worker, runs inside this run on a context of its own. The run's own context is 0."""

    type: Literal["context_opened"] = "context_opened"
    context: int
    agent: str
    context_schema: dict[str, Any] = Field(default_factory=dict)
    drawn: dict[str, Any] = Field(default_factory=dict)


class ContextClosed(Event):
    type: Literal["context_closed"] = "context_closed"
    context: int
    error: bool = False


class ContextChanged(Event):
    type: Literal["context_changed"] = "context_changed"
    context: int = 0
    field: str
    value: Any = None
    start: int | None = None
    """Where set, `value` is the rest of a list or a text from this position on."""


class ExposureChanged(Event):
    type: Literal["exposure_changed"] = "exposure_changed"
    context: int = 0
    field: str
    layered: bool = True
    start: int = 0
    items: list[Item] = Field(default_factory=list)


class DisclosureChanged(Event):
    type: Literal["disclosure_changed"] = "disclosure_changed"
    context: int = 0
    disclosed: list[Disclosure] = Field(default_factory=list)


class HistoryReshaped(Event):
    """Says which history a context now has, and how that is tiered. The run's own history is 0."""

    type: Literal["history_reshaped"] = "history_reshaped"
    context: int = 0
    history: int = 0
    shape: HistoryShape


class StepAdded(Event):
    type: Literal["step_added"] = "step_added"
    history: int = 0
    index: int
    step: StepData


class StepChanged(Event):
    type: Literal["step_changed"] = "step_changed"
    history: int = 0
    index: int
    step: StepData


class StepsDemoted(Event):
    """Steps leave their tiers early, or disclosures give way, because the prompt would not fit the model's window."""

    type: Literal["steps_demoted"] = "steps_demoted"
    history: int = 0
    working_floor: int = 0
    short_term_floor: int = 0
    hidden: list[Disclosure] = Field(default_factory=list)


class CompressionStarted(Event):
    type: Literal["compression_started"] = "compression_started"
    history: int = 0
    start: int
    stop: int


class HistoryCompressed(Event):
    type: Literal["history_compressed"] = "history_compressed"
    history: int = 0
    count: int
    summary: str


class PhaseEntered(Event):
    type: Literal["phase_entered"] = "phase_entered"
    phase: int
    parent: int | None = None
    context: int = 0
    goal: str
    overrides: list[str] = Field(default_factory=list)


class PhaseExited(Event):
    type: Literal["phase_exited"] = "phase_exited"
    phase: int
    goal: str
    error: bool = False


class FellBack(Event):
    """A workflow's step failed: the model repairs it, or `on_agent` takes over."""

    type: Literal["fell_back"] = "fell_back"
    kind: Literal["repair", "takeover"]
    tool: str | None = None
    error: str


class UnitStarted(Event):
    type: Literal["unit_started"] = "unit_started"
    context: int = 0
    unit: str
    max_attempts: int = 1
    rehearsal: bool = False
    tools: list[str] | None = None
    skills: list[str] | None = None


class UnitFinished(Event):
    type: Literal["unit_finished"] = "unit_finished"
    unit: str
    error: bool = False


class OutOfAttempts(Event):
    type: Literal["out_of_attempts"] = "out_of_attempts"
    unit: str
    attempts: int


class AttemptsGranted(Event):
    type: Literal["attempts_granted"] = "attempts_granted"
    attempts: int


class CycleStarted(Event):
    type: Literal["cycle_started"] = "cycle_started"
    cycle: int
    """Counts from 1 through the whole run."""
    attempt: int = 1


class Observed(Event):
    type: Literal["observed"] = "observed"
    raised: Raised | None = None


class ModelRequested(Event):
    type: Literal["model_requested"] = "model_requested"
    request: int
    purpose: Purpose = "think"
    model: str = ""
    style: ReplyStyle = "decision"
    base: int | None = None
    delta: Delta = Field(default_factory=list)
    tokens: int = 0
    """An estimate of the prompt's size."""
    window: int | None = None
    fingerprint: str = ""


class ModelReplied(Event):
    type: Literal["model_replied"] = "model_replied"
    request: int
    usage: Usage
    text: str = ""
    calls: list[NativeCall] = Field(default_factory=list)
    reasoning: str = ""
    cut_off: bool = False
    seconds: float = 0.0


class ModelRetrying(Event):
    type: Literal["model_retrying"] = "model_retrying"
    request: int
    error: str
    attempt: int
    attempts: int
    wait: float


class ModelFailed(Event):
    type: Literal["model_failed"] = "model_failed"
    request: int
    error: str
    kind: str
    raised: bool = False
    """True if the agent's code got the error; otherwise the request is made again."""


class ReplyRefused(Event):
    type: Literal["reply_refused"] = "reply_refused"
    fault: str


class PolicyFired(Event):
    type: Literal["policy_fired"] = "policy_fired"
    policy: Policy
    text: str = ""
    acquired: list[Disclosure] = Field(default_factory=list)


class Decided(Event):
    type: Literal["decided"] = "decided"
    content: str = ""
    finish: bool = False
    calls: list[CallData] = Field(default_factory=list)


class DecisionDropped(Event):
    type: Literal["decision_dropped"] = "decision_dropped"
    reason: str


class CallRepeated(Event):
    type: Literal["call_repeated"] = "call_repeated"
    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)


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
    raised: Raised | None = None
    seconds: float = 0.0
    exact: bool = True
    """False where the value had no JSON form, and `result` only describes it."""
    result_type: str | None = None
    """The name of the value's type, unless it was plain JSON."""
    inner_types: list[Any] | None = None
    """Those of its parts, if it was a container."""


class OutcomeUnknown(Event):
    type: Literal["outcome_unknown"] = "outcome_unknown"
    call: str
    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    reason: str = ""


class Cancelled(Event):
    """The agent's own code cancelled what was under way here, as its own time-out does."""

    type: Literal["cancelled"] = "cancelled"
    call: str | None = None
    question: str | None = None
    request: int | None = None
    seconds: float = 0.0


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


class Paused(Event):
    type: Literal["paused"] = "paused"
    cause: Literal["operator", "breakpoint", "budget", "model", "journal", "fork"] = "operator"
    reason: str = ""


class Resumed(Event):
    type: Literal["resumed"] = "resumed"


class Accepted(Event):
    """Answers a command whose effect comes later: `step`, `rethink` and `follow_up`."""

    type: Literal["command_accepted"] = "command_accepted"
    command: str
    goal: str | None = None
    """Of a follow-up."""


class CommandRefused(Event):
    type: Literal["command_refused"] = "command_refused"
    reason: str
    field: str | None = None
    call: str | None = None


class ContextEdited(Event):
    type: Literal["context_edited"] = "context_edited"
    context: int = 0
    phase: int | None = None
    changes: list[AppliedChange]
    undoes: int | None = None
    """The `seq` of the edit that this takes back."""


class EditPreviewed(Event):
    """The next prompt as a dry run would make it, with estimates of its size without the edit and with it."""

    type: Literal["edit_previewed"] = "edit_previewed"
    base: int | None = None
    delta_before: Delta = Field(default_factory=list)
    delta: Delta = Field(default_factory=list)
    tokens_before: int = 0
    tokens: int = 0


class ControlsChanged(Event):
    type: Literal["controls_changed"] = "controls_changed"
    controls: Controls


class RulesChanged(Event):
    type: Literal["rules_changed"] = "rules_changed"
    run_rules: list[Rule] = Field(default_factory=list)
    project_rules: list[Rule] = Field(default_factory=list)


class ModelStreamed(Passing):
    """More of the model's reasoning, as words. With `restart`, what came before is void."""

    type: Literal["model_streamed"] = "model_streamed"
    request: int
    text: str = ""
    restart: bool = False


class ToolStreamed(Passing):
    type: Literal["tool_streamed"] = "tool_streamed"
    call: str
    text: str


class Progressed(Passing):
    """What a model or a server is doing before it is ready. An empty message ends it."""

    type: Literal["progressed"] = "progressed"
    message: str
    fraction: float | None = None


def is_unwinding(event: Event) -> bool:
    """Whether this is an error on its way out. When a run has failed of one, a resume tries that part again."""
    if isinstance(event, PhaseExited | UnitFinished | ContextClosed):
        return event.error
    if isinstance(event, Cancelled):
        return event.call is None
    return isinstance(event, ModelFailed | ReplyRefused) or (isinstance(event, Observed) and event.raised is not None)


@functools.cache
def _adapter() -> TypeAdapter[Event]:
    kinds = [kind for kind in Event.__subclasses__() + Passing.__subclasses__() if kind is not Passing]
    union: Any = Annotated[functools.reduce(operator.or_, kinds), Field(discriminator="type")]
    return TypeAdapter(union)


def parse_event(line: str | bytes) -> Event:
    return _adapter().validate_json(line)


def dump_event(event: Event) -> str:
    """One line of JSON, with every field of the event's type."""
    return event.model_dump_json(exclude={name for name in ("place", "id", "who") if getattr(event, name) is None})
