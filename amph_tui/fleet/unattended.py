"""The background process for a detached run or a batch. Its arguments are `run ID`, `batch ID` or `woken ID`."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
from pathlib import Path

from amph_tui.config.folders import run_home
from amph_tui.config.model_choice import secrets
from amph_tui.config.options import LaunchError
from amph_tui.fleet.background import start_sleeper
from amph_tui.fleet.batches import fleet_worker_for
from amph_tui.fleet.execution import JobExecution
from amph_tui.fleet.job_spec import JobSpec
from amph_tui.fleet.jobs import Jobs
from amph_tui.fleet.parking import DETACHED_DELAYS, ParkingDelays
from amph_tui.fleet.processes import fleet_worker_log_path
from amph_tui.fleet.roster import Roster
from amph_tui.journal.leases import this_process
from amph_tui.journal.store import StoreError, UnknownRunError
from amph_tui.models.typed_keys import take_from_parent
from amph_tui.sessions import terminal
from amph_tui.sessions.children import end_children
from amph_tui.sessions.sessions import Sessions


def run_detached(
    sessions: Sessions, run: str, stopping: threading.Event, delays: ParkingDelays = DETACHED_DELAYS
) -> None:
    execution = JobExecution(sessions, run, delays)

    def interrupt_on_stop() -> None:
        stopping.wait()
        execution.interrupt()

    threading.Thread(target=interrupt_on_stop, daemon=True).start()
    while not stopping.is_set():
        try:
            if not execution.run():
                if _may_exit(sessions, run):
                    return
                stopping.wait(1)  # The run's batch has no free slot.
        except UnknownRunError:
            return
        except StoreError as error:
            print(error, file=sys.stderr)
            if not run_home(run).is_dir():
                return
            stopping.wait(5)
        execution = JobExecution(sessions, run, delays)


def _may_exit(sessions: Sessions, run: str) -> bool:
    """Leave the roster, and return whether this process may exit.

    The sender of the next command normally starts a new process. If the sender could lack this process's keys or be on
    another machine, a sleeper is started first.
    """
    info = sessions.store.info(run)
    needs_sleeper = info.status == "parked" and not (info.batch or info.live) and bool(sessions.store.url or secrets())
    if needs_sleeper:
        start_sleeper(sessions, run)
    Roster(sessions.store).unregister(this_process())
    return needs_sleeper or all(job.leased for job in Jobs(sessions.store).active(run=run))


def run_batch(sessions: Sessions, batch: str, takes_queued: bool, stopping: threading.Event) -> None:
    terminal.use_shared_log(fleet_worker_log_path(batch), secrets())
    with fleet_worker_for(sessions, batch, takes_queued=takes_queued) as worker:
        while not stopping.wait(0.5):
            with contextlib.suppress(StoreError):
                if worker.is_idle():
                    return


def main(kind: str, name: str) -> None:
    take_from_parent()
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    store = Sessions(Path.home()).store
    jobs = Jobs(store)
    job_spec = jobs.job_spec(name) if kind == "run" else next(iter(jobs.job_specs_in(name).values()), None)
    project = Path(JobSpec.parse(job_spec or "").project)
    with contextlib.suppress(OSError):  # If the folder is gone, the run fails with a message about its agent file.
        os.chdir(project)
    sessions = Sessions(project)
    try:
        with terminal.redirected():
            if kind == "run":
                run_detached(sessions, name, stopping)
            else:
                run_batch(sessions, name, kind == "batch", stopping)
    finally:
        if stopping.is_set():
            end_children()
        store.close()
        sessions.store.close()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (LaunchError, StoreError) as error:
        sys.exit(str(error))
