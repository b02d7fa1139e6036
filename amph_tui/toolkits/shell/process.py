"""One running command, and what it prints."""

import codecs
import contextlib
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from amph_tui.tools.spec import ToolError
from amph_tui.tools.threads import call_off_loop

KEPT_AT_EACH_END = 30_000
MAX_STREAMED = 1_000_000
_COLOUR = re.compile(r"\x1b\[[\d;:]*[mK]")
"""Some programs colour their output even in a pipe, which can make it ten times as long."""


class Process:
    """It ends with all that it started: by itself, on `stop`, or when this program does."""

    def __init__(self, command: str, folder: Path, environment: dict[str, str], stream: Callable[[str], None]) -> None:
        supervisor = [sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py"))]
        try:
            self._process = subprocess.Popen(
                [*supervisor, _shell_program(), command],
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except (OSError, ValueError) as error:
            raise ToolError(f"The command could not start: {getattr(error, 'strerror', None) or error}.") from None
        self.output = Output(stream)
        self._reader = threading.Thread(target=self._read, name="amph-command", daemon=True)
        self._reader.start()

    @property
    def status(self) -> int | None:
        """None while it runs."""
        return self._process.poll()

    async def wait(self, seconds: float) -> bool:
        """Whether it has ended within that time. If so, all of its output has been read."""
        try:
            await call_off_loop(self._process.wait, seconds)
        except subprocess.TimeoutExpired:
            return False
        await call_off_loop(self._reader.join, 5)
        return True

    def stop(self) -> None:
        """This blocks for milliseconds, so that a second cancel cannot interrupt it."""
        assert self._process.stdin
        self._process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2)

    def _read(self) -> None:
        assert self._process.stdout
        decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        with self._process.stdout as pipe:
            while chunk := os.read(pipe.fileno(), 65536):
                self.output.add(decoder.decode(chunk))
        self.output.add(decoder.decode(b"", final=True))


class Output:
    """The start and the end of what a command has printed since the last `take`, however much that is."""

    def __init__(self, stream: Callable[[str], None]) -> None:
        self.stream = stream
        self._head = self._tail = ""
        self._size = 0
        self._lock = threading.Lock()

    def add(self, text: str) -> None:
        text = _COLOUR.sub("", text)
        if text and (room := MAX_STREAMED - self._size) > 0:
            self.stream(text if len(text) < room else text[:room] + "\n[More output is not shown as it comes.]\n")
        with self._lock:
            self._size += len(text)
            room = KEPT_AT_EACH_END - len(self._head)
            self._head += text[:room]
            self._tail = (self._tail + text[room:])[-KEPT_AT_EACH_END:]

    def take(self) -> str:
        with self._lock:
            head, tail, cut = self._head, self._tail, self._size - len(self._head) - len(self._tail)
            self._head, self._tail, self._size = "", "", 0
        gap = f"\n[... {cut:,} characters not kept ...]\n" if cut > 0 else ""
        text = _COLOUR.sub("", head + gap + tail)  # a code may have come in two pieces
        return text.replace("\r\n", "\n") or "(no output)"


def _shell_program() -> str:
    if sys.platform == "win32":
        return os.environ.get("COMSPEC", "cmd.exe")
    return shutil.which("bash", path=os.defpath) or "/bin/sh"  # models write bash syntax
