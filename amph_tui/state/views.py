"""The parts of a `RunState`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from amph_tui.context.tiers import HistoryShape, Tiers
from amph_tui.formats.display import dollars
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import CallKind, Disclosure, Item, StepData
from amph_tui.protocol.rules import Rule
from amph_tui.protocol.stored_names import RESTORE_NOTE
from amph_tui.state.packing import packable
from amph_tui.state.pending import CallState


@packable("data")
@dataclass(slots=True)
class StepView:
    index: int
    data: StepData
    seq: int
    """Of the event that added it. Apply the events up to here to see the run as it was at this step."""
    cycle: int
    phase: int | None
    failed: bool
    """Whether any of its calls failed."""
    original: StepData | None = None
    """Set once the operator has rewritten it."""
    acquired: bool = False
    """Whether the model has ever asked to see it in full."""


class StepPosition(NamedTuple):
    history: int
    step: int


@dataclass(slots=True)
class HistoryView:
    shape: HistoryShape = field(default_factory=HistoryShape)
    steps: list[StepView] = field(default_factory=list)
    compressing: bool = False
    summary_edited: bool = False
    context: int = 0
    """The agent that had it first."""
    phase: int | None = None
    """The phase that its agent was in when it began."""
    under: StepPosition | None = None
    """The step of another history during which it began. None for the run's own."""

    @property
    def tiers(self) -> Tiers:
        return self.shape.tiers(len(self.steps))


@dataclass(slots=True)
class Spending:
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float = 0.0
    tokens_estimated: bool = False
    cost_estimated: bool = False
    cost_unknown: bool = False
    """Some call had no price, so `cost` is a lower bound."""

    def add(
        self,
        input_tokens: int = 0,
        output_tokens: int = 0,
        cost: float | None = None,
        tokens_estimated: bool = False,
        cost_estimated: bool = False,
        cached_tokens: int = 0,
        **rest: object,
    ) -> None:
        """Takes the fields of a `Usage`."""
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens
        self.cached_tokens += cached_tokens
        self.cost += cost or 0.0
        self.tokens_estimated |= tokens_estimated
        self.cost_estimated |= cost_estimated
        self.cost_unknown |= cost is None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cached_share(self) -> float:
        """The share of the input that providers served from their caches."""
        return self.cached_tokens / self.input_tokens if self.input_tokens else 0.0

    @property
    def cost_text(self) -> str:
        return dollars(self.cost, "≥" if self.cost_unknown else "~" if self.cost_estimated else "")


@dataclass(slots=True)
class ContextView:
    """An agent: what it knows, where it stands in the tree of agents, and where it is in its cycle."""

    agent: str = ""
    schema: dict[str, Any] = field(default_factory=dict)
    """JSON Schema of the plain fields. A hidden field has `"display": false`."""
    parent: int | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    """`goal`, `observation` and the custom fields, as JSON."""
    changed_in: dict[str, int] = field(default_factory=dict)
    """For each field that has changed since its first value, the cycle in which it last did."""
    instructions: str = ""
    run_goal: str = ""
    """The goal outside every phase."""
    exposures: dict[str, list[Item]] = field(default_factory=dict)
    """`tools`, `skills` and the user's own. A tool's `content` is its parameters' schema."""
    layered: list[str] = field(default_factory=list)
    disclosed: list[Disclosure] = field(default_factory=list)
    disclosed_in: dict[tuple[str, int], int] = field(default_factory=dict)
    """The cycle in which each (field, index) was disclosed; its keys are what is disclosed now."""
    once_disclosed: set[tuple[str, int]] = field(default_factory=set)
    """Also what the end of a phase has hidden again."""
    history: int | None = None

    place: str = ""
    seq: int = 0
    """Of the event that opened it."""
    call: str | None = None
    """The call that runs it, unless its parent's own code does."""
    calls_before: int = 0
    under: StepPosition | None = None
    """The parent's step that ran it."""
    state: Literal["running", "done", "failed"] = "running"
    answer: str | None = None
    steps: int = 0
    spending: Spending = field(default_factory=Spending)
    """Its own and that of the agents below it. Not kept for the top agent, whose spending is the run's."""

    cycle: int = 0
    stage: Literal["observe", "think", "act"] | None = None
    policies: list[ev.PolicyFired] = field(default_factory=list)
    """The policies that fired in this cycle."""
    thought: str = ""
    """The reasoning of the step to come, as far as it has streamed."""
    decision: ev.Decided | None = None
    repeats: list[ev.CallRepeated] = field(default_factory=list)
    last_think: int | None = None

    @property
    def own_fields(self) -> dict[str, Any]:
        return {name: value for name, value in self.fields.items() if name not in ("goal", "observation")}

    @property
    def goal(self) -> str:
        return str(self.fields.get("goal", self.run_goal))


@dataclass(slots=True)
class PhaseView:
    number: int
    parent: int | None
    depth: int
    context: int
    goal: str
    overrides: list[str]
    state: Literal["running", "done", "failed"] = "running"
    steps: int = 0
    place: str = ""


@dataclass(slots=True)
class UnitView:
    started: ev.UnitStarted
    max_attempts: int
    attempt: int = 0
    out_of_attempts: bool = False

    @property
    def name(self) -> str:
        return self.started.unit


class Checkpointed(NamedTuple):
    seq: int
    name: str


@packable("outcome")
@dataclass(slots=True)
class CallView:
    call: str
    tool: str
    arguments: dict[str, Any]
    """The arguments that it will run with, including the operator's changes."""
    kind: CallKind
    cycle: int
    place: str | None
    """Where the call's group was proposed."""
    context: int = 0
    state: CallState = "proposed"
    request: ev.ApprovalRequested | None = None
    verdict: ev.ApprovalResolved | None = None
    unknown: ev.OutcomeUnknown | None = None
    outcome: ev.ToolFinished | None = None
    started_at: float | None = None
    checkpoint: Checkpointed | None = None
    """The files before it first started, if it may write."""
    stale: bool = False
    """Whether the call is held, and the model chose it before the operator's latest edit."""
    repeated: bool = False
    output: str = ""
    """The end of what a running tool has streamed."""


@packable("asked", "reply")
@dataclass(slots=True)
class RequestView:
    asked: ev.ModelRequested
    cycle: int
    depth: int
    """How many deltas lie between this request and one that is stored whole."""
    tokens: int
    context: int = 0
    reply: ev.ModelReplied | None = None
    failure: ev.ModelFailed | None = None
    outcome: ev.PolicyFired | ev.ReplyRefused | ev.DecisionDropped | None = None
    """Why the reply was not acted on, if it was not."""


@dataclass(slots=True)
class EditView:
    event: ev.ContextEdited
    history: int | None
    before_step: int
    """The index that the next step of that history had when the edit was made."""
    undone: bool = False

    @property
    def is_about_a_restore(self) -> bool:
        """Whether it is the note that tells the model that files were put back."""
        return str(self.event.id).startswith(RESTORE_NOTE)


@dataclass(slots=True, frozen=True)
class FollowUpView:
    goal: str
    before_step: int
    """The index that the next step of the run's own history had."""
    earlier_goal: str
    earlier_answer: str | None


@dataclass(slots=True)
class RuleLists:
    run: list[Rule] = field(default_factory=list)
    project: list[Rule] = field(default_factory=list)
