"""A fleet worker, which executes the queued runs of some agents or of one batch."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Self

from amph_tui.config.options import RunOptions
from amph_tui.fleet.execution import JobExecution
from amph_tui.fleet.goals import MAX_GOALS
from amph_tui.fleet.jobs import ActiveJob, Jobs
from amph_tui.fleet.parking import FLEET_WORKER_DELAYS
from amph_tui.fleet.queue import RunQueue, queue_name
from amph_tui.fleet.roster import Roster
from amph_tui.fleet.thread_queue import ThreadQueue
from amph_tui.journal.leases import this_process
from amph_tui.journal.store import StoreError, UnknownRunError

if TYPE_CHECKING:
    from amph_tui.sessions.sessions import Sessions

SLOTS = 4
SWEEP_SECONDS = 0.4
CLEANUP_SECONDS = 2.0
MAX_ENQUEUED = 64
"""Enough to keep every fleet worker busy between sweeps, and few enough that a woken run does not wait long."""


class FleetWorker:
    """Works from `__enter__` until `__exit__`, which puts its current runs back in the queue.

    `serves` maps each agent's name in the fleet, or a batch's id, to the options that launch that agent here.
    """

    def __init__(
        self,
        sessions: Sessions,
        serves: Mapping[str, RunOptions],
        slots: int = SLOTS,
        *,
        takes_queued: bool = True,
        shares_queue: bool = True,
        report: Callable[[str], None] = print,
        warn: Callable[[str], None] = print,
    ) -> None:
        self._sessions, self._serves, self._slots = sessions, serves, slots
        self._takes_queued, self._report, self._warn = takes_queued, report, warn
        self._shares_queue = shares_queue
        self._jobs, self._roster, self._process = Jobs(sessions.store), Roster(sessions.store), this_process()
        self._executions: set[JobExecution] = set()
        self._changed = threading.Condition()
        self._wake_up = threading.Event()
        self._stopping = False

    def __enter__(self) -> Self:
        self._roster.register(self._process, self._serves)
        name = queue_name(self._serves, self._slots, takes_queued=self._takes_queued)
        self._queue = (
            RunQueue(self._sessions.store, self._process, name, self._slots, self._execute_job)
            if self._shares_queue
            else ThreadQueue(self._slots, self._execute_job)
        )
        self._sweeper = threading.Thread(target=self._sweep, name="amph-sweep", daemon=True)
        self._sweeper.start()
        return self

    def __exit__(self, *error: object) -> None:
        with self._changed:
            self._stopping = True
            self._wake_up.set()
            for execution in self._executions:
                execution.interrupt()
            self._changed.wait_for(lambda: not self._executions, timeout=30)
        self._sweeper.join(timeout=5)
        self._queue.close()
        with contextlib.suppress(StoreError):
            self._roster.unregister(self._process)

    def drain(self, seconds: float) -> None:
        """Take no more runs, and give the calls in flight this long to finish, so that no outcome is left unknown."""
        with self._changed:
            self._stopping = True
            for execution in self._executions:
                execution.hand_over()
            self._changed.wait_for(lambda: not self._executions, timeout=seconds)

    def is_idle(self) -> bool:
        return not self._executions and not any(self._active_jobs(batch, 1) for batch in self._batches())

    def _batches(self) -> list[str]:
        return [batch for name in self._serves for batch in self._jobs.open_batches(name)]

    def _active_jobs(self, batch: str, max_queued: int) -> list[ActiveJob]:
        active = self._jobs.active(batch=batch, max_queued=max_queued)
        return [job for job in active if job.leased or self._takes_queued or not job.queued]

    def _due(self) -> list[str]:
        """List the runs that need a process, within their batches' limits and budgets. Woken runs come first."""
        max_due, due = max(MAX_ENQUEUED, 2 * self._slots), []
        for batch in self._batches():
            active = self._active_jobs(batch, max_due)
            if not (waiting := [job for job in active if not job.leased]):
                continue
            if reason := self._jobs.budget_spent(batch):
                for job in self._active_jobs(batch, MAX_GOALS):
                    if job.queued:
                        self._jobs.mark(job.run, "exhausted", reason, only_from=["queued"])
                waiting = [job for job in waiting if not job.queued]
            limit = self._jobs.batch(batch).concurrency
            due += waiting if limit is None else waiting[: max(0, limit - sum(job.leased for job in active))]
        return [job.run for job in sorted(due, key=lambda job: job.queued)[:max_due]]

    def _sweep(self) -> None:
        cleaned_at, last_error = 0.0, None
        while not self._stopping:
            try:
                if time.monotonic() - cleaned_at > CLEANUP_SECONDS:
                    self._roster.register(self._process, self._serves)
                    self._queue.clean_up(self._roster.alive)
                    cleaned_at = time.monotonic()
                self._queue.enqueue(self._due())
                last_error = None
            except Exception as error:  # A fleet worker must survive any failure of the database.
                cause = str(error).partition("\n")[0]
                if cause != last_error and not self._stopping:
                    self._warn(f"Still trying: {cause}")
                last_error = cause
            self._wake_up.wait(SWEEP_SECONDS)
            self._wake_up.clear()

    def _execute_job(self, run: str) -> None:
        try:
            options = self._options_for(run)
            if options and self._run(JobExecution(self._sessions, run, FLEET_WORKER_DELAYS, options)):
                info = self._sessions.store.info(run)
                self._report(f"{run}  {info.status}  {info.reason}".partition("\n")[0].rstrip())
                self._wake_up.set()
        except UnknownRunError:  # The run was deleted while it was queued.
            pass
        except StoreError as error:
            self._warn(f"Run {run} is put back: {error}")

    def _options_for(self, run: str) -> RunOptions | None:
        batch = self._sessions.store.info(run).batch
        return (self._serves.get(batch) or self._serves.get(self._jobs.batch(batch).agent)) if batch else None

    def _run(self, execution: JobExecution) -> bool:
        with self._changed:
            if self._stopping:
                return False
            self._executions.add(execution)
        try:
            return execution.run()
        finally:
            with self._changed:
                self._executions.remove(execution)
                self._changed.notify_all()
