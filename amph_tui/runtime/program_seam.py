"""The seam for an agent that is another program: one that asks in its own time, and runs its own tools."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NoReturn, TypeVar

from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.config import EventListener, RunConfig, Services
from amph_tui.runtime.redacting import restore_event
from amph_tui.runtime.replay.differences import fingerprint
from amph_tui.runtime.replay.places import Lane, lane
from amph_tui.runtime.seam import Seam

E = TypeVar("E", bound=ev.Event)
T = TypeVar("T")


class ProgramSeam(Seam):
    def __init__(self, config: RunConfig, services: Services, past: Sequence[ev.Event]) -> None:
        super().__init__(config, services, past)
        # The program waits during each write. A result is written with the request that follows, before that is sent.
        self._recorder.buffered += (ev.ToolFinished,)
        self._recorder.buffer_seconds = 0.01

    def enter_conversation(self, number: int) -> None:
        """Give the current task a tape of its own, since a program may take its conversations in another order."""
        own = Lane(f"/conversation-{number}>" if number else "")
        own.task = asyncio.current_task()
        lane.set(own)

    async def wait_for(self, arrival: Callable[[], Awaitable[T]]) -> T:
        """Wait for the program. Meanwhile the operator can edit the conversation."""
        with self._operations.at(PlaceKind.WAIT, "goes on", takes_edits=True) as operation:
            await operation.recorded(optional=True)
            return await arrival()

    def fingerprint_of(self, parts: Sequence[str]) -> str:
        return fingerprint(parts, self._recorder.redactor)

    def with_secrets(self, event: E) -> E:
        return restore_event(event, self._recorder.redactor)

    def note(self, event: ev.Event) -> None:
        """Record an event that no replay serves."""
        self._recorder.record(event)

    def watch(self, listener: EventListener) -> None:
        """The listener gets each new event with its secrets."""
        self._recorder.watchers.append(listener)

    def cut_off_calls_if(self, may_cut_off: Callable[[str, int], bool]) -> None:
        self._pausing.may_cut_off = may_cut_off

    def halt(self, ending: ev.RunFinished) -> NoReturn:
        self._lifecycle.halt(ending)

    async def park(self) -> NoReturn:
        self.halt(ev.RunFinished(status="parked", reason="It is being sent to the background."))

    def diverged(self, recorded: str, today: str) -> NoReturn:
        self._replay.diverged(recorded, today)
