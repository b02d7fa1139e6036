"""A run's start and end, and its phases, units and cycles."""

from __future__ import annotations

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from amph_tui.protocol import format_1
from amph_tui.protocol.events.base import Event
from amph_tui.protocol.events.calls import EarlierCall
from amph_tui.protocol.records import Item, Raised, Status, WayOn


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
    inputs: dict[str, Any] | None = None
    """The typed form of each field that the run was given, or that a default factory filled. Format 1 has none."""
    version: int = 1
    """The format that this process wrote."""


class RunResumed(Event):
    type: Literal["run_resumed"] = "run_resumed"
    model: str | None = None
    origin: dict[str, Any] = Field(default_factory=dict)
    version: int = 1


class InputsChanged(Event):
    """A resume or a fork went on with other inputs than the recorded ones."""

    type: Literal["inputs_changed"] = "inputs_changed"
    inputs: dict[str, Any]


class ChangesAccepted(Event):
    """The operator kept requests and calls that today's code would make differently. Later replays expect today's."""

    type: Literal["changes_accepted"] = "changes_accepted"
    fingerprints: dict[int, str] = Field(default_factory=dict)
    digests: dict[str, str] = Field(default_factory=dict)


class RunForked(Event):
    """The events before this one were copied from another run."""

    type: Literal["run_forked"] = "run_forked"
    parent: str
    at: int
    skips_finished: bool = False
    finished_calls: list[EarlierCall] = Field(default_factory=list)
    """The parent's later calls, which the fork does not run again."""


class RunFinished(Event):
    type: Literal["run_finished"] = "run_finished"
    status: Status
    answer: str | None = None
    reason: str = ""
    detail: str = ""
    """The user's own frames of a failure, or the diff where the code no longer matches the journal."""
    fork_at: int | None = None
    """Set where the code no longer matches the journal: the step from which a fork can go on."""
    ways_on: list[WayOn] = Field(default_factory=list)
    """With `fork_at`: how the run can go on with things as they are now. The first is the one to advise."""
    ran_since: dict[str, int] = Field(default_factory=dict)
    """How often each tool ran after `fork_at`."""
    reruns_tools: bool = False
    """With `fork_at`: whether a wrapped program may do some of its finished work again on the way there."""
    limit: Literal["budget", "attempts", "price"] | None = None
    """What an `exhausted` run ran out of. `price` means that a budget in dollars refused a model with no price."""

    @model_validator(mode="after")
    def _upgrade_format_1(self) -> Self:
        if self.status == "exhausted" and self.limit is None:
            self.limit = format_1.limit_in(self.reason)
        if self.fork_at is not None and not self.ways_on:
            self.ways_on = ["fork"]
        return self


class FollowedUp(Event):
    type: Literal["followed_up"] = "followed_up"
    goal: str
    answer: str | None = None
    """The answer to the goal before this one."""


class FollowUpAwaited(Event):
    """In a conversation: the agent is done with its goal, and the run waits for the next."""

    type: Literal["follow_up_awaited"] = "follow_up_awaited"
    answer: str | None = None
    reason: str = ""
    """Why there is no answer, if the agent ran out of attempts."""

    def as_ending(self) -> RunFinished:
        return RunFinished(status="exhausted" if self.reason else "finished", answer=self.answer, reason=self.reason)


class SurroundingsRead(Event):
    """What the agent is told about where it works. It is read once, so that a resume gives the same prompts."""

    type: Literal["surroundings_read"] = "surroundings_read"
    sections: dict[str, str]


class Warned(Event):
    type: Literal["warned"] = "warned"
    text: str
    detail: str = ""
    until_asked: bool = False
    """Whether it holds only until the run's first request to a model."""


class ToolsJoined(Event):
    """An MCP server has answered late or changed its list. From here on the model has `tools`, and not `removed`."""

    type: Literal["tools_joined"] = "tools_joined"
    tools: list[str]
    removed: list[str] = []
    definitions: list[Item] = []
    """Those of `tools`, for a replay."""


class ContextOpened(Event):
    """Another agent, or a worker, runs inside this run on a context of its own. The run's own context is 0."""

    type: Literal["context_opened"] = "context_opened"
    context: int
    agent: str
    goal: str = ""
    context_schema: dict[str, Any] = Field(default_factory=dict)
    drawn: dict[str, Any] = Field(default_factory=dict)


class ContextClosed(Event):
    type: Literal["context_closed"] = "context_closed"
    context: int
    error: bool = False
    answer: str | None = None


class ContextReopened(Event):
    """A wrapped program goes on with a conversation that had come to an answer."""

    type: Literal["context_reopened"] = "context_reopened"
    context: int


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


class Cancelled(Event):
    """The agent's own code cancelled the operation at this place, for example with `asyncio.timeout`."""

    type: Literal["cancelled"] = "cancelled"
    call: str | None = None
    question: str | None = None
    request: int | None = None
    seconds: float = 0.0
