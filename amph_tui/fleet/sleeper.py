"""A small process that keeps a parked run's environment, without loading the engine.

The run then continues with the keys that it was started with, whichever console or machine answers it.
"""

from __future__ import annotations

import contextlib
import math
import sys
import time

from amph_tui.config.folders import run_home
from amph_tui.fleet.jobs import Jobs
from amph_tui.fleet.roster import Roster
from amph_tui.journal.leases import this_process
from amph_tui.journal.store import Store, StoreError, UnknownRunError
from amph_tui.sessions.storage import open_user_store

POLL_SECONDS = 1.0


def sleep_until_due(store: Store, run: str) -> bool:
    """Return True when the run is due, or False once it has been resumed elsewhere, stopped or deleted."""
    registered_at = -math.inf
    while run_home(run).is_dir():
        try:
            info = store.info(run)
            if info.live or info.status not in ("parked", "queued"):
                break
            if Jobs(store).wants_process(run):
                return True
            if not 0 <= time.time() - registered_at < store.lease_seconds / 3:
                # While this entry is current, no console starts another process for the run.
                Roster(store).register(this_process(), [run])
                registered_at = time.time()
        except UnknownRunError:
            break
        except StoreError:  # The database server may be back before anyone answers the run.
            pass
        time.sleep(POLL_SECONDS)
    with contextlib.suppress(StoreError):
        Roster(store).unregister(this_process())
    return False


def main(run: str) -> None:
    with open_user_store() as store:
        is_due = sleep_until_due(store, run)
    if is_due:
        from amph_tui.fleet import unattended

        unattended.main("run", run)


if __name__ == "__main__":
    main(sys.argv[1])
