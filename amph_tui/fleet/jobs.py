"""The store's tables of background runs: their job specs, their batches, and which of them need a process."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass

from amph_tui.journal.database import Connection
from amph_tui.journal.errors import UnknownRunError
from amph_tui.journal.leases import LEASE_IS_CURRENT, is_held
from amph_tui.journal.listing import FINISH_COMMANDS, storable
from amph_tui.journal.store import RUN_ID, Store, number_of
from amph_tui.protocol.stored_names import EVAL

_OPEN = "status NOT IN ('finished', 'stopped')"
_HAS_COMMANDS = "EXISTS (SELECT 1 FROM amph_commands WHERE amph_commands.run = amph_runs.number AND done = 0)"
_WANTS_A_PROCESS = f"(status IN ('queued', 'running', 'waiting', 'paused') OR (status = 'parked' AND {_HAS_COMMANDS}))"


@dataclass(frozen=True)
class Job:
    run: str
    agent: str
    goal: str
    job_spec: str
    """A `JobSpec` as JSON. It is stored in the column `orders`."""
    inputs: str = ""


@dataclass(frozen=True)
class Batch:
    id: str
    agent: str
    """The agent's name in the fleet, which a fleet worker matches against the agents that it serves."""
    concurrency: int | None = None
    """The limit on runs at once, over all fleet workers."""
    max_tokens: int | None = None
    max_cost: float | None = None
    host: str | None = None
    """The machine of the batch's own fleet worker, if it has one."""

    @property
    def kind(self) -> str:
        """Also the name of the command that follows it."""
        return "eval" if self.id.startswith(EVAL) else "batch"


@dataclass(frozen=True, slots=True)
class ActiveJob:
    """A background run that has a process or needs one."""

    run: str
    batch: str | None
    leased: bool
    queued: bool


class Jobs:
    def __init__(self, store: Store) -> None:
        self._database = store.database

    def add(self, jobs: Sequence[Job], batch: Batch | None = None) -> None:
        """Add all of the jobs or none. A new run is queued, and an existing run only gets its job spec."""
        now = time.time()

        def add(connection: Connection) -> None:
            if batch:
                connection.change(
                    "INSERT INTO amph_batches VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                    *(*astuple(batch), now),
                )
            connection.change_many(
                "INSERT INTO amph_runs (id, agent, goal, inputs, batch, started, updated, status) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, 'queued') ON CONFLICT (id) DO NOTHING",
                [(j.run, *map(storable, (j.agent, j.goal, j.inputs)), batch and batch.id, now, now) for j in jobs],
            )
            connection.change_many(
                "INSERT INTO amph_jobs (run, orders) SELECT number, ? FROM amph_runs WHERE id = ? "
                "ON CONFLICT (run) DO UPDATE SET orders = excluded.orders",
                [(job.job_spec, job.run) for job in jobs],
            )

        self._database.transact(add)

    def job_spec(self, run: str) -> str | None:
        found = self._database.rows("SELECT orders FROM amph_jobs JOIN amph_runs ON number = run WHERE id = ?", run)
        return found[0][0] if found else None

    def job_specs_in(self, batch: str) -> dict[str, str]:
        listed = "SELECT id, orders FROM amph_jobs JOIN amph_runs ON number = run WHERE batch = ? ORDER BY number"
        return dict(self._database.rows(listed, batch))

    def active(self, *, run: str | None = None, batch: str | None = None, max_queued: int = 2**62) -> list[ActiveJob]:
        """List the active jobs of one run or one batch. Runs that have begun come before those in the queue."""
        listed = f"""SELECT id, batch, status, {LEASE_IS_CURRENT}, process, {_WANTS_A_PROCESS}, number FROM amph_runs
            JOIN amph_jobs ON amph_jobs.run = amph_runs.number WHERE {_OPEN} AND {"id" if run else "batch"} = ?"""
        in_queue = "status = 'queued' AND lease IS NULL"
        rows = self._database.rows(
            f"""{listed} AND NOT ({in_queue}) AND (lease IS NOT NULL OR {_WANTS_A_PROCESS})
            UNION ALL SELECT * FROM ({listed} AND {in_queue} ORDER BY number LIMIT ?) AS head""",
            *(run or batch, run or batch, max_queued),
        )
        rows.sort(key=lambda row: (row[2] == "queued", row[-1]))
        return [
            ActiveJob(run, batch, leased, status == "queued")
            for run, batch, status, current, process, wants, _ in rows
            if (leased := is_held(current, process)) or wants
        ]

    def open_batches(self, name: str) -> list[str]:
        """List the batches that have unfinished runs and whose id or agent is `name`, oldest first."""
        listed = f"""SELECT id FROM amph_batches WHERE (id = ? OR agent = ?)
            AND EXISTS (SELECT 1 FROM amph_runs WHERE batch = amph_batches.id AND {_OPEN}) ORDER BY created"""
        return [batch for (batch,) in self._database.rows(listed, name, name)]

    def count_leased(self, batch: str) -> int:
        """Count the runs of a batch that have a process."""
        leased = f"SELECT {LEASE_IS_CURRENT}, process FROM amph_runs WHERE batch = ? AND lease IS NOT NULL AND {_OPEN}"
        return sum(is_held(current, process) for current, process in self._database.rows(leased, batch))

    def wants_process(self, run: str) -> bool:
        """Return whether the run has work to do, whether or not a process holds its lease."""
        # Claiming a run that has just been deleted makes a new row for it, but no job.
        due = f"SELECT 1 FROM amph_runs JOIN amph_jobs ON amph_jobs.run = number WHERE id = ? AND {_WANTS_A_PROCESS}"
        return bool(self._database.rows(due, run))

    def mark(self, run: str, status: str, reason: str = "", *, only_from: Sequence[str] = ()) -> bool:
        """Set a status without an event. Returns False if a process has the run, or it is finished or stopped."""

        def mark(connection: Connection) -> bool:
            number = number_of(connection, run, lock=True)
            found = f"SELECT status, {LEASE_IS_CURRENT}, process FROM amph_runs WHERE number = ? AND {_OPEN}"
            for before, current, process in connection.rows(found, number):
                if not is_held(current, process) and (not only_from or before in only_from):
                    connection.change(
                        "UPDATE amph_runs SET status = ?, reason = ?, updated = ?, lease = NULL, expires = NULL "
                        "WHERE number = ?",
                        *(status, storable(reason), time.time(), number),
                    )
                    if status == "stopped":
                        connection.change(FINISH_COMMANDS, number)
                    return True
            return False

        return self._database.transact(mark, durable=False)

    def count_start(self, run: str) -> int:
        """Count the start of an execution. Returns how many in a row started with no new step and no orderly end."""

        def count(connection: Connection) -> int:
            number = number_of(connection, run)
            steps = connection.rows("SELECT steps FROM amph_runs WHERE number = ?", number)[0][0]
            connection.change(
                "UPDATE amph_jobs SET setbacks = CASE WHEN steps_then = ? THEN setbacks + 1 ELSE 1 END, steps_then = ? "
                "WHERE run = ?",
                *(steps, steps, number),
            )
            return int(connection.rows("SELECT coalesce(max(setbacks), 0) FROM amph_jobs WHERE run = ?", number)[0][0])

        return self._database.transact(count, durable=False)

    def reset_starts(self, run: str) -> None:
        cleared = "UPDATE amph_jobs SET setbacks = 0 WHERE run IN (SELECT number FROM amph_runs WHERE id = ?)"
        self._database.run(lambda connection: connection.change(cleared, run))

    def batch(self, text: str, kind: str | None = None) -> Batch:
        """Find a batch or an eval by its id, a unique prefix of its id, or `last`, which is the last of its `kind`."""
        listed = "SELECT id, agent, concurrency, max_tokens, max_cost, host FROM amph_batches"
        if text == "last":
            start = {"eval": EVAL, "batch": "b", None: ""}[kind]
            rows = self._database.rows(f"{listed} WHERE id LIKE ? ORDER BY created DESC LIMIT 1", f"{start}%")
        else:
            starting = f"{listed} WHERE substr(id, 1, ?) = ? LIMIT 2"
            rows = self._database.rows(starting, len(text), text) if RUN_ID.fullmatch(text) else []
        if len(rows) > 1:
            raise UnknownRunError(f"Several {'evals' if kind == 'eval' else 'batches'} start with {text!r}.")
        if not rows or (kind == "eval" and Batch(*rows[0]).kind != kind):
            raise UnknownRunError(f"There is no {kind or 'batch'} {text!r}.")
        return Batch(*rows[0])

    def baseline(self, text: str) -> str:
        """The id of an eval to compare with. `last` passes over experiments, whose case no eval has."""
        forks = "SELECT 1 FROM amph_runs WHERE batch = amph_batches.id AND parent IS NOT NULL"
        newest = f"SELECT id FROM amph_batches WHERE id LIKE ? AND NOT EXISTS ({forks}) ORDER BY created DESC LIMIT 1"
        found = self._database.rows(newest, f"{EVAL}%") if text == "last" else []
        return self.batch(found[0][0] if found else text, "eval").id

    def batch_ids(self) -> set[str]:
        return {batch for (batch,) in self._database.rows("SELECT id FROM amph_batches")}

    def budgeted(self) -> set[str]:
        """Return the batches that have a budget for all their runs together."""
        listed = "SELECT id FROM amph_batches WHERE max_tokens IS NOT NULL OR max_cost IS NOT NULL"
        return {batch for (batch,) in self._database.rows(listed)}

    def set_limits(self, batch: Batch) -> None:
        limits = "UPDATE amph_batches SET concurrency = ?, max_tokens = ?, max_cost = ? WHERE id = ?"
        values = (batch.concurrency, batch.max_tokens, batch.max_cost, batch.id)
        self._database.transact(lambda connection: connection.change(limits, *values))

    def budget_spent(self, batch_id: str) -> str | None:
        """Return the reason why the batch may spend no more, or None if it may."""
        for max_tokens, max_cost, tokens, cost in self._database.rows(
            """SELECT max_tokens, max_cost, sum(tokens - copied_tokens), sum(cost - copied_cost) FROM amph_batches
            JOIN amph_runs ON batch = amph_batches.id
            WHERE amph_batches.id = ? AND (max_tokens IS NOT NULL OR max_cost IS NOT NULL)
            GROUP BY max_tokens, max_cost""",
            batch_id,
        ):
            if max_tokens is not None and tokens >= max_tokens:
                return f"The batch's budget of {max_tokens:,} tokens is spent."
            if max_cost is not None and cost >= max_cost and cost > 0:
                return f"The batch's budget of ${max_cost:g} is spent."
        return None
