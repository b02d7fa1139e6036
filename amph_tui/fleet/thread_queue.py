"""A queue in this process, for an eval's own fleet worker, which must work without DBOS.

As with `RunQueue`, an entry says only that a run needs a process. Leases keep two processes from taking the same run.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Sequence


class ThreadQueue:
    def __init__(self, slots: int, execute: Callable[[str], None]) -> None:
        self._execute, self._changed = execute, threading.Condition()
        self._waiting: list[str] = []
        self._taken: set[str] = set()
        self._closed = False
        for _ in range(slots):
            threading.Thread(target=self._serve, name="amph-job", daemon=True).start()

    def enqueue(self, runs: Sequence[str]) -> None:
        with self._changed:
            self._waiting = [run for run in runs if run not in self._taken]
            self._changed.notify_all()

    def clean_up(self, alive: Callable[[], Collection[str]]) -> None:
        """Its entries end with its process, so there is nothing to tidy."""

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                self._taken.add(run := self._waiting.pop(0))
            try:
                self._execute(run)
            finally:
                with self._changed:
                    self._taken.discard(run)
