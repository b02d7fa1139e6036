"""When the run screen draws, so that a busy run leaves time for keys and for itself."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable

from textual.message_pump import MessagePump
from textual.timer import Timer

from amph_tui.console.feed import GC_FREEZE_EVENTS

FRAME_SECONDS = 1 / 30
SLOWEST_FRAME_SECONDS = 0.5
IDLE_PER_CPU_SECOND = 5
"""The screen shares an interpreter with the run, so it waits this many times a frame's CPU time between frames."""


class Frames:
    def __init__(self, screen: MessagePump, draw: Callable[[], None]) -> None:
        self._screen, self._draw = screen, draw
        self.due: Timer | None = None
        self._drawn_at = self._cpu_when_drawn = 0.0
        self._events_since_freeze = 0

    def after_events(self, count: int, *, is_running: bool, catching_up: bool) -> None:
        self._freeze_old_objects(count, collect=not catching_up)
        idle = min(SLOWEST_FRAME_SECONDS, IDLE_PER_CPU_SECOND * (time.thread_time() - self._cpu_when_drawn))
        wait = self._drawn_at + (SLOWEST_FRAME_SECONDS if catching_up else idle) - time.monotonic()
        if wait <= 0 or not (is_running or catching_up):
            self.draw_now()
        elif self.due is None:
            self.due = self._screen.set_timer(wait, self.draw_now)

    def draw_now(self) -> None:
        if self.due:
            self.due.stop()
        self.due, self._drawn_at, self._cpu_when_drawn = None, time.monotonic(), time.thread_time()
        self._draw()

    def _freeze_old_objects(self, count: int, *, collect: bool) -> None:
        """Freeze old objects now and then, or a full collection would scan all of a long run's state and delay keys."""
        self._events_since_freeze += count
        if self._events_since_freeze >= GC_FREEZE_EVENTS:
            if collect:
                gc.collect()
            gc.freeze()
            self._events_since_freeze = 0
