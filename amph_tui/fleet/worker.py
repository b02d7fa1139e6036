"""A process that takes turns at the runs of some agents, or of one batch."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Self

from amph_tui.config.options import RunOptions
from amph_tui.fleet.goals import MOST_GOALS
from amph_tui.fleet.jobs import Demand, Jobs
from amph_tui.fleet.queue import Tickets
from amph_tui.fleet.roster import Roster
from amph_tui.fleet.turns import IN_A_WORKER, Turn
from amph_tui.journal.leases import this_process
from amph_tui.journal.store import StoreError, UnknownRunError

if TYPE_CHECKING:
    from amph_tui.client import RunClient

SLOTS = 4
SWEEP_SECONDS = 0.4
TIDY_SECONDS = 2.0
TICKETS_AHEAD = 64
"""Enough to keep every worker busy between sweeps, and few enough that a run that is woken soon has its turn."""


class Worker:
    """At work from `__enter__` to `__exit__`, which puts the runs in hand back in the queue.

    `serves` maps each agent's name in the fleet, or a batch's id, to the options that launch that agent here.
    """

    def __init__(
        self,
        desk: RunClient,
        serves: Mapping[str, RunOptions],
        slots: int = SLOTS,
        *,
        takes_queued: bool = True,
        report: Callable[[str], None] = print,
        warn: Callable[[str], None] = print,
    ) -> None:
        self._desk, self._serves, self._slots = desk, serves, slots
        self._takes_queued, self._report, self._warn = takes_queued, report, warn
        self._jobs, self._roster, self._process = Jobs(desk.store), Roster(desk.store), this_process()
        self._turns: set[Turn] = set()
        self._changed = threading.Condition()
        self._stirred = threading.Event()
        self._leaving = False

    def __enter__(self) -> Self:
        self._roster.enter(self._process, self._serves)
        queue = [*self._serves, "all" if self._takes_queued else "woken"]
        self._tickets = Tickets(self._desk.store, self._process, queue, self._slots, self._take_turn)
        self._sweeper = threading.Thread(target=self._sweep, name="amph-sweep", daemon=True)
        self._sweeper.start()
        return self

    def __exit__(self, *error: object) -> None:
        with self._changed:
            self._leaving = True
            self._stirred.set()
            for turn in self._turns:
                turn.end()
            self._changed.wait_for(lambda: not self._turns, timeout=30)
        self._sweeper.join(timeout=5)
        self._tickets.close()
        with contextlib.suppress(StoreError):
            self._roster.leave(self._process)

    def drain(self, seconds: float) -> None:
        """Take no more runs, and give the calls in flight this long to finish, so that no outcome is left unknown."""
        with self._changed:
            self._leaving = True
            for turn in self._turns:
                turn.hand_over()
            self._changed.wait_for(lambda: not self._turns, timeout=seconds)

    def is_idle(self) -> bool:
        return not self._turns and not any(self._demand(batch, 1) for batch in self._batches())

    def _batches(self) -> list[str]:
        return [batch for name in self._serves for batch in self._jobs.open_batches(name)]

    def _demand(self, batch: str, most_queued: int) -> list[Demand]:
        demand = self._jobs.demand(batch=batch, most_queued=most_queued)
        return [run for run in demand if run.held or self._takes_queued or not run.queued]

    def _due(self) -> list[str]:
        """The runs that want a process, as far as their batches' limits and budgets allow. Woken ones come first."""
        most, due = max(TICKETS_AHEAD, 2 * self._slots), []
        for batch in self._batches():
            demand = self._demand(batch, most)
            if not (waiting := [run for run in demand if not run.held]):
                continue
            if reason := self._jobs.budget_spent(batch):
                for run in self._demand(batch, MOST_GOALS):
                    if run.queued:
                        self._jobs.mark(run.run, "exhausted", reason, only_from=["queued"])
                waiting = [run for run in waiting if not run.queued]
            limit = self._jobs.batch(batch).concurrency
            due += waiting if limit is None else waiting[: max(0, limit - sum(run.held for run in demand))]
        return [run.run for run in sorted(due, key=lambda run: run.queued)[:most]]

    def _sweep(self) -> None:
        tidied, fault = 0.0, None
        while not self._leaving:
            try:
                if time.monotonic() - tidied > TIDY_SECONDS:
                    self._roster.enter(self._process, self._serves)
                    self._tickets.tidy(self._roster.alive)
                    tidied = time.monotonic()
                self._tickets.issue(self._due())
                fault = None
            except Exception as error:  # whatever the database is going through, the worker outlasts it
                cause = str(error).partition("\n")[0]
                if cause != fault and not self._leaving:
                    self._warn(f"Still trying: {cause}")
                fault = cause
            self._stirred.wait(SWEEP_SECONDS)
            self._stirred.clear()

    def _take_turn(self, run: str) -> None:
        try:
            if (options := self._options_for(run)) and self._run(Turn(self._desk, run, IN_A_WORKER, options)):
                info = self._desk.store.info(run)
                self._report(f"{run}  {info.status}  {info.reason}".partition("\n")[0].rstrip())
                self._stirred.set()
        except UnknownRunError:  # deleted while it was queued
            pass
        except StoreError as error:
            self._warn(f"Run {run} is put back: {error}")

    def _options_for(self, run: str) -> RunOptions | None:
        batch = self._desk.store.info(run).batch
        return (self._serves.get(batch) or self._serves.get(self._jobs.batch(batch).agent)) if batch else None

    def _run(self, turn: Turn) -> bool:
        with self._changed:
            if self._leaving:
                return False
            self._turns.add(turn)
        try:
            return turn.take()
        finally:
            with self._changed:
                self._turns.remove(turn)
                self._changed.notify_all()
