"""Who has a run, and whether they still do."""

from __future__ import annotations

import functools
import getpass
import os
import platform
import sys

LEASE_SECONDS = 30.0

LEASE_IS_CURRENT = "(expires IS NOT NULL AND (expires > {now} OR {now} < {up_since} + 10))"
"""Nobody could renew while the server was down, so no lease lapses in its first seconds."""


@functools.cache
def whoami() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = "unknown"
    return f"{user}@{platform.node()}".encode(errors="replace").decode()


def this_owner() -> str:
    return f"{whoami()} (process {os.getpid()})"


def this_process() -> str:
    return name_process(os.getpid())


def name_process(pid: int) -> str:
    """For good: an id alone is given out again."""
    return f"{pid} {_birth(pid)} {_process_table()}"


def is_held(current: object, process: str | None) -> bool:
    """Whether a lease stands, given its `LEASE_IS_CURRENT` and the process that took it."""
    if not current or process is None:
        return False
    pid, birth, table = process.split(" ", 2)
    if table != _process_table():
        return True
    found = _birth(int(pid))
    return found is not None and (found == birth or "hidden" in (found, birth))


@functools.cache
def _process_table() -> str:
    """Equal for processes that can see each other. Containers may share a host name and still not."""
    try:
        with open("/proc/sys/kernel/random/boot_id", encoding="ascii") as boot:
            return f"{platform.node()} {boot.read().strip()} {os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return platform.node()


def _birth(pid: int) -> str | None:
    """When a process started; None if it is dead, and "hidden" if we may not look."""
    if sys.platform == "linux":  # in ticks since boot, which setting the clock does not move
        try:
            with open(f"/proc/{pid}/stat", "rb") as stat:
                fields = stat.read().rpartition(b")")[2].split()
            return None if fields[0] in (b"Z", b"X") else fields[19].decode()
        except (OSError, IndexError):
            return "hidden" if _exists(pid) else None
    import psutil

    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else f"{process.create_time():.1f}"
    except psutil.NoSuchProcess:
        return None
    except psutil.AccessDenied:
        return "hidden"


def _exists(pid: int) -> bool:
    import psutil

    return psutil.pid_exists(pid)
