"""Which process holds a run's lease, and whether the lease is still valid."""

from __future__ import annotations

import functools
import getpass
import os
import platform
import sys

LEASE_SECONDS = 30.0

LEASE_IS_CURRENT = "(expires IS NOT NULL AND (expires > {now} OR {now} < {up_since} + 10))"
"""No lease expires in a server's first 10 seconds, because none could be renewed while it was down."""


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
    """Identify a process permanently. Process ids are reused, so the start time and the machine are included."""
    return f"{pid} {_start_time(pid)} {_process_table()}"


def is_held(current: object, process: str | None) -> bool:
    """Whether a lease is valid, given its `LEASE_IS_CURRENT` and the process that took it."""
    if not current or process is None:
        return False
    pid, started, table = process.split(" ", 2)
    if table != _process_table():
        return True
    found = _start_time(int(pid))
    return found is not None and (found == started or "hidden" in (found, started))


@functools.cache
def _process_table() -> str:
    """A value shared by processes that can see each other. Containers can share a host name but not process ids."""
    try:
        with open("/proc/sys/kernel/random/boot_id", encoding="ascii") as boot:
            return f"{platform.node()} {boot.read().strip()} {os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return platform.node()


def _start_time(pid: int) -> str | None:
    """When a process started; None if it is dead, and "hidden" if access is denied."""
    if sys.platform == "linux":  # in ticks since boot, so changing the clock has no effect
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
