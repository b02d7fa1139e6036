"""The format in which the run in progress began. It keeps that release's behaviour, or it could not be replayed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_format: ContextVar[int | None] = ContextVar("run_format", default=None)


def began_before(version: int) -> bool:
    return (_format.get() or version) < version


@contextmanager
def in_format(version: int) -> Iterator[None]:
    """A stored run's agent is loaded, built and run inside this."""
    token = _format.set(version)
    try:
        yield
    finally:
        _format.reset(token)
