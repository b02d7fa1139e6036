"""A run as its events leave it. Whatever shows a run reads this."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from amph_tui.protocol import events as ev
from amph_tui.protocol.prompts import Delta, Line, Section, apply_delta, to_sections
from amph_tui.state.pending import PENDING_EVENTS
from amph_tui.state.reducers import REDUCERS
from amph_tui.state.run_data import RunData


@dataclass
class RunState(RunData):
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
        if reducer := REDUCERS.get(type(event)):
            reducer(self, event)
        if event.type in PENDING_EVENTS:
            for call, state in self.pending.apply(event, self._place_of):
                self.calls_by_id[call].state = state
        if not isinstance(event, ev.TransientEvent):
            self.run, self.seq, self.time = event.run, event.seq, event.time

    def _place_of(self, call: str) -> str | None:
        return self.calls_by_id[call].place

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
        if request is not None and self.requests[request].asked.purpose == "think":
            self._latest_lines = (request, lines)
        return lines
