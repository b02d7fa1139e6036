"""Running a batch or an eval from the terminal, until nothing more can happen."""

from __future__ import annotations

import contextlib
import functools
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from amph_tui.cli import consent
from amph_tui.cli.batch_flags import limits_of
from amph_tui.cli.batch_report import BatchProgress, after_a_change, next_steps
from amph_tui.cli.printing import print_notice, print_output
from amph_tui.cli.signals import Interrupted, end_children, interrupting
from amph_tui.config.options import LaunchError
from amph_tui.fleet import background, batches
from amph_tui.fleet.jobs import Batch, Jobs
from amph_tui.fleet.processes import fleet_worker_log_path
from amph_tui.fleet.roster import Roster
from amph_tui.formats.display import counted
from amph_tui.journal.listing import RunInfo
from amph_tui.journal.store import Store, StoreError
from amph_tui.sessions import terminal
from amph_tui.sessions.storage import translate_store_errors

if TYPE_CHECKING:
    from amph_tui.client import RunClient

POLL_SECONDS = 0.3


class Follower:
    def __init__(self, client: RunClient, flags: dict[str, Any], streams: terminal.Terminal) -> None:
        self.client, self.streams, self._flags = client, streams, flags
        self.runs_here = client.store.url is None if flags.get("worker") is None else flags["worker"]
        """Whether this process executes the runs."""
        self.interrupted = False
        self.deleted = 0
        """How many runs were deleted while it followed them."""
        # A file is read again after a consent, so each warning and question is kept from repeating.
        self._warned: set[str] = set()
        self._confirm_guess_once = functools.cache(self._confirm_guess)

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            print_notice(text, self.streams.errors)

    def submit(self, submit: Callable[..., Batch], *arguments: Any) -> Batch:
        """Queue a new one from a file, asking for any consent that it needs."""
        reading = {"encoding": self._flags["encoding"], "warn": self.warn, "confirm_guess": self._confirm_guess_once}
        return consent.with_consent(
            lambda: submit(self.client, *arguments, own_fleet_worker=self.runs_here, **reading), self.streams
        )

    def stored(self, action: str, kind: str) -> Batch:
        """Look one up, and carry out --show, --resume or --stop."""
        client, flags = self.client, self._flags
        batch = Jobs(client.store).batch(flags[action], kind)
        self.runs_here = action == "resume" and background.is_served_here(client, batch.id)
        if action == "stop":
            batches.stop(client, batch)
        if action == "resume":
            return batches.resume(client, batch, limits_of(flags), accept_changes=flags["accept_changes"])
        return batch

    def detach(self, batch: Batch) -> None:
        if self.runs_here:
            background.start_fleet_worker(self.client, batch.id, takes_queued=True)
        print_output(f'{{"{batch.kind}": "{batch.id}"}}' if self._flags["as_json"] else batch.id, self.streams.output)
        print_notice(f"Follow it with: amph-tui {batch.kind} --show {batch.id}", self.streams.errors)

    def follow(self, batch: Batch) -> list[RunInfo]:
        """Show the progress. Returns the runs in the order in which they were queued."""
        store, progress = self.client.store, BatchProgress(batch, self.streams.errors, self._warned)
        terminal.use_shared_log(fleet_worker_log_path(batch.id))
        expected = len(store.runs(batch=batch.id))
        try:
            with contextlib.ExitStack() as stack:
                if self.runs_here:
                    stack.enter_context(batches.fleet_worker_for(self.client, batch.id, warn=progress.print_once))
                _follow(store, batch, self._flags["wait"], progress)
        except Interrupted:
            self.interrupted = True
            end_children()
        progress.close()
        runs = store.runs(batch=batch.id)[::-1]
        self.deleted = expected - len(runs)
        return runs

    def advise(self, batch: Batch, runs: list[RunInfo]) -> None:
        store = self.client.store
        in_inbox, budget_spent = {item.run.id for item in store.inbox()}, bool(Jobs(store).budget_spent(batch.id))
        lines = [next_steps(batch, runs, in_inbox, budget_spent=budget_spent), after_a_change(batch, runs, store)]
        if self.deleted:
            gone = counted(self.deleted, "run")
            lines.append(f"{gone} of the {batch.kind} had been deleted before the results were printed.")
        print_notice("\n".join(filter(None, lines)), self.streams.errors)

    def _confirm_guess(self) -> None:
        """Garbled goals cost as much to run as good ones. With no terminal to ask on, the warning has to do."""
        asks = consent.can_ask(self.streams) and not self._flags["yes"]
        if asks and not consent.confirm("Queue the goals as they were read?", self.streams):
            raise LaunchError("Nothing was queued.")


@contextlib.contextmanager
def follower_for(client: RunClient, flags: dict[str, Any]) -> Iterator[Follower]:
    with translate_store_errors(), interrupting(client), terminal.redirected() as streams:
        terminal.use_shared_log(fleet_worker_log_path("loading"))
        yield Follower(client, flags, streams)


def _follow(store: Store, queued: Batch, wait: bool, progress: BatchProgress) -> None:
    was_idle = False
    while True:
        began, is_idle = time.thread_time(), False
        try:
            active, runs = Jobs(store).active(batch=queued.id, max_queued=1), store.runs(batch=queued.id)
            progress.show(runs)
            statuses = {run.status for run in runs}
            is_idle = not active and not (wait and "parked" in statuses)
            if active and not any(job.leased for job in active) and not Roster(store).alive(queued.id, queued.agent):
                is_idle = store.url is None and queued.host is not None  # The batch's own fleet worker has exited.
                if not is_idle:
                    progress.print_once(f"No worker has {queued.agent} yet. Start one with: amph-tui worker AGENT")
            # The batch must be idle twice in a row, because a run that is being requeued looks ended for a moment.
            if statuses <= {"finished"} or (is_idle and was_idle):
                return
        except StoreError as error:
            progress.print_once(f"{error} Still trying.")
        was_idle = is_idle
        # Listing a long batch is slow, so it is polled less often.
        time.sleep(max(POLL_SECONDS, 10 * (time.thread_time() - began)))
