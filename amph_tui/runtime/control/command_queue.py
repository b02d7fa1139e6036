"""Commands on their way from any thread to the run's event loop."""

from __future__ import annotations

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from typing import Final

from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Command, Input
from amph_tui.protocol.storage import POSTED
from amph_tui.runtime.control.refusal import NotYet, RefusedError
from amph_tui.runtime.lifecycle import Lifecycle
from amph_tui.runtime.recorder import Recorder


class HangUp:
    """The operator has gone."""


HANG_UP: Final = HangUp()
QueueItem = Command | ev.CommandRefused | ev.RunFinished | HangUp


class CommandQueue:
    def __init__(self, lifecycle: Lifecycle, recorder: Recorder, carry_out: Callable[[QueueItem], None]) -> None:
        self.preview: asyncio.Task[None] | None = None
        """The dry run in progress. It has changed the context for a moment, so commands and the agent both wait."""
        self._lifecycle, self._recorder, self._carry_out = lifecycle, recorder, carry_out
        self._new: deque[QueueItem] = deque()
        self._deferred: list[QueueItem] = []

    def post(self, item: QueueItem) -> None:
        self._new.append(item)
        if loop := self._lifecycle.loop:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self.process)

    def process(self) -> None:
        """Carry out, in order, the commands that can be carried out now."""
        if self._lifecycle.ending or not (self._new or self._deferred):
            return
        due, self._deferred = self._deferred, []
        while self._new:
            due.append(self._new.popleft())
        for item in due:
            try:
                self._carry_out(item)
            except NotYet:
                self._deferred.append(item)
            except RefusedError as refusal:
                assert isinstance(item, Command)
                self._recorder.record(refusal.answering(item))
        if len(self._deferred) < len(due):
            self._lifecycle.changed.set()

    def refuse_the_rest(self, ending: ev.RunFinished) -> None:
        # A command from the store stays there for the next process, unless it would only wake the run to park again.
        left = [*self._deferred, *self._new]
        kept = {"interrupted": left, "parked": list(self._new)}.get(ending.status, [])
        for item in left:
            if isinstance(item, ev.CommandRefused):
                self._recorder.record(item)
            elif isinstance(item, Input) and item.id is None:  # piped text that the program did not live to read
                continue
            elif isinstance(item, Command) and not (item in kept and str(item.id).startswith(POSTED)):
                self._recorder.record(RefusedError("The run ended before this could take effect.").answering(item))
