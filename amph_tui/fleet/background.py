"""Sending a run to the background, sending it commands, and waking it."""

from __future__ import annotations

import platform
import time
from typing import TYPE_CHECKING

from amph_tui.config.folders import log_path, run_home
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.fleet.job_spec import JobSpec
from amph_tui.fleet.jobs import Job, Jobs
from amph_tui.fleet.parking import park_for_handover
from amph_tui.fleet.processes import fleet_worker_log_path, start_process
from amph_tui.fleet.roster import Roster
from amph_tui.journal.attached import reachable
from amph_tui.protocol.commands import Command

if TYPE_CHECKING:
    from amph_tui.protocol.events import Event
    from amph_tui.sessions.sessions import Sessions

ANSWER_SECONDS = 5.0


def detach(sessions: Sessions, run: str) -> None:
    """Continue a run in the background. If it is live in this process, the calls in flight finish here first."""
    live = [link for link in sessions.owned if link.run == run and link.live and not link.closing.is_set()]
    for link in live:
        park_for_handover(link)
    for link in [link for link in sessions.owned if link.run == run]:
        link.wait()
    launched = next((link for link in (*live, sessions.latest) if link and link.run == run), None)
    unpaused_at = 0 if live else sessions.store.last_seq(run)
    requires_price = bool(launched and launched.config.requires_price)
    _queue_in_background(sessions, run, unpaused_at, requires_price, reruns_tools=bool(launched))


def _queue_in_background(
    sessions: Sessions,
    run: str,
    unpaused_at: int = 0,
    requires_price: bool | None = None,
    *,
    reruns_tools: bool = False,
) -> None:
    """Whoever detaches a run that they have launched has been told which of a wrapped program's tools run again."""
    info, jobs = sessions.store.info(run), Jobs(sessions.store)
    if info.live or info.status in ("finished", "stopped"):
        return
    earlier = jobs.job_spec(run)
    job_spec = JobSpec.parse(earlier) if earlier else JobSpec.of(sessions, RunOptions())
    job_spec.unpaused_at = max(job_spec.unpaused_at, unpaused_at)
    if requires_price is not None:  # A new run is still new in the background, though that process resumes it.
        job_spec.options.requires_price = requires_price
    if reruns_tools:
        job_spec.reruns_tools_at = sessions.store.last_seq(run)
    jobs.add([Job(run, info.agent, info.goal, job_spec.dump())])
    jobs.mark(run, "queued")
    if info.batch is None or is_served_here(sessions, info.batch):
        start_process(sessions, run, [], ["unattended", "run", run], log_path(run))


def send(sessions: Sessions, run: str, command: Command, seconds: float = ANSWER_SECONDS) -> Event | None:
    """Send a command to any run, waking it if necessary, and return the event that answers it.

    Returns None if no answer comes in time. The command then stays posted.
    """
    store = sessions.store
    info, seen = store.info(run), store.last_seq(run)
    if not reachable(info):
        if info.status in ("finished", "stopped"):
            raise LaunchError(f"Run {run} has ended ({info.status}).")
        if info.imported or not (info.batch or run_home(run).is_dir()):
            raise LaunchError(f"Run {run} did not begin on this machine. Go on with it by: amph-tui resume {run}")
    command_id = store.post(run, command)
    if reachable(info):
        wake(sessions, run)
    else:
        _queue_in_background(sessions, run)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for event in store.events(run, seen):
            seen = event.seq
            if event.id == command_id:
                return event
        if (info := store.info(run)).status == "failed" and not info.live and seen == store.last_seq(run):
            raise LaunchError(f"Run {run} failed. {info.reason}")
        time.sleep(0.05)
    return None


def wake(sessions: Sessions, run: str) -> None:
    """Make sure that a background run that is due has a process. Remote fleet workers find their runs themselves."""
    jobs = Jobs(sessions.store)
    for job in jobs.active(run=run):
        if job.leased:
            return
        if job.batch is None:
            if not (run_home(run).is_dir() or Roster(sessions.store).alive(run)):
                raise LaunchError(
                    f"Run {run} has no process, and began on another machine. "
                    f"Your command is kept until someone there runs: amph-tui resume {run} --detach"
                )
            start_process(sessions, run, [run], ["unattended", "run", run], log_path(run))
        elif not job.queued:
            start_fleet_worker(sessions, job.batch, takes_queued=False)


def start_fleet_worker(sessions: Sessions, batch: str, *, takes_queued: bool) -> None:
    """Start the batch's own fleet worker. It exits when the batch has no more work for it."""
    if is_served_here(sessions, batch):
        unless_served = [] if takes_queued else [batch, Jobs(sessions.store).batch(batch).agent]
        kind = "batch" if takes_queued else "woken"
        start_process(sessions, batch, unless_served, ["unattended", kind, batch], fleet_worker_log_path(batch))


def start_sleeper(sessions: Sessions, run: str) -> None:
    """Start a small process that keeps this one's environment while the run is parked."""
    start_process(sessions, run, [], ["sleeper", run], log_path(run))


def is_served_here(sessions: Sessions, batch: str) -> bool:
    return sessions.store.url is None or Jobs(sessions.store).batch(batch).host == platform.node()
