"""A run as its events leave it. Whatever shows a run reads this."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from amph_tui.protocol import events as ev
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.prompts import Delta, Line, Section, apply_delta, to_sections
from amph_tui.state.reducers import FOLDS
from amph_tui.state.views import (
    CallView,
    ContextView,
    EditView,
    HistoryView,
    PhaseView,
    RequestView,
    RuleLists,
    Spending,
    UnitView,
)

Activity = Literal["starting", "running", "paused", "waiting"]


@dataclass
class RunState:
    run: str = ""
    seq: int = 0
    time: float = 0.0
    started: ev.RunStarted | None = None
    forked: ev.RunForked | None = None
    finished: ev.RunFinished | None = None
    """None while a process is at work on the run, and after one that died."""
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

    contexts: dict[int, ContextView] = field(default_factory=lambda: {0: ContextView()})
    histories: dict[int, HistoryView] = field(default_factory=lambda: {0: HistoryView()})
    active: int = 0
    """The context that is being worked on. Edits go to it."""
    steps: int = 0
    """Of all histories together."""
    phases: dict[int, PhaseView] = field(default_factory=dict)
    open_phases: list[PhaseView] = field(default_factory=list)
    units: list[UnitView] = field(default_factory=list)
    unwound: list[PhaseView | UnitView | int] = field(default_factory=list)
    """What the latest error has closed so far. If the run fails of it, a resume opens these again."""

    cycle: int = 0
    stage: Literal["observe", "think", "act"] | None = None
    policies: list[ev.PolicyFired] = field(default_factory=list)
    """Those that fired in this cycle."""
    thought: str = ""
    """The reasoning of the step to come, as far as it has streamed."""
    decision: ev.Decided | None = None
    repeats: list[ev.CallRepeated] = field(default_factory=list)
    retry: ev.ModelRetrying | None = None
    progress: ev.Progressed | None = None
    requests: dict[int, RequestView] = field(default_factory=dict)
    last_think: int | None = None

    calls: list[CallView] = field(default_factory=list)
    calls_by_id: dict[str, CallView] = field(default_factory=dict)
    open_calls: dict[str, CallView] = field(default_factory=dict)
    questions: dict[str, ev.HumanAsked] = field(default_factory=dict)
    """Those still open."""
    questions_asked: int = 0

    _latest_lines: tuple[int, list[Line]] = field(default=(0, []), compare=False, repr=False)

    @classmethod
    def of(cls, events: Iterable[ev.Event]) -> RunState:
        state = cls()
        for event in events:
            state.apply(event)
        return state

    def apply(self, event: ev.Event) -> None:
        if self.unwound and event.place and not ev.is_unwinding(event):
            self.unwound.clear()
        if fold := FOLDS.get(type(event)):
            fold(self, event)
        if not isinstance(event, ev.TransientEvent):
            self.run, self.seq, self.time = event.run, event.seq, event.time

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
    def held(self) -> list[CallView]:
        """The calls that wait for a person: for a verdict, or for a word on an unknown outcome."""
        return [call for call in self.open_calls.values() if call.state in ("held", "unknown")]

    @property
    def rehearsing(self) -> bool:
        if self.controls.rehearse is not None:
            return self.controls.rehearse
        return self.unit is not None and self.unit.started.rehearsal

    @property
    def status(self) -> str:
        """An `Activity`, or the status that the run finished with."""
        if self.finished:
            return self.finished.status
        if self.held or self.questions:
            return "waiting"
        if self.paused:
            return "paused"
        return "running" if self.started else "starting"

    def elapsed(self, now: float | None = None) -> float:
        """Seconds that processes have spent on the run: up to `now`, or up to the last event."""
        if self.finished or not self.started:
            return self.earlier_seconds
        return self.earlier_seconds + max(0.0, (now or self.time) - self.began_at)

    def prompt(self, request: int) -> list[Section]:
        """A request exactly as the model saw it."""
        return to_sections(self.lines(request))

    def previewed(self, base: int | None, delta: Delta) -> list[Section]:
        """The prompt in either delta of an `EditPreviewed`."""
        return to_sections(apply_delta(self.lines(base), delta))

    def lines(self, request: int | None) -> list[Line]:
        known, lines = self._latest_lines
        chain = []
        at = request
        while at is not None and at != known:
            asked = self.requests[at].asked
            chain.append(asked.delta)
            at = asked.base if asked.base is not None and asked.base < at else None
        lines = [] if at is None else lines
        for delta in reversed(chain):
            lines = apply_delta(lines, delta)
        if request is not None and request == self.last_think:
            self._latest_lines = (request, lines)
        return lines
