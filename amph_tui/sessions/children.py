"""Ending the processes that an interrupted run's own code has left behind."""

import contextlib
from collections.abc import Iterator

_exempt: set[int] = set()


@contextlib.contextmanager
def exempt_from_cleanup() -> Iterator[None]:
    """`end_children` leaves alone the processes that start inside this block."""
    import psutil

    before = {child.pid for child in psutil.Process().children()}
    try:
        yield
    finally:
        _exempt.update({child.pid for child in psutil.Process().children()} - before)


def end_children() -> None:
    import psutil

    descendants = []
    for child in psutil.Process().children():
        if child.pid not in _exempt:
            with contextlib.suppress(psutil.Error):
                descendants += [child, *child.children(recursive=True)]
    for process in descendants:
        with contextlib.suppress(psutil.Error):
            process.terminate()
    for process in psutil.wait_procs(descendants, timeout=0.5)[1]:
        with contextlib.suppress(psutil.Error):
            process.kill()
