"""Contenders as processes that advance when told to, so that they can alternate on the same machine."""

from __future__ import annotations

import contextlib
import os
import select
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

from benchmarks.peers import ROOT
from benchmarks.workload import REFEREE

AMPH_TUI = Path(sys.executable).with_name("amph-tui")
AGENT = Path(__file__).with_name("agent.py")
TIMEOUT_SECONDS = 600
_INHERITED = ("PATH", "SYSTEMROOT", "TMPDIR", "TEMP", "LD_LIBRARY_PATH")


def environment(home: Path) -> dict[str, str]:
    """Return an environment without the user's settings, skills, keys, proxies or tracing."""
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
        "AMPH_HOME": str(home),
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PYTHONPATH": str(ROOT),
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "COLORTERM": "truecolor",
        "LANGSMITH_TRACING": "false",
        "OTEL_SDK_DISABLED": "true",
    }


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="amph-benchmark-") as folder:
        yield Path(folder)


class Referee:
    """The other end of `workload.wait_for_referee`."""

    def __init__(self) -> None:
        self.step = 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._line: TextIO
        self._peer: socket.socket | None = None
        self._cpu = 0.0
        self.variables = {REFEREE: str(self._listener.getsockname()[1])}

    def meet(self, process: subprocess.Popen[bytes]) -> None:
        """Wait until the process is in its first step, so that its imports and first request are not measured."""
        for _ in range(TIMEOUT_SECONDS):
            if select.select([self._listener], [], [], 1)[0] or process.poll() is not None:
                break
        self._listener.setblocking(False)
        try:
            self._peer = self._listener.accept()[0]
        except BlockingIOError:
            raise RuntimeError(f"{process.args!r} did not reach its first step.") from None
        self._peer.settimeout(TIMEOUT_SECONDS)
        self._line = self._peer.makefile("rw", encoding="ascii")
        self.collect()

    def advance(self, steps: int) -> float:
        """Run this many steps, and return the CPU seconds that they took in all threads of the process."""
        self.allow(steps)
        return self.collect()

    def allow(self, steps: int) -> None:
        self.step += steps
        print(self.step, file=self._line, flush=True)

    @property
    def arrived(self) -> bool:
        return self._peer is not None and bool(select.select([self._peer], [], [], 0)[0])

    def collect(self) -> float:
        if not (line := self._line.readline()):
            raise RuntimeError(f"A contender ended before step {self.step}.")
        before, self._cpu = self._cpu, float(line)
        return self._cpu - before

    def close(self) -> None:
        self._listener.close()
        if self._peer:
            self._line.close()
            self._peer.close()


@contextlib.contextmanager
def contender(command: Sequence[str | Path], home: Path, **variables: str) -> Iterator[Referee]:
    with contextlib.closing(Referee()) as referee:
        process = subprocess.Popen(
            command,
            cwd=home,
            env=environment(home) | referee.variables | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
        try:
            referee.meet(process)
            yield referee
        finally:
            process.kill()
            process.wait()
