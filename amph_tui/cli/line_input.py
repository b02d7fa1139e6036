"""Reading standard input in the background."""

import os
import threading
from collections.abc import Callable
from typing import TextIO

LONGEST_LINE = 64 * 2**20


def read_lines(stream: TextIO, hear: Callable[[bytes], None], ended: Callable[[], None]) -> None:
    """From the descriptor: a thread that waits inside a buffered file would abort Python's exit."""

    def read() -> None:
        line = bytearray()
        try:
            while chunk := os.read(stream.fileno(), 65536):
                *whole, rest = chunk.split(b"\n")
                for end in whole:
                    hear(bytes(line + end))
                    line.clear()
                line += rest[: LONGEST_LINE - len(line)]
            if line:
                hear(bytes(line))
        except OSError:
            pass
        finally:
            ended()

    threading.Thread(target=read, name="amph-input", daemon=True).start()
