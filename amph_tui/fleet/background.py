"""Runs that outlive the terminal: sending one to the background, and reaching it there."""

from __future__ import annotations

import contextlib
import os
import platform
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amph_tui.config.folders import data_folder, log_path, run_home
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.fleet.execution import park_for_handover
from amph_tui.fleet.job_spec import JobSpec
from amph_tui.fleet.jobs import Job, Jobs
from amph_tui.fleet.roster import Roster
from amph_tui.journal.attached import reachable
from amph_tui.journal.leases import name_process
from amph_tui.protocol.commands import Command
from amph_tui.sessions.children import exempt_from_cleanup

if TYPE_CHECKING:
    from amph_tui.client import RunClient
    from amph_tui.protocol.events import Event

ANSWER_SECONDS = 5.0
_waking = threading.Lock()


def detach(sessions: RunClient, run: str) -> None:
    """Carry on with a run in the background. If it is live in this process, the calls in flight finish here first."""
    live = [link for link in sessions.owned if link.run == run and link.live and not link.closing.is_set()]
    for link in live:
        park_for_handover(link)
    for link in [link for link in sessions.owned if link.run == run]:
        link.wait()
    _queue_in_background(sessions, run, unpaused_at=0 if live else sessions.store.last_seq(run))


def _queue_in_background(sessions: RunClient, run: str, unpaused_at: int = 0) -> None:
    info, jobs = sessions.store.info(run), Jobs(sessions.store)
    if info.live or info.status in ("finished", "stopped"):
        return
    earlier = jobs.job_spec(run)
    job_spec = JobSpec.parse(earlier) if earlier else JobSpec.of(sessions, RunOptions())
    job_spec.unpaused_at = max(job_spec.unpaused_at, unpaused_at)
    jobs.add([Job(run, info.agent, info.goal, job_spec.dump())])
    jobs.mark(run, "queued")
    if info.batch is None or is_served_here(sessions, info.batch):
        _start_once(sessions, run, [], ["unattended", "run", run], log_path(run))


def send(sessions: RunClient, run: str, command: Command, seconds: float = ANSWER_SECONDS) -> Event | None:
    """Send a command to any run, and wake it if need be. None if the answer has not come yet: the command stands."""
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


def wake(sessions: RunClient, run: str) -> None:
    """See that some process will take up a background run that is due. Workers elsewhere find theirs by themselves."""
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
            _start_once(sessions, run, [run], ["unattended", "run", run], log_path(run))
        elif not job.queued:
            start_fleet_worker(sessions, job.batch, takes_queued=False)


def start_fleet_worker(sessions: RunClient, batch: str, *, takes_queued: bool) -> None:
    """A worker for a batch that brings its own. It leaves when the batch has nothing more for it."""
    if is_served_here(sessions, batch):
        unless_served = [] if takes_queued else [batch, Jobs(sessions.store).batch(batch).agent]
        kind = "batch" if takes_queued else "woken"
        _start_once(sessions, batch, unless_served, ["unattended", kind, batch], fleet_worker_log_path(batch))


def start_sleeper(sessions: RunClient, run: str) -> None:
    """A small process that keeps this one's environment for a parked run."""
    _start_once(sessions, run, [], ["sleeper", run], log_path(run))


def fleet_worker_log_path(name: str) -> Path:
    """A worker has several runs at once, so what they print goes to a log of its own."""
    folder = data_folder() / "workers"
    with contextlib.suppress(OSError):  # the store, in the same folder, says what is wrong
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder / f"{name}.txt"


def is_served_here(sessions: RunClient, batch: str) -> bool:
    return sessions.store.url is None or Jobs(sessions.store).batch(batch).host == platform.node()


def _start_once(sessions: RunClient, serves: str, unless_served: list[str], arguments: list[str], log: Path) -> None:
    """Unless a process that serves one of `rivals` is there. Each looks for work once more after leaving the roster."""
    roster = Roster(sessions.store)
    with _waking:
        if unless_served and roster.alive(*unless_served):
            return
        roster.register(name_process(_spawn(log, *arguments)), [serves])


def _spawn(log: Path, module: str, *arguments: str) -> int:
    detach_options: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        detach_options = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    home = {"AMPH_HOME": str(data_folder())} if os.environ.get("AMPH_HOME", "").strip() else {}
    try:
        log.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        log.parent.mkdir(mode=0o700, exist_ok=True)
        with open(log, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as output, exempt_from_cleanup():
            process = subprocess.Popen(
                # -P keeps the current folder off the import path, where a cloned project could stand in for us.
                [sys.executable, "-P", "-m", f"amph_tui.fleet.{module}", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | home,
                **detach_options,
            )
    except OSError as error:
        raise LaunchError(f"No background process could be started: {error}") from error
    threading.Thread(target=process.wait, name="amph-reaper", daemon=True).start()
    return process.pid
