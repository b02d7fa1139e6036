"""The process that carries on a detached run, or a batch, with no terminal: `run ID`, `batch ID` or `woken ID`."""

from __future__ import annotations

import contextlib
import math
import os
import signal
import sys
import threading
from pathlib import Path

from amph_tui.journal.jobs import Jobs
from amph_tui.journal.leases import this_process
from amph_tui.journal.roster import Roster
from amph_tui.journal.store import StoreError, UnknownRunError
from amph_tui.launch import terminal
from amph_tui.launch.background import batch_log_path
from amph_tui.launch.children import end_children
from amph_tui.launch.desk import Desk
from amph_tui.launch.fleet.batches import own_worker
from amph_tui.launch.fleet.orders import Orders
from amph_tui.launch.fleet.turns import Patience, Turn
from amph_tui.launch.model_choice import secrets
from amph_tui.launch.options import LaunchError

DETACHED_SECONDS = 3600.0
"""Until then the run keeps its process, and so the keys and the environment that it was started with."""


def carry_run(desk: Desk, run: str, leaving: threading.Event) -> None:
    # A console on another machine could not start this process again, so with a shared store it stays.
    seconds = math.inf if desk.store.url else DETACHED_SECONDS
    patience = Patience(waiting=seconds, operated=seconds, timed_question=math.inf)
    turn = Turn(desk, run, patience)

    def end_when_told() -> None:
        leaving.wait()
        turn.end()

    threading.Thread(target=end_when_told, daemon=True).start()
    while not leaving.is_set():
        try:
            if not turn.take():
                Roster(desk.store).leave(this_process())
                if all(demand.held for demand in Jobs(desk.store).demand(run=run)):
                    return
        except UnknownRunError:
            return
        except StoreError as error:
            print(error, file=sys.stderr)
            leaving.wait(5)
        turn = Turn(desk, run, patience)


def carry_batch(desk: Desk, batch: str, takes_queued: bool, leaving: threading.Event) -> None:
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
    store = Desk(Path.home()).store
    jobs = Jobs(store)
    orders = jobs.orders(name) if kind == "run" else next(iter(jobs.orders_in(name).values()), None)
    project = Path(Orders.parse(orders or "").project)
    with contextlib.suppress(OSError):  # if the folder is gone, the run fails with a word on its agent's file
        os.chdir(project)
    desk = Desk(project)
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
