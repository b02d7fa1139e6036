"""Ending the processes that an interrupted run's own code has left behind."""

import contextlib
from collections.abc import Iterator

_spared: set[int] = set()


@contextlib.contextmanager
def spared() -> Iterator[None]:
    """Processes that start inside this block are meant to outlive this one."""
    import psutil

    before = {child.pid for child in psutil.Process().children()}
    try:
        yield
    finally:
        _spared.update({child.pid for child in psutil.Process().children()} - before)


def end_children() -> None:
    import psutil

    family = []
    for child in psutil.Process().children():
        if child.pid not in _spared:
            with contextlib.suppress(psutil.Error):
                family += [child, *child.children(recursive=True)]
    for process in family:
        with contextlib.suppress(psutil.Error):
            process.terminate()
    for process in psutil.wait_procs(family, timeout=0.5)[1]:
        with contextlib.suppress(psutil.Error):
            process.kill()
