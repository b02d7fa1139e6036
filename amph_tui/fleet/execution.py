"""Executing a background run in this process, until it ends or has waited long enough to park."""

from __future__ import annotations

import contextlib
import math
import threading
import traceback
from typing import TYPE_CHECKING

from amph_tui.config.model_choice import secrets
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.fleet.job_spec import JobSpec, merge_options
from amph_tui.fleet.jobs import Jobs
from amph_tui.fleet.parking import ParkingDelays, park_for_handover, was_paused
from amph_tui.formats.redaction import mask
from amph_tui.journal.store import RunBusyError, StoreError
from amph_tui.protocol import events as ev
from amph_tui.state.reruns import what_runs_again
from amph_tui.state.run_state import RunState

if TYPE_CHECKING:
    from amph_tui.sessions.local_run import LocalRun
    from amph_tui.sessions.sessions import Sessions

MAX_STARTS_WITHOUT_PROGRESS = 5
"""This stops a run that crashes its process from being retried for ever."""


class JobExecution:
    def __init__(
        self, sessions: Sessions, run: str, delays: ParkingDelays, worker_options: RunOptions | None = None
    ) -> None:
        """If `worker_options` are given, the fleet worker's agent file is loaded instead of the one in the job spec."""
        self._sessions, self._run, self._delays, self._worker_options = sessions, run, delays, worker_options
        self._jobs = Jobs(sessions.store)
        self._state = RunState()
        self._was_commanded = self._answered = self._interrupted = self._journal_failed = self._handing_over = False
        self._link: LocalRun | None = None
        self._parking: threading.Timer | None = None
        self._batch: str | None = None
        self._past_seq = 0

    def run(self) -> bool:
        """Return False if the run turns out not to be due. A run that cannot be launched is marked as failed."""
        try:
            return self._run_once()
        except StoreError:
            raise
        except Exception as error:  # If the run stayed queued, it would hit the same error for ever.
            traceback.print_exc()
            return self._fail(f"It could not be run. {type(error).__name__}: {error}")

    def _run_once(self) -> bool:
        jobs, run = self._jobs, self._run
        if not any(not job.leased for job in jobs.active(run=run)):
            return False
        self._batch = self._sessions.store.info(run).batch
        if (spent := self._budget_spent()) and jobs.mark(run, "exhausted", spent, only_from=["queued"]):
            return True
        try:
            self._link = link = self._launch()
        except LaunchError as error:
            if isinstance(error.__cause__, RunBusyError):
                return False
            if isinstance(error.__cause__, StoreError):
                raise error.__cause__ from None
            return self._fail(f"It could not be launched. {error.message}\n{error.detail}".strip())
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(link.wait)
            cleanup.callback(link.close)
            # Check again with the lease held, since another process may just have executed the run or filled the batch.
            if self._interrupted or self._handing_over or not jobs.wants_process(run) or self._batch_is_overfull():
                return False
            if jobs.count_start(run) > MAX_STARTS_WITHOUT_PROGRESS:
                cleanup.close()
                return self._fail(
                    f"It was taken up {MAX_STARTS_WITHOUT_PROGRESS} times with no step gained. "
                    "Its process may be dying."
                )
            link.follow(self._on_events)
            was_interrupted = link.closing.is_set()
        if self._parking:
            self._parking.cancel()
        # The count is kept while a command goes unanswered, because that command would otherwise wake the run for ever.
        if self._state.finished and (self._answered or not jobs.wants_process(run)):
            jobs.reset_starts(run)
        if self._worker_options and was_interrupted:
            jobs.mark(run, "queued", only_from=["interrupted"])
        # The run parked because of the store or a handover, so it needs no person.
        if self._journal_failed or self._handing_over:
            jobs.mark(run, "queued", only_from=["parked"])
        return True

    def hand_over(self) -> None:
        """Let the calls in flight finish, then put the run back in the queue. Any thread may call this."""
        self._handing_over = True
        if self._link:
            park_for_handover(self._link)

    def interrupt(self) -> None:
        """Interrupt the run. A run in a batch goes back to the queue. Any thread may call this."""
        self._interrupted = True
        if self._link:
            self._link.close()

    def _launch(self) -> LocalRun:
        sessions, run = self._sessions, self._run
        job_spec = JobSpec.parse(self._jobs.job_spec(run) or "")
        options = job_spec.options
        sessions.agreed_downloads.update(job_spec.downloads)
        if worker_options := self._worker_options:
            options = merge_options(options, worker_options)
        options.requires_price = bool(options.requires_price)  # A batch's runs only warn.
        past, fork = sessions.store.events(run), (options.trial or {}).get("fork")
        if not past and fork:
            link = sessions.fork(
                fork["parent"], fork["at"], options, new_run=run, shared_budget_spent=self._budget_spent
            )
            self._past_seq = link.past_event_count + 1
            return link
        if not past:
            return sessions.start(options, run=run, shared_budget_spent=self._budget_spent)
        self._past_seq = past[-1].seq
        if fork and isinstance(past[-1], ev.RunForked):  # It was made, but has not recorded its own options yet.
            return sessions.resume(run, options, shared_budget_spent=self._budget_spent)
        controls = next((e.controls for e in reversed(past) if isinstance(e, ev.ControlsChanged)), None)
        resume_options = RunOptions(
            agent=options.agent if worker_options else None,
            base_url=options.base_url,
            mcp=worker_options.mcp if worker_options else (),
            workspace=worker_options.workspace if worker_options else None,
            paused=was_paused(past[job_spec.unpaused_at :]),
            accept_changes=job_spec.accepts_changes_at == self._past_seq,
            rerun_tools=job_spec.reruns_tools_at == self._past_seq,
            yes=bool(controls and controls.yes),
            pause_on_budget=False,
            requires_price=options.requires_price,
        )
        link = sessions.resume(run, resume_options, shared_budget_spent=self._budget_spent)
        # If another process has worked on the run since `past` was read, these options may be out of date.
        if sessions.store.last_seq(run) != self._past_seq:
            link.close()
            return self._launch()
        return link

    def _fail(self, reason: str) -> bool:
        self._jobs.reset_starts(self._run)
        return self._jobs.mark(self._run, "failed", mask(reason, secrets()))

    def _batch_is_overfull(self) -> bool:
        if self._batch is None:
            return False
        limit = self._jobs.batch(self._batch).concurrency
        return limit is not None and self._jobs.count_leased(self._batch) > limit

    def _budget_spent(self) -> str | None:
        try:
            return self._batch and self._jobs.budget_spent(self._batch)
        except StoreError:  # The run cannot record anything either, so it will not get as far as a model call.
            return None

    def _on_events(self, events: list[ev.Event]) -> None:
        assert self._link is not None
        for event in events:
            self._state.apply(event)
            self._journal_failed |= isinstance(event, ev.Paused) and event.cause == "journal"
            if event.id is not None and event.seq > self._past_seq:
                self._answered = True
                self._was_commanded = not isinstance(event, ev.ApprovalResolved | ev.HumanAnswered | ev.Resumed)
        if self._parking:
            self._parking.cancel()
        waits = self._state.seq > self._past_seq and self._state.status in ("waiting", "paused")
        if waits and (wait := self._seconds_until_parking()) < math.inf:
            self._parking = threading.Timer(wait, self._link.hang_up)
            self._parking.daemon = True
            self._parking.start()

    def _seconds_until_parking(self) -> float:
        delays, state = self._delays, self._state
        if self._journal_failed:
            return 0
        # Parking ends a wrapped program. In a batch that frees its slot, unless its tools would then run again.
        if state.is_wrapped and (self._batch is None or what_runs_again(state)):
            return math.inf
        timeouts = [asked.timeout for asked in state.questions.values() if asked.timeout is not None]
        waits = [timeout + 1 for timeout in timeouts if timeout <= delays.max_question_timeout]
        # The minimum is not zero, because a woken run announces its held call before it reads the verdict that woke it.
        return max(0.1, delays.waiting, delays.after_command * self._was_commanded, *waits)
