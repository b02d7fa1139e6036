"""Carries a run's events from the thread that follows it to the screen's loop, through a bounded queue."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import threading
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from amph_tui.protocol.events import Event, RunFinished
    from amph_tui.protocol.link import RunLink
    from amph_tui.state.run_state import RunState

CAPACITY = 1000
GC_FREEZE_EVENTS = 3000
"""After this many events, the objects made so far are frozen so that the garbage collector skips them."""


class Feed:
    def __init__(self, opener: Callable[[], RunLink]) -> None:
        self.link: RunLink | None = None
        self.error: BaseException | None = None
        self.finished: RunFinished | None = None
        """How the run ended. It is set even if the screen has closed by then."""
        self.was_live = False
        self.initial_state: RunState | None = None
        """The state to apply the first events to, if the link could load the run's past without delivering it."""
        self.opener = opener
        self._backlog = 0
        self._queue: deque[Event] = deque()
        self._has_room = threading.Condition()
        self.closed = False
        self._ended = False
        self._wakeup = asyncio.Event()
        self._thread = threading.Thread(target=self._follow, name="amph-feed", daemon=True)

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread.start()

    @property
    def catching_up(self) -> bool:
        """Whether more of a long delivery, such as a run's past, is still in the queue."""
        return self._backlog > 0

    async def take(self) -> list[Event] | None:
        """Wait for events and return them. Return None once the link has ended."""
        while True:
            self._wakeup.clear()
            with self._has_room:
                events = [self._queue.popleft() for _ in range(min(len(self._queue), CAPACITY))]
                self._backlog = len(self._queue)
                self._has_room.notify_all()
                if events or self._ended:
                    return events or None
            await self._wakeup.wait()

    def close(self) -> None:
        """Interrupt a run in this process, or stop following one in another process."""
        with self._has_room:
            was_open, self.closed = not self.closed, True
            self._has_room.notify_all()
            link = self.link
        if link and was_open:
            link.close()

    def wait(self, seconds: float | None = None) -> bool:
        """Block until the link has ended. Return False on timeout."""
        if self._thread.is_alive():
            self._thread.join(seconds)
        return not self._thread.is_alive()

    def _follow(self) -> None:
        try:
            link = self.opener()
            with self._has_room:
                self.link, closed = link, self.closed
            self.was_live = link.live
            if closed:
                link.close()
            elif skip_ahead := getattr(link, "skip_ahead", None):
                self.initial_state = _load_without_gc(skip_ahead)
            link.follow(self._deliver)
        except BaseException as error:  # An agent's file may even call sys.exit. The screen stays and reports it.
            self.error = error
        finally:
            self._ended = True
            self._wake()

    def _deliver(self, events: list[Event]) -> None:
        if not events:
            return
        self.finished = cast("RunFinished", events[-1]) if events[-1].type == "run_finished" else None
        with self._has_room:
            self._has_room.wait_for(lambda: len(self._queue) < CAPACITY or self.closed)
            was_empty = not self._queue
            self._queue.extend(events)
        if was_empty:
            self._wake()

    def _wake(self) -> None:
        with contextlib.suppress(RuntimeError):  # The screen's event loop has closed.
            self._loop.call_soon_threadsafe(self._wakeup.set)


def _load_without_gc(skip_ahead: Callable[[], RunState]) -> RunState:
    """Load the state with the garbage collector off, or it would scan a long run once in each generation."""
    from amph_tui.formats.collector import collector_off

    with collector_off():
        state = skip_ahead()
        if state.seq > CAPACITY:
            gc.freeze()
    return state
