"""A pipe that ends in a log file, for output that may hold a key."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterable
from typing import BinaryIO

from amph_tui.formats.redaction import StreamMasker

_EARLY_LIMIT = 1 << 20


class LogPipe:
    """What is written to the descriptor `sink` reaches the log without the secrets. It waits until there is a log."""

    def __init__(self) -> None:
        self._source, self.sink = os.pipe()
        self._lock = threading.Lock()
        self._log: BinaryIO | None = None
        self._masker = StreamMasker()
        self._unwritten = b""
        self._thread = threading.Thread(target=self._copy, name="amph-log", daemon=True)
        self._thread.start()

    def hide(self, secrets: Iterable[str]) -> None:
        with self._lock:
            self._masker.add(secrets)

    def lead_to(self, path: str | os.PathLike[str]) -> None:
        log = open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        with self._lock:
            if self._log:
                self._log.close()
            self._log = log
        self._write(b"")

    def close(self) -> None:
        os.close(self.sink)
        self._thread.join(0.3)  # a child that is still alive keeps the pipe open

    def _copy(self) -> None:
        while chunk := os.read(self._source, 65536):
            self._write(chunk)
        self._write(b"", last=True)
        os.close(self._source)
        if self._log:
            self._log.close()

    def _write(self, chunk: bytes, last: bool = False) -> None:
        with self._lock:
            data = self._unwritten + chunk
            if self._log is None:
                self._unwritten = data[-_EARLY_LIMIT:]
                return
            data, self._unwritten = self._masker.split(data, last=last)
            with contextlib.suppress(OSError):  # a full disk must not block whoever prints
                self._log.write(data)
