"""Reading standard input in the background."""

from __future__ import annotations

import codecs
import os
import select
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TextIO

from amph_tui.protocol.commands import Input
from amph_tui.sessions.local_run import LocalRun

if TYPE_CHECKING:
    from amph_tui.client import Link

LONGEST_LINE = 64 * 2**20
_CHUNK = 65536
_CHUNKS_AHEAD = 64


def read_lines(stream: TextIO, on_line: Callable[[bytes], None], on_end: Callable[[], None]) -> None:
    """Call `on_line` for each line. Waiting lines are read first, so that piped commands precede the first step.

    This reads the file descriptor, because a thread that is blocked inside a buffered file would abort Python's exit.
    """
    descriptor, line = stream.fileno(), bytearray()

    def read_more() -> bool:
        chunk = _read(descriptor)
        *whole, rest = (chunk or b"\n" * bool(line)).split(b"\n")
        for end in whole:
            on_line(bytes(line + end))
            line.clear()
        line.extend(rest[: LONGEST_LINE - len(line)])
        if not chunk:
            on_end()
        return bool(chunk)

    def read_to_end() -> None:
        while read_more():
            pass

    for _ in range(_CHUNKS_AHEAD if os.name == "posix" and not stream.isatty() else 0):
        if not select.select([descriptor], [], [], 0)[0]:
            break
        if not read_more():
            return
    threading.Thread(target=read_to_end, name="amph-input", daemon=True).start()


def read_text(stream: TextIO, on_text: Callable[[str], None]) -> None:
    """Call `on_text` with each piece as it comes, and at the end with an empty one."""
    descriptor = stream.fileno()

    def read_to_end() -> None:
        for text in codecs.iterdecode(iter(lambda: _read(descriptor), b""), "utf-8", "backslashreplace"):
            on_text(text)
        on_text("")

    threading.Thread(target=read_to_end, name="amph-input", daemon=True).start()


def wraps_a_program(link: Link) -> bool:
    return isinstance(link, LocalRun) and "program" in link.config.origin


def end_input(link: Link) -> None:
    """A wrapped program must not wait for input once there is nobody to send any."""
    if wraps_a_program(link):
        link.send(Input(end=True))


def _read(descriptor: int) -> bytes:
    while True:
        try:
            return os.read(descriptor, _CHUNK)
        except BlockingIOError:  # the parent left its end of the pipe non-blocking
            select.select([descriptor], [], [])
        except OSError:
            return b""
