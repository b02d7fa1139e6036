"""The process that carries on a detached run, or a batch, with no terminal: `run ID`, `batch ID` or `woken ID`."""

from __future__ import annotations

import contextlib
import math
import os
import signal
import sys
import threading
from pathlib import Path

from amph_tui.client import RunClient
from amph_tui.config.folders import run_home
from amph_tui.config.model_choice import secrets
from amph_tui.config.options import LaunchError
from amph_tui.fleet.background import batch_log_path, start_sleeper
from amph_tui.fleet.batches import own_worker
from amph_tui.fleet.job_spec import JobSpec
from amph_tui.fleet.jobs import Jobs
from amph_tui.fleet.roster import Roster
from amph_tui.fleet.turns import Patience, Turn
from amph_tui.journal.leases import this_process
from amph_tui.journal.store import StoreError, UnknownRunError
from amph_tui.sessions import terminal
from amph_tui.sessions.children import end_children

DETACHED = Patience(waiting=600, operated=600, timed_question=math.inf)
"""Long enough for someone who is about to attach. Waking replays the run, against its agent's file as it is by then."""


def carry_run(desk: RunClient, run: str, leaving: threading.Event, patience: Patience = DETACHED) -> None:
    turn = Turn(desk, run, patience)

    def end_when_told() -> None:
        leaving.wait()
        turn.end()

    threading.Thread(target=end_when_told, daemon=True).start()
    while not leaving.is_set():
        try:
            if not turn.take():
                if _may_leave(desk, run):
                    return
                leaving.wait(1)  # its batch has no slot free
        except UnknownRunError:
            return
        except StoreError as error:
            print(error, file=sys.stderr)
            if not run_home(run).is_dir():
                return
            leaving.wait(5)
        turn = Turn(desk, run, patience)


def _may_leave(desk: RunClient, run: str) -> bool:
    """Whoever sends the next command starts a process, unless they could lack this one's keys, or its machine."""
    info = desk.store.info(run)
    needs_sleeper = info.status == "parked" and not (info.batch or info.live) and bool(desk.store.url or secrets())
    if needs_sleeper:
        start_sleeper(desk, run)
    Roster(desk.store).leave(this_process())
    return needs_sleeper or all(demand.held for demand in Jobs(desk.store).demand(run=run))


def carry_batch(desk: RunClient, batch: str, takes_queued: bool, leaving: threading.Event) -> None:
    terminal.pin_log(batch_log_path(batch), secrets())
    with own_worker(desk, batch, takes_queued=takes_queued) as worker:
        while not leaving.wait(0.5):
            with contextlib.suppress(StoreError):
                if worker.is_idle():
                    return


def main(kind: str, name: str) -> None:
    leaving = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: leaving.set())
    store = RunClient(Path.home()).store
    jobs = Jobs(store)
    orders = jobs.orders(name) if kind == "run" else next(iter(jobs.orders_in(name).values()), None)
    project = Path(JobSpec.parse(orders or "").project)
    with contextlib.suppress(OSError):  # if the folder is gone, the run fails with a word on its agent's file
        os.chdir(project)
    desk = RunClient(project)
    try:
        with terminal.taken():
            if kind == "run":
                carry_run(desk, name, leaving)
            else:
                carry_batch(desk, name, kind == "batch", leaving)
    finally:
        if leaving.is_set():
            end_children()
        store.close()
        desk.store.close()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (LaunchError, StoreError) as fault:
        sys.exit(str(fault))
