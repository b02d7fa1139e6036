"""Keeping the standard streams for the screen or for `--json`, and sending everything else to the run's log.

This is done on file descriptors, so that it holds for child processes and C libraries too.
"""

from __future__ import annotations

import contextlib
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from amph_tui.toolkits.log_pipe import LogPipe

_STREAMS = ("stdin", "stdout", "stderr", "__stdin__", "__stdout__", "__stderr__")


@dataclass(frozen=True)
class Terminal:
    """The streams that the process was started with."""

    input: TextIO
    output: TextIO
    errors: TextIO


_log_pipe: LogPipe | None = None
_diverted: tuple[TextIO, TextIO] | None = None
_shared_log: Path | None = None
_keeps_log: ContextVar[bool] = ContextVar("keeps_log", default=False)
_own_log: ContextVar[TextIO | None] = ContextVar("own_log", default=None)


def runs_one_agent() -> bool:
    """Return whether this process runs one agent at a time, so that a launch may change its working directory."""
    return _log_pipe is not None and _shared_log is None and not _keeps_log.get()


def log_to(path: Path, secrets: Sequence[str] = ()) -> None:
    if _log_pipe and _diverted:
        _log_pipe.hide(secrets)
        if _keeps_log.get():
            return
        with contextlib.suppress(OSError):
            _log_pipe.lead_to(_shared_log or path)
        sys.stdout, sys.stderr = _diverted


@contextlib.contextmanager
def keeping_log() -> Iterator[None]:
    """A launch inside this block is only a trial, and leaves the log and the working directory to the run in view."""
    token = _keeps_log.set(True)
    try:
        yield
    finally:
        _keeps_log.reset(token)


@contextlib.contextmanager
def own_log(path: Path, secrets: Sequence[str]) -> Iterator[None]:
    """Where runs share a log, copy to this one's own log what its tasks and their threads print."""
    if _shared_log is None:
        yield
        return
    pipe = LogPipe()
    pipe.hide(secrets)
    with contextlib.suppress(OSError):
        pipe.lead_to(path)
    copy = _open(pipe.sink, "w", "utf-8")
    token = _own_log.set(copy)
    try:
        yield
    finally:
        _own_log.reset(token)
        copy.close()
        pipe.close()


class _Output(io.TextIOWrapper):
    def __init__(self, descriptor: int) -> None:
        super().__init__(open(descriptor, "wb", closefd=False), "utf-8", "backslashreplace", line_buffering=True)  # noqa: SIM115

    def write(self, text: str) -> int:
        if copy := _own_log.get():
            with contextlib.suppress(ValueError):  # A tool's thread has outlived its run.
                copy.write(text)
        return super().write(text)


def hide_in_log(secret: str) -> None:
    if _log_pipe:
        _log_pipe.hide([secret])


def use_shared_log(path: Path, secrets: Sequence[str] = ()) -> None:
    """Send all later output to one log. This is for a process that has many runs at once."""
    global _shared_log
    _shared_log = path if _log_pipe else None
    log_to(path, secrets)


@contextlib.contextmanager
def redirected(*, screen: bool = False) -> Iterator[Terminal]:
    """Redirect the standard streams to the log, and yield the original ones.

    With `screen`, the originals are also left in `sys.__stdin__` and its siblings, where Textual looks for them.
    """
    global _log_pipe, _diverted, _shared_log
    before = {name: getattr(sys, name) for name in _STREAMS}
    _flush(sys.stdout, sys.stderr)
    for descriptor in range(3):
        try:
            os.fstat(descriptor)
        except OSError:  # The descriptor is closed. It is the lowest free number, so `open` fills it.
            os.open(os.devnull, os.O_RDWR)
    saved = [os.dup(descriptor) for descriptor in range(3)]
    encoding = getattr(sys.__stdout__, "encoding", None) or "utf-8"
    real = Terminal(_open(saved[0], "r", encoding), _open(saved[1], "w", encoding), _open(saved[2], "w", encoding))
    _log_pipe = log_pipe = LogPipe()
    if not (screen and os.name == "nt"):  # On Windows, Textual reads the console's own input handle.
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
    os.dup2(log_pipe.sink, 1)
    os.dup2(log_pipe.sink, 2)
    _diverted = (_Output(1), _Output(2))
    # Textual replaces these two while it runs. It restores them before it prints a crash, which must reach the
    # terminal.
    sys.stdout, sys.stderr = (real.output, real.errors) if screen else _diverted
    if screen:
        vars(sys).update(__stdin__=real.input, __stdout__=real.output, __stderr__=real.errors)
    try:
        yield real
    finally:
        _flush(*_diverted, before["__stdout__"], before["__stderr__"], real.output, real.errors)
        _log_pipe = _diverted = _shared_log = None
        vars(sys).update(before)
        for descriptor, copy in enumerate(saved):
            os.dup2(copy, descriptor)
        log_pipe.close()
        # The copy of standard input stays open, since a thread may be blocked on it.
        for stream in (real.output, real.errors):
            # Closing discards text that a full disk refused, which Python would otherwise retry at exit.
            with contextlib.suppress(OSError):
                stream.close()
        os.close(saved[1])
        os.close(saved[2])


def _open(descriptor: int, mode: str, encoding: str) -> TextIO:
    stream: TextIO = open(descriptor, mode, 1, encoding, "backslashreplace", closefd=False)  # type: ignore[assignment]  # noqa: SIM115
    return stream


def _flush(*streams: TextIO | None) -> None:
    for stream in filter(None, streams):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
