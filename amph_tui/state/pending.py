"""The one reducer that decides which calls and questions are still open, and which of them wait for a person.

`RunState` uses it for the screen, and the journal uses it for the inbox.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

CallState = Literal["proposed", "held", "approved", "rejected", "dropped", "running", "done", "failed", "unknown"]
Moves = list[tuple[str, CallState]]
"""The calls whose state an event changed, each with its new state."""

_OPEN = ("proposed", "held", "approved", "running", "unknown")
_WAITING = ("held", "unknown")


class Entry(NamedTuple):
    state: CallState
    place: str | None
    """Where the question was asked, or where the call's group was proposed."""
    seq: int = 0
    """Of the latest event that asked for a person."""
    since: float = 0.0
    """When the wait for a person began."""


@dataclass(slots=True)
class Pending:
    calls: dict[str, Entry] = field(default_factory=dict)
    questions: dict[str, Entry] = field(default_factory=dict)

    @property
    def waiting_calls(self) -> dict[str, Entry]:
        return {call: entry for call, entry in self.calls.items() if entry.state in _WAITING}

    def copy(self) -> Pending:
        return Pending(self.calls.copy(), self.questions.copy())

    def apply(self, event: Any, place_of: Callable[[str], str | None]) -> Moves:
        """`place_of` says where a call was proposed. A resume can reopen a call that is no longer listed here."""
        match event.type:  # by name, since `isinstance` is slow on pydantic's classes
            case "calls_proposed":
                return [self.move(call.call, "proposed", event.place) for call in event.calls]
            case "tool_started":
                return [self.move(event.call, "running", place_of(event.call))]
            case "tool_finished":
                return self.end_call(event.call, "done" if event.success else "failed", event.place)
            case "approval_resolved" if event.verdict == "rejected":
                return self.end_call(event.call, "rejected", event.place)
            case "approval_resolved":
                return [self.move(event.call, "approved", place_of(event.call))]
            case "approval_requested" | "outcome_unknown":
                state: CallState = "held" if event.type == "approval_requested" else "unknown"
                earlier = self.calls.get(event.call)
                since = earlier.since if earlier and earlier.state in _WAITING else event.time
                self.calls[event.call] = Entry(state, place_of(event.call), event.seq, since)
                return [(event.call, state)]
            case "decision_dropped":
                return self._drop(lambda call, place: place == event.place)
            case "cancelled":
                self.questions.pop(event.question, None)
                return self._drop(lambda call, place: call == event.call or place == event.place)
            case "human_asked":
                first = self.questions.get(event.question) or Entry("held", event.place, since=event.time)
                self.questions[event.question] = Entry("held", first.place, event.seq, first.since)
            case "human_answered":
                self.questions.pop(event.question, None)
            case "run_finished" if event.status in ("finished", "stopped"):
                return self._close_all()
        return []

    def move(self, call: str, state: CallState, place: str | None) -> tuple[str, CallState]:
        if state in _OPEN:
            self.calls[call] = Entry(state, place)
        else:
            self.calls.pop(call, None)
        return call, state

    def end_call(self, call: str, state: CallState, place: str | None) -> Moves:
        """Whatever was still open inside the call, such as a sub-agent's held call, ends with it."""
        moves = [self.move(call, state, place)]
        if self.calls or self.questions:
            inside = f"{place}>"
            self.questions = {id: e for id, e in self.questions.items() if not (e.place or "").startswith(inside)}
            moves += self._drop(lambda call, place: (place or "").startswith(inside))
        return moves

    def _drop(self, matches: Callable[[str, str | None], bool]) -> Moves:
        dropped = [call for call, entry in self.calls.items() if matches(call, entry.place)]
        return [self.move(call, "dropped", None) for call in dropped]

    def _close_all(self) -> Moves:
        calls, self.calls, self.questions = self.calls, {}, {}
        return [(call, "unknown" if e.state in ("running", "unknown") else "dropped") for call, e in calls.items()]


PENDING_EVENTS = frozenset(
    {
        "calls_proposed",
        "approval_requested",
        "approval_resolved",
        "tool_started",
        "tool_finished",
        "outcome_unknown",
        "decision_dropped",
        "cancelled",
        "human_asked",
        "human_answered",
        "run_finished",
    }
)
"""The types of event that `Pending.apply` acts on. Callers skip it for the others, which are most."""
