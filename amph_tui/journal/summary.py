"""A run's row in the list and its items in the inbox, kept in step with its events.

This is the small part of `RunState` that can be picked up from the store without reading a whole run.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from amph_tui.journal.database import Connection
from amph_tui.journal.listing import SEQ_BITS, UNDER_WAY, inputs_text, key_range, storable
from amph_tui.journal.rows import from_rows
from amph_tui.protocol import events as ev
from amph_tui.protocol.paths import ModelPath, parse_path
from amph_tui.state.pending import PENDING_EVENTS, Entry, Pending

COLUMNS = ("agent", "goal", "model", "parent", "status", "answer", "reason", "steps", "tokens", "cost", "cost_mark",
           "started", "imported", "inputs", "passed", "copied_tokens", "copied_cost")  # fmt: skip
_PROPOSALS_RECALLED = 200


@dataclass(slots=True)
class Summary:
    row: dict[str, Any]
    pending: Pending = field(default_factory=Pending)
    places: dict[str, str | None] = field(default_factory=dict)
    """Where each unfinished call was proposed."""
    inbox: dict[str, Entry] = field(default_factory=dict)
    """What waits for a person, keyed by `call ID` or `question ID`."""
    paused: bool = False
    ended: bool = False
    awaiting: bool = False
    """Whether a conversation waits for its next goal."""

    @classmethod
    def load(cls, connection: Connection, run: str, number: int) -> Summary:
        values = connection.rows(f"SELECT {', '.join(COLUMNS)} FROM amph_runs WHERE number = ?", number)[0]
        summary = cls(dict(zip(COLUMNS, values, strict=True)))
        summary.paused = summary.row["status"] == "paused"
        summary.ended = summary.row["status"] not in UNDER_WAY
        for item, key, since, place in connection.rows(
            "SELECT item, event, since, place FROM amph_inbox WHERE run = ?", number
        ):
            kind, _, name = item.partition(" ")
            entries = summary.pending.calls if kind == "call" else summary.pending.questions
            summary.inbox[item] = entries[name] = Entry("held", place, key - (number << SEQ_BITS), since)
        latest = "SELECT * FROM amph_events WHERE key BETWEEN ? AND ? AND type = ? ORDER BY key DESC LIMIT ?"
        for event in from_rows(run, connection.rows(latest, *key_range(number), "calls_proposed", _PROPOSALS_RECALLED)):
            summary._apply(event)
        return summary

    def after(self, events: Sequence[ev.Event]) -> Summary:
        """A new summary, so that this one still holds if the events cannot be written."""
        new = Summary(
            self.row.copy(), self.pending.copy(), self.places.copy(), {}, self.paused, self.ended, self.awaiting
        )
        for event in events:
            if event.type in PENDING_EVENTS:
                new.pending.apply(event, new.places.get)
            new._apply(event)
        for kind, entries in (("call", new.pending.waiting_calls), ("question", new.pending.questions)):
            for name, entry in entries.items():
                new.inbox[f"{kind} {name}"] = entry
        if not new.ended:
            new.row["status"] = "waiting" if new.inbox or new.awaiting else "paused" if new.paused else "running"
        return new

    def save(self, connection: Connection, number: int, before: Summary, time: float) -> None:
        changed = {name: value for name, value in self.row.items() if value != before.row[name]}
        settings = "".join(f"{name} = ?, " for name in changed)
        values = [storable(value) for value in changed.values()]
        connection.change(f"UPDATE amph_runs SET {settings}updated = ? WHERE number = ?", *values, time, number)
        if self.inbox != before.inbox:
            connection.change("DELETE FROM amph_inbox WHERE run = ?", number)
            rows = [
                (number, storable(item), number << SEQ_BITS | waiting.seq, waiting.since, storable(waiting.place))
                for item, waiting in self.inbox.items()
            ]
            connection.change_many("INSERT INTO amph_inbox VALUES (?, ?, ?, ?, ?)", rows)

    def _apply(self, event: Any) -> None:
        row = self.row
        match event.type:  # by name, since `isinstance` is slow on pydantic's classes
            case "step_added":
                row["steps"] += 1
            case "model_requested" if event.purpose == "think":
                row["model"] = event.model
            case "model_replied":
                self._spend(event)
            case "scored":
                row["passed"] = int(event.passed)
                if event.usage:
                    self._spend(event)
            case "calls_proposed":
                self.places.update((call.call, event.place) for call in event.calls)
            case "tool_finished":
                self.places.pop(event.call, None)
            case "paused":
                self.paused, row["reason"] = True, event.reason
            case "resumed":
                self.paused, row["reason"] = False, ""
            case "follow_up_awaited" | "followed_up":
                self.awaiting = event.type == "follow_up_awaited"
            case "context_edited":
                for change in event.changes:
                    if parse_path(change.field) == ModelPath() and change.value:
                        row["model"] = change.value["name"]
            case "run_started":
                row.update(agent=event.agent, goal=event.goal, model=event.model, started=event.time, reason="")
                row["inputs"] = inputs_text(fields) if isinstance(fields := event.origin.get("fields"), dict) else ""
                self.ended = False
            case "run_resumed":
                row.update(model=event.model or row["model"], answer=None, reason="", imported=0)
                self.paused = self.ended = self.awaiting = False
            case "run_forked":
                row.update(parent=event.parent, started=event.time, passed=None)
                row.update(copied_tokens=row["tokens"], copied_cost=row["cost"])
            case "run_finished":
                row.update(status=event.status, answer=event.answer, reason=event.reason)
                self.paused, self.ended = False, True

    def _spend(self, event: Any) -> None:
        row, usage = self.row, event.usage
        row["tokens"] += usage.input_tokens + usage.output_tokens
        row["cost"] += usage.cost or 0.0
        if usage.cost is None:
            row["cost_mark"] = "≥"
        elif usage.cost_estimated:
            row["cost_mark"] = row["cost_mark"] or "~"
