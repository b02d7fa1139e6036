"""The fields of a `RunState`, which the reducers change."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from amph_tui.protocol import events as ev
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.records import Status
from amph_tui.state.pending import Pending
from amph_tui.state.views import (
    CallView,
    ContextView,
    EditView,
    FollowUpView,
    HistoryView,
    PhaseView,
    RequestView,
    RuleLists,
    Spending,
    UnitView,
)

Activity = Literal["starting", "running", "paused", "waiting"]


@dataclass
class RunData:
    run: str = ""
    seq: int = 0
    time: float = 0.0
    started: ev.RunStarted | None = None
    forked: ev.RunForked | None = None
    finished: ev.RunFinished | None = None
    """None while a process is running the agent, and after that process has died."""
    model: str | None = None
    mode: str = "agent"
    origin: dict[str, object] = field(default_factory=dict)
    earlier_seconds: float = 0.0
    began_at: float = 0.0

    controls: Controls = field(default_factory=Controls)
    rules: RuleLists = field(default_factory=RuleLists)
    paused: ev.Paused | None = None
    spending: Spending = field(default_factory=Spending)
    warnings: list[ev.Warned] = field(default_factory=list)
    fallbacks: list[ev.FellBack] = field(default_factory=list)
    edits: list[EditView] = field(default_factory=list)
    notes: dict[int, str] = field(default_factory=dict)
    follow_ups: list[FollowUpView] = field(default_factory=list)
    awaiting: ev.FollowUpAwaited | None = None
    """Set while a conversation waits for its next goal."""
    last_answer: str | None = None
    surroundings: dict[str, str] = field(default_factory=dict)
    file_changes: dict[str, ev.FilesChanged] = field(default_factory=dict)
    """By the id of the first call of the group that made them."""

    contexts: dict[int, ContextView] = field(default_factory=lambda: {0: ContextView()})
    histories: dict[int, HistoryView] = field(default_factory=lambda: {0: HistoryView()})
    active: int = 0
    """The context that is being worked on. Edits go to it."""
    steps: int = 0
    """The number of steps in all histories together."""
    phases: dict[int, PhaseView] = field(default_factory=dict)
    open_phases: list[PhaseView] = field(default_factory=list)
    units: list[UnitView] = field(default_factory=list)
    unwound: list[PhaseView | UnitView | int] = field(default_factory=list)
    """The phases, units and contexts that the latest error has closed. If it fails the run, a resume reopens them."""

    cycle: int = 0
    stage: Literal["observe", "think", "act"] | None = None
    policies: list[ev.PolicyFired] = field(default_factory=list)
    """The policies that fired in this cycle."""
    thought: str = ""
    """The reasoning of the step to come, as far as it has streamed."""
    decision: ev.Decided | None = None
    repeats: list[ev.CallRepeated] = field(default_factory=list)
    retry: ev.ModelRetrying | None = None
    wants_key: str = ""
    """The provider or the server whose key failed the latest model call."""
    progress: ev.Progressed | None = None
    requests: dict[int, RequestView] = field(default_factory=dict)
    last_think: int | None = None

    calls: list[CallView] = field(default_factory=list)
    calls_by_id: dict[str, CallView] = field(default_factory=dict)
    questions_by_id: dict[str, ev.HumanAsked] = field(default_factory=dict)
    questions_asked: int = 0
    pending: Pending = field(default_factory=Pending)

    @property
    def context(self) -> ContextView:
        return self.contexts[self.active]

    @property
    def history(self) -> HistoryView:
        return self.histories[self.context.history or 0]

    @property
    def goal(self) -> str:
        return self.contexts[0].run_goal

    @property
    def unit(self) -> UnitView | None:
        return self.units[-1] if self.units else None

    @property
    def open_calls(self) -> dict[str, CallView]:
        return {call: self.calls_by_id[call] for call in self.pending.calls}

    @property
    def questions(self) -> dict[str, ev.HumanAsked]:
        """The questions that wait for an answer."""
        return {question: self.questions_by_id[question] for question in self.pending.questions}

    @property
    def held(self) -> list[CallView]:
        """The calls that wait for a person: for a verdict, or for a decision about an unknown outcome."""
        return [self.calls_by_id[call] for call in self.pending.waiting_calls]

    @property
    def rehearsing(self) -> bool:
        if self.controls.rehearse is not None:
            return self.controls.rehearse
        return self.unit is not None and self.unit.started.rehearsal

    @property
    def still_sent_whole(self) -> range:
        """The steps that have left working memory, but whose results a prompt in the `native` style still has."""
        if self.last_think is None or self.requests[self.last_think].asked.style != "native":
            return range(0)
        return range(self.history.shape.first_whole(len(self.history.steps)), self.history.tiers.working.start)

    @property
    def status(self) -> Activity | Status:
        if self.finished:
            return self.finished.status
        if self.pending.waiting_calls or self.pending.questions or self.awaiting:
            return "waiting"
        if self.paused:
            return "paused"
        return "running" if self.started else "starting"

    def elapsed(self, now: float | None = None) -> float:
        """Seconds that processes have spent on the run: up to `now`, or up to the last event."""
        if self.finished or not self.started:
            return self.earlier_seconds
        return self.earlier_seconds + max(0.0, (now or self.time) - self.began_at)
