"""What the store knows about runs without reading their events."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from amph_tui.formats.attachments import as_typed
from amph_tui.formats.display import dollars, one_line, value_line
from amph_tui.journal.database import Connection, Row
from amph_tui.journal.leases import LEASE_IS_CURRENT, is_held
from amph_tui.protocol.stored_names import EVAL

if TYPE_CHECKING:
    from amph_tui.protocol.events import ApprovalRequested, HumanAsked, OutcomeUnknown

SEQ_BITS = 32
UNDER_WAY = ("running", "waiting", "paused")

RUN_COLUMNS = f"""amph_runs.id, agent, goal, model, status, answer, reason, steps, tokens, cost, cost_mark, started,
    updated, parent, imported, batch, owner, process, {LEASE_IS_CURRENT},
    EXISTS (SELECT 1 FROM amph_jobs WHERE amph_jobs.run = amph_runs.number),
    inputs, passed, copied_tokens, copied_cost"""

FINISH_COMMANDS = "UPDATE amph_commands SET done = 1, body = '' WHERE run = ? AND done = 0"
"""A command may hold a secret, so its text is erased. Its id stays, so that a retried post does not queue it again."""


@dataclass(frozen=True, slots=True)
class RunInfo:
    id: str
    agent: str
    goal: str
    model: str | None
    status: str
    """queued, running, waiting, paused, crashed, or the status that it finished with."""
    answer: str | None
    reason: str
    """Why it ended, or why it is paused."""
    steps: int
    tokens: int
    cost: float
    cost_mark: str
    """`~` if the cost is an estimate; `≥` if some call had no price."""
    started: float
    updated: float
    parent: str | None
    imported: bool
    """It came from a file and has not run here, so the code that it names is not trusted."""
    batch: str | None
    owner: str | None
    """Who holds its lease now."""
    background: bool
    """It is detached or in a batch, so a command wakes it when it has parked."""
    inputs: str = ""
    """The fields that it was given, on one line."""
    passed: bool | None = None
    """Its score, if it belongs to an eval and has one."""
    copied_tokens: int = 0
    copied_cost: float = 0.0
    """A fork's `tokens` and `cost` include this much that its parent spent."""

    @property
    def task(self) -> str:
        """What it was asked to do, for a list."""
        return " ".join(filter(None, [self.inputs, as_typed(self.goal)]))

    @property
    def outcome(self) -> str:
        """Its answer, or else why it has none, for a list."""
        text = self.answer if self.answer is not None else f"({self.reason})" if self.reason else ""
        return {None: "", True: "✓ ", False: "✗ "}[self.passed] + text

    @property
    def in_eval(self) -> bool:
        return (self.batch or "").startswith(EVAL)

    @property
    def in_experiment(self) -> bool:
        return self.in_eval and self.parent is not None

    @property
    def live(self) -> bool:
        return self.owner is not None

    @property
    def cost_text(self) -> str:
        return dollars(self.cost, self.cost_mark)

    @classmethod
    def from_row(cls, row: Row) -> RunInfo:
        run, agent, goal, model, status, answer, reason, steps, tokens, cost, cost_mark = row[:11]
        started, updated, parent, imported, batch, owner, process, current, background = row[11:20]
        inputs, passed, *copied = row[20:]
        if not is_held(current, process):
            owner = None
            status = "crashed" if status in UNDER_WAY else status
        return cls(
            run, agent, goal, model, status, answer, reason, steps, tokens, cost, cost_mark,
            started or 0.0, updated or 0.0, parent, bool(imported), batch, owner, bool(background),
            inputs, None if passed is None else bool(passed), *copied,
        )  # fmt: skip


@dataclass(frozen=True, slots=True)
class InboxItem:
    """A held call, a call whose outcome is unknown, or a question."""

    run: RunInfo
    kind: Literal["approval", "unknown", "question"]
    id: str
    """The `call` or `question` that a command names."""
    since: float
    event: ApprovalRequested | OutcomeUnknown | HumanAsked


def inputs_text(fields: Mapping[str, Any]) -> str:
    return one_line(" ".join(f"{name}={value_line(value)}" for name, value in fields.items()), 300)


def key_range(number: int, after: int = 0) -> tuple[int, int]:
    """The first and last key that a run's events past `after` can have."""
    return (number << SEQ_BITS) + after + 1, (number + 1 << SEQ_BITS) - 1


def last_seq(connection: Connection, number: int) -> int:
    key = connection.rows("SELECT max(key) FROM amph_events WHERE key BETWEEN ? AND ?", *key_range(number))[0][0]
    return key - (number << SEQ_BITS) if key else 0


def storable(value: Any) -> Any:
    """Replace NUL and lone surrogates, which a text column cannot hold. The events' JSON still has any NUL."""
    return value.replace("\0", "\ufffd").encode(errors="replace").decode() if isinstance(value, str) else value
