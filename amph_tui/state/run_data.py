"""The fields of a `RunState`, which the reducers change."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from amph_tui.protocol import events as ev
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.records import Status
from amph_tui.protocol.stored_names import WRAPPED, lane_of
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
    scored: ev.Scored | None = None
    model: str | None = None
    mode: str = "agent"
    origin: dict[str, object] = field(default_factory=dict)
    earlier_seconds: float = 0.0
    began_at: float = 0.0

    controls: Controls = field(default_factory=Controls)
    rules: RuleLists = field(default_factory=RuleLists)
    paused: ev.Paused | None = None
    spending: Spending = field(default_factory=Spending)
    saved_tokens: int = 0
    """What the tiers have taken out of a wrapped program's requests, all together."""
    input_ended: bool = False
    hook_reports: list[ev.HookReported] = field(default_factory=list)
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
    open_contexts: list[int] = field(default_factory=list)
    """The sub-agents that are at work, in the order in which they last began something."""
    contexts_in_call: dict[str, tuple[int, ...]] = field(default_factory=dict)
    viewed: int | None = field(default=None, compare=False)
    """Set by a screen to the agent that it shows. No reducer reads it."""
    steps: int = 0
    """The number of steps in all histories together."""
    phases: dict[int, PhaseView] = field(default_factory=dict)
    open_phases: list[PhaseView] = field(default_factory=list)
    units: list[UnitView] = field(default_factory=list)
    unwound: list[PhaseView | UnitView | int] = field(default_factory=list)
    """The phases, units and contexts that the latest error has closed. If it fails the run, a resume reopens them."""

    cycle: int = 0
    """The latest cycle of any agent."""
    retry: ev.ModelRetrying | None = None
    wants_key: str = ""
    """The provider or the server whose key failed the latest model call."""
    progress: ev.Progressed | None = None
    requests: dict[int, RequestView] = field(default_factory=dict)
    delta_base: int | None = None
    """The latest think request of any agent, against which the next request is stored."""

    calls: list[CallView] = field(default_factory=list)
    calls_by_id: dict[str, CallView] = field(default_factory=dict)
    questions_by_id: dict[str, ev.HumanAsked] = field(default_factory=dict)
    questions_asked: int = 0
    pending: Pending = field(default_factory=Pending)

    @property
    def focus(self) -> int:
        """The agent that `context`, `history`, `unit` and `last_think` describe."""
        if self.viewed is not None and self.viewed in self.contexts:
            return self.viewed
        if self.paused and self.paused.context is not None and self.paused.context in (0, *self.open_contexts):
            return self.paused.context
        return self.open_contexts[-1] if self.open_contexts else 0

    @property
    def context(self) -> ContextView:
        return self.contexts[self.focus]

    @property
    def history(self) -> HistoryView:
        return self.history_of(self.context)

    @property
    def unit(self) -> UnitView | None:
        focus = self.focus
        return next((unit for unit in reversed(self.units) if unit.started.context == focus), None)

    @property
    def last_think(self) -> int | None:
        return self.context.last_think

    def warnings_from(self, start: int = 0) -> list[ev.Warned]:
        """Those that still hold."""
        return [warning for warning in self.warnings[start:] if not (warning.until_asked and self.requests)]

    @property
    def is_wrapped(self) -> bool:
        return self.mode == WRAPPED

    @property
    def goal(self) -> str:
        return self.contexts[0].run_goal

    def history_of(self, context: ContextView) -> HistoryView:
        return self.histories[context.history or 0]

    def context_at(self, place: str | None) -> int:
        """The agent whose code is at this place: the last to have begun in its lane, or in the nearest one above."""
        if not (self.open_contexts and place):
            return 0
        begun = [(unit.started.place, unit.started.seq, unit.started.context) for unit in self.units]
        begun += [(self.contexts[number].place, self.contexts[number].seq, number) for number in self.open_contexts]
        around = [(len(lane), seq, n) for at, seq, n in begun if place.startswith(lane := f"{lane_of(at or '')}/")]
        return max(around, default=(0,))[-1]

    def unit_at(self, place: str | None) -> UnitView | None:
        if len(self.units) > 1:
            lane = lane_of(place or "")
            for unit in reversed(self.units):
                if lane_of(unit.started.place or "") == lane:
                    return unit
        return self.units[-1] if self.units else None

    def title_of(self, context: int) -> str:
        """An agent's name. A sub-agent's has the number of its context too, since a run may have many of one kind."""
        return f"{self.contexts[context].agent} #{context}" if context else self.contexts[0].agent

    def sub_agent(self, context: int) -> str:
        """A sub-agent's title, and nothing for the top agent."""
        return self.title_of(context) if context else ""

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
        return bool(self.units) and self.units[-1].started.rehearsal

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
