"""An operation is one use of the seam at one place. The journal serves it as far as it can, and then it goes live."""

from __future__ import annotations

import asyncio
import contextvars
import time
from collections.abc import Callable, Coroutine
from types import TracebackType
from typing import Any, Self, TypeVar

from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.lifecycle import Lifecycle
from amph_tui.runtime.live_contexts import RETHINK, LiveContexts
from amph_tui.runtime.recorder import Recorder
from amph_tui.runtime.replay.matching import Replay
from amph_tui.runtime.replay.places import Lane, calls_around, current_lane, lane, tape_of
from amph_tui.runtime.replay.tape import HISTORY_CHANGES, OffTapeError

E = TypeVar("E", bound=ev.Event)
T = TypeVar("T")

CONTEXT_CHANGES = (ev.ContextChanged, ev.ExposureChanged, ev.DisclosureChanged, ev.HistoryReshaped, ev.StepChanged)
STOP_SECONDS = 5.0


class Operations:
    """Makes a run's operations, and keeps track of those that are open."""

    def __init__(
        self,
        lifecycle: Lifecycle,
        recorder: Recorder,
        replay: Replay,
        contexts: LiveContexts,
        on_live: Callable[[], None],
    ) -> None:
        self.lifecycle, self.recorder, self.replay, self.contexts = lifecycle, recorder, replay, contexts
        self.on_live = on_live
        """Called whenever an operation reaches the end of its tape."""
        self.open: list[Operation] = []

    def at(self, kind: PlaceKind, doing: str, *, takes_edits: bool = False, runs_user_code: bool = False) -> Operation:
        """The current task's next operation of this kind."""
        place = current_lane().next_place(kind)
        return Operation(self, place, doing, takes_edits=takes_edits, runs_user_code=runs_user_code)

    def around(self, operation: Operation) -> list[Operation]:
        """The tool calls and observations that this operation is inside of."""
        places = calls_around(operation.place)
        return [outer for outer in self.open if outer.place in places]

    def sync(self, *, while_halting: bool = False) -> None:
        """Record what the code has changed in its contexts since the last sync."""
        if self.replay.is_live and (while_halting or not self.lifecycle.ending):
            self.contexts.record_changes(self._user_code_running_on)

    def _user_code_running_on(self, tape: str) -> str | None:
        return next((each.place for each in self.open if each.runs_user_code and each.work and each.tape == tape), None)


class Operation:
    def __init__(
        self, operations: Operations, place: str, doing: str, *, takes_edits: bool, runs_user_code: bool
    ) -> None:
        self._operations = operations
        self.place = place
        self.tape = tape_of(place)
        self.doing = doing
        """What the code does here, in words for the report of a mismatch."""
        self.takes_edits = takes_edits
        self.runs_user_code = runs_user_code
        """Whether the work here is a tool or a hook, which a replay does not run."""
        self.live = False
        self.work: asyncio.Task[Any] | None = None
        self.waiting = 0
        """How many operations inside this one are waiting for a person."""
        self.waited = False
        self.about: dict[str, Any] = {}
        """The id of the call, question or request in progress, for the event that records a cancellation."""
        self._began = 0.0

    @property
    def context(self) -> int:
        """The number of the agent whose operation this is."""
        return self._operations.recorder.state.context_at(self.place)

    @property
    def sub_agent(self) -> str:
        """That agent's title, or nothing if it is the top one."""
        return self._operations.recorder.state.sub_agent(self.context)

    def __enter__(self) -> Self:
        self._operations.lifecycle.raise_if_halted()
        self._operations.open.append(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> None:
        self._operations.open.remove(self)
        if kind is asyncio.CancelledError and self.live and self.takes_edits and not self._operations.lifecycle.ending:
            self.record(ev.Cancelled(seconds=time.monotonic() - self._began, **self.about))

    async def recorded(self, *, optional: bool = False) -> ev.Event | None:
        """The next outcome that the journal has for this place. After None, `live` says whether to do the work.

        Edits and context changes that were recorded here are applied on the way.
        """
        operations = self._operations
        while not self.live:
            tape = operations.replay.tapes[self.tape]
            try:
                event = await tape.next_at(self.place, optional=optional)
            except OffTapeError:
                operations.replay.off_tape(self.doing, tape)
            except asyncio.CancelledError:
                if operations.lifecycle.ending or not tape.defer_cancel(self.place):
                    raise
                continue
            operations.lifecycle.raise_if_halted()
            if event is None:
                if tape.head is None and operations.replay.may_go_live(self.doing, optional=optional):
                    self.live, self._began = True, time.monotonic()
                    operations.on_live()
                return None
            event = operations.replay.serve(event)
            if isinstance(event, ev.ContextEdited):
                operations.contexts.replay_edit(event)
            elif isinstance(event, ev.Accepted):  # the only `Accepted` event that has a place is a rethink
                operations.contexts.make_stale(RETHINK)
            elif isinstance(event, CONTEXT_CHANGES) or (self.runs_user_code and isinstance(event, HISTORY_CHANGES)):
                operations.contexts.restore(event)
            elif isinstance(event, ev.Cancelled):
                await tape.await_cancel(self.place, operations.recorder.state.elapsed())
                operations.replay.mismatch(f"The recorded run cancelled this, but today's code waits: {self.doing}.")
            else:
                return event
        return None

    def record(self, event: E) -> E:
        event.place = self.place
        self._operations.recorder.record(event)
        return event

    def start(self, work: Coroutine[Any, Any, T], context: contextvars.Context) -> asyncio.Task[T]:
        context.run(lane.set, Lane(self.place + ">") if self.runs_user_code else None)
        task = asyncio.get_running_loop().create_task(work, context=context)
        self.work = task
        return task

    async def wait_for_work(self, timeout: float | None = None, cancel: asyncio.Future[None] | None = None) -> bool:
        """Say whether the work ended by itself. The timeout starts again after the work has waited for a person."""
        assert self.work is not None
        work: asyncio.Future[Any] = self.work
        awaited = [work, cancel] if cancel else [work]
        try:
            while work not in (await asyncio.wait(awaited, timeout=timeout, return_when=asyncio.FIRST_COMPLETED))[0]:
                if (cancel and cancel.done()) or not (self.waiting or self.waited):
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

    def end_work(self) -> None:
        """Record what the work changed in the context, under this place."""
        self._operations.sync(while_halting=True)
        self.work = None
