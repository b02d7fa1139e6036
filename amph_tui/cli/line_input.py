"""Reading standard input in the background."""

import os
import select
import threading
from collections.abc import Callable
from typing import TextIO

LONGEST_LINE = 64 * 2**20
_CHUNK = 65536
_CHUNKS_AHEAD = 64


def read_lines(stream: TextIO, on_line: Callable[[bytes], None], on_end: Callable[[], None]) -> None:
    """Call `on_line` for each line. Waiting lines are read first, so that piped commands precede the first step.

    This reads the file descriptor, because a thread that is blocked inside a buffered file would abort Python's exit.
    """
    descriptor, line = stream.fileno(), bytearray()

    def read_more() -> bool:
        try:
            chunk = os.read(descriptor, _CHUNK)
        except BlockingIOError:  # the parent left its end of the pipe non-blocking
            return bool(select.select([descriptor], [], []))
        except OSError:
            chunk = b""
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
