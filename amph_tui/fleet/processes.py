"""Starting a background process that outlives this one."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amph_tui.config.folders import data_folder
from amph_tui.config.options import LaunchError
from amph_tui.fleet.roster import Roster
from amph_tui.journal.leases import name_process
from amph_tui.models.typed_keys import variables_for_child
from amph_tui.sessions.children import exempt_from_cleanup

if TYPE_CHECKING:
    from amph_tui.sessions.sessions import Sessions

_start_lock = threading.Lock()


def fleet_worker_log_path(name: str) -> Path:
    """A fleet worker has several runs at once, so what they print goes to one log for the whole process."""
    folder = data_folder() / "workers"
    with contextlib.suppress(OSError):  # The store is in the same folder, and reports the error.
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder / f"{name}.txt"


def start_process(sessions: Sessions, serves: str, unless_served: list[str], arguments: list[str], log: Path) -> None:
    """Start a process and put it on the roster, unless a live one already serves one of `unless_served`.

    No work is missed, because every process checks for work once more after it leaves the roster.
    """
    roster = Roster(sessions.store)
    with _start_lock:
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
                # -P keeps the current folder off the import path, so a cloned project cannot shadow amph_tui.
                [sys.executable, "-P", "-m", f"amph_tui.fleet.{module}", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | home | variables_for_child(),
                **detach_options,
            )
    except OSError as error:
        raise LaunchError(f"No background process could be started: {error}") from error
    threading.Thread(target=process.wait, name="amph-reaper", daemon=True).start()
    return process.pid
