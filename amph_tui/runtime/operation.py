"""One operation at one place: served from the journal as far as that goes, and live from there."""

from __future__ import annotations

import asyncio
import contextvars
import time
from collections.abc import Coroutine
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeVar

from amph_tui.protocol import events as ev
from amph_tui.runtime.replay.places import Lane, lane, tape_of
from amph_tui.runtime.replay.tape import HISTORY_CHANGES, OffTapeError

if TYPE_CHECKING:
    from amph_tui.runtime.seam import Seam

E = TypeVar("E", bound=ev.Event)
T = TypeVar("T")

CHANGES = (ev.ContextChanged, ev.ExposureChanged, ev.DisclosureChanged, ev.HistoryReshaped, ev.StepChanged)
STOP_SECONDS = 5.0


class Spot:
    def __init__(
        self, seam: Seam, place: str, doing: str, inside: Spot | None, *, takes_edits: bool, of_code: bool = False
    ) -> None:
        self.seam = seam
        self.place = place
        self.doing = doing
        self.inside = inside
        self.takes_edits = takes_edits
        self.of_code = of_code
        """Whether the work here is the user's own code, which a replay does not run."""
        self.tape = tape_of(place)
        self.live = False
        self.work: asyncio.Task[Any] | None = None
        self.waiting = 0
        """How many operations inside this one wait for a person."""
        self.waited = False
        self.about: dict[str, Any] = {}
        """The call, question or request that is under way, in case it is cancelled."""
        self._began = 0.0

    def __enter__(self) -> Self:
        self.seam.raise_if_halted()
        self.seam.spots.append(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> None:
        self.seam.spots.remove(self)
        if kind is asyncio.CancelledError and self.live and self.takes_edits and not self.seam.ending:
            self.record(ev.Cancelled(seconds=time.monotonic() - self._began, **self.about))

    async def recorded(self, *, optional: bool = False) -> ev.Event | None:
        """The next outcome that the journal holds for this place. With None, `live` says whether to go on for real."""
        seam = self.seam
        while not self.live:
            tape = seam.tapes[self.tape]
            try:
                event = await tape.next_at(self.place, optional=optional)
            except OffTapeError:
                seam.replay.went_astray(self.doing, tape)
            except asyncio.CancelledError:
                if seam.ending or not tape.put_off_cancel(self.place):
                    raise
                continue
            seam.raise_if_halted()
            if event is None:
                if tape.head is None and seam.replay.may_go_live(self.doing, optional=optional):
                    self.live, self._began = True, time.monotonic()
                    seam.go_live()
                return None
            seam.replay.served(event)
            if isinstance(event, ev.ContextEdited | ev.Accepted):
                seam.editing.replay(event)
            elif isinstance(event, CHANGES) or (self.of_code and isinstance(event, HISTORY_CHANGES)):
                seam.restore(event)
            elif isinstance(event, ev.Cancelled):
                await tape.await_cancel(self.place, seam.state.elapsed())
                seam.replay.mismatch(f"The recorded run cancelled this, but today's code waits: {self.doing}.")
            else:
                return event
        return None

    def record(self, event: E) -> E:
        event.place = self.place
        self.seam.record(event)
        return event

    def start(self, work: Coroutine[Any, Any, T], context: contextvars.Context) -> asyncio.Task[T]:
        context.run(lane.set, Lane(self.place + ">", self) if self.of_code else None)
        task = asyncio.get_running_loop().create_task(work, context=context)
        self.work = task
        return task

    async def finish(self, timeout: float | None = None) -> bool:
        """Wait for the work, and say whether it ended in time. The clock starts again after a wait for a person."""
        assert self.work is not None
        try:
            while not (await asyncio.wait([self.work], timeout=timeout))[0]:
                if not (self.waiting or self.waited):
                    await self._stop_work()
                    return False
                self.waited = False
        except asyncio.CancelledError:
            await self._stop_work()
            raise
        return True

    async def _stop_work(self) -> None:
        assert self.work is not None
        self.work.cancel()
        await asyncio.wait([self.work], timeout=STOP_SECONDS)

    def settle(self) -> None:
        """Record what the work changed in the context, as this place's doing."""
        self.seam.sync(while_halting=True)
        self.work = None
