"""A command in a pseudo-terminal: what it paints and when, and what that costs."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import re
import struct
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import psutil

from benchmarks.referee import environment

COLUMNS, LINES = 140, 40
BARE_APP = [sys.executable, "-m", "benchmarks.bare_app"]
FOOTER = "quit"
"""Text that is on the last line of every first frame."""
TIMEOUT_SECONDS = 120
_DRAWING = re.compile(r"(\x1b\[[0-9;?]*[a-zA-Z]|[\s─-╿])+")


class Terminal:
    def __init__(self, command: Sequence[str | Path], home: Path, **variables: str) -> None:
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", LINES, COLUMNS, 0, 0))
        self._painted = threading.Condition()
        self._output: list[tuple[float, bytes]] = []
        self._since = time.perf_counter()
        env = environment(home) | variables
        self.process = subprocess.Popen(
            command, cwd=home, env=env, stdin=slave, stdout=slave, stderr=slave, start_new_session=True
        )
        os.close(slave)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.process.kill()
        self.process.wait()
        self._reader.join()
        os.close(self._master)

    def press(self, keys: str) -> None:
        with self._painted:
            self._output.clear()
            self._since = time.perf_counter()
        os.write(self._master, keys.encode())

    def paints(self, text: str) -> float:
        """Seconds from the last key, or from the start of the process, until this text came."""
        wanted, seen, tail = text.encode(), 0, b""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        with self._painted:
            while True:
                for arrived, data in self._output[seen:]:
                    if wanted in tail + data:
                        return arrived - self._since
                    tail = (tail + data)[-len(wanted) :]
                seen = len(self._output)
                if time.monotonic() > deadline or not (self._painted.wait(1) or self._reader.is_alive()):
                    output = b"".join(data for _, data in self._output).decode(errors="replace")
                    last = _DRAWING.sub(" ", output)[-1500:]
                    raise RuntimeError(f"{self.process.args!r} never painted {text!r}. It ended with {last!r}")

    @property
    def megabytes(self) -> float:
        return psutil.Process(self.process.pid).memory_info().rss / 1e6

    @property
    def cpu_seconds(self) -> float:
        if sys.platform == "linux":  # the usual figures come in ticks of 10 ms, too coarse for an idle process
            clock = ctypes.c_int()
            ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(clock))
            return time.clock_gettime(clock.value)
        return float(sum(psutil.Process(self.process.pid).cpu_times()[:2]))

    def _read(self) -> None:
        with contextlib.suppress(OSError):  # Linux raises this when the other end has closed.
            while data := os.read(self._master, 1 << 16):
                with self._painted:
                    self._output.append((time.perf_counter(), data))
                    self._painted.notify_all()
