"""A journal's outcomes, served again at their places and in their recorded order."""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Sequence

from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import lane_of
from amph_tui.runtime.replay.places import calls_around, current_lane, is_call, tape_of

STALL_SECONDS = 30.0
SPAWN_SECONDS = 1.0
"""The wait for a task that the waiting one has yet to create. Only a callback could still do that for it."""
HISTORY_CHANGES = (ev.StepAdded, ev.HistoryCompressed, ev.StepsDemoted)


class OffTapeError(Exception):
    """The code did not reach the place where the journal's next event is."""


class Tape:
    def __init__(self, events: Sequence[ev.Event] = ()) -> None:
        self._events = deque(events)
        self._at_place = Counter(event.place for event in events)
        self._in_lane = Counter(lane_of(event.place or "") for event in events)
        self._moved = asyncio.Event()
        self._cancels = [event.place or "" for event in events if isinstance(event, ev.Cancelled)]
        self._cancelled_early: set[str] = set()
        self._awaiting_cancel = 0

    @property
    def head(self) -> ev.Event | None:
        return self._events[0] if self._events else None

    async def next_at(self, place: str, *, optional: bool = False) -> ev.Event | None:
        """Wait until this place's event is next on the tape, and take it.

        None means that the whole tape has been served or, for an optional place, that the run went past it.
        """
        lane = lane_of(place)
        while (head := self.head) is not None:
            if head.place == place:
                return self._take()
            if not self._at_place[place]:
                if optional and self._goes_on(lane):
                    return None
                if self._in_lane[lane] and not is_call(place):
                    raise OffTapeError
            elif lane_of(head.place or "") == lane and not is_call(place):
                raise OffTapeError
            is_ours_to_spawn = not is_call(place) and current_lane().has_yet_to_spawn(lane_of(head.place or ""))
            await self._wait_for_other_tasks(SPAWN_SECONDS if is_ours_to_spawn else STALL_SECONDS)
        return None

    def first_of(self, places: Collection[str]) -> str | None:
        """Which of these places has the earliest event that is still to be served."""
        return next((event.place for event in self._events if event.place in places), None)

    def is_cancelled_at(self, place: str) -> bool:
        return place in self._cancels

    def defer_cancel(self, place: str) -> bool:
        """Whether a cancelled task must first replay up to the place where the recorded task was cancelled."""
        lane = lane_of(place)
        if lane in self._cancelled_early or all(lane_of(other) != lane for other in self._cancels):
            return False
        self._cancelled_early.add(lane)
        return True

    async def await_cancel(self, place: str, seconds: float) -> None:
        """Wait for the agent's code to cancel this task, as it did when recorded. Returns if it does not in time."""
        lane, group = lane_of(place), place.removesuffix("#" + place.rpartition("#")[2])
        self._cancels.remove(place)
        if lane in self._cancelled_early:
            if not any(other.startswith(group + "#") for other in self._cancels):
                self._cancelled_early.remove(lane)
            raise asyncio.CancelledError
        self._awaiting_cancel += 1
        try:
            await asyncio.sleep(seconds + STALL_SECONDS)
        finally:
            self._awaiting_cancel -= 1

    def _goes_on(self, lane: str) -> bool:
        """Whether the tape has later events of this lane, or of a task that it has yet to create."""
        if self._in_lane[lane]:
            return True
        return any(left and current_lane().has_yet_to_spawn(other) for other, left in self._in_lane.items())

    def _take(self) -> ev.Event:
        event = self._events.popleft()
        self._at_place[event.place] -= 1
        self._in_lane[lane_of(event.place or "")] -= 1
        if not self._at_place[event.place]:
            del self._at_place[event.place]
        self._moved.set()
        return event

    async def _wait_for_other_tasks(self, seconds: float) -> None:
        self._moved.clear()
        try:
            async with asyncio.timeout(seconds):
                await self._moved.wait()
        except TimeoutError:
            if not self._awaiting_cancel:
                raise OffTapeError from None


def load_tapes(past: Sequence[ev.Event]) -> defaultdict[str, Tape]:
    """The run's own tape under "", and one for each call, which is only played if that call runs again."""
    answered = {event.request for event in past if isinstance(event, ev.ModelReplied)}
    kept: list[ev.Event] = []
    for event in past:
        if isinstance(event, ev.RunFinished) and event.status == "failed":
            # The error that failed the run is left off the tape, so that a resume retries that part.
            while kept and ev.is_unwinding(kept[-1]):
                if isinstance(kept.pop(), ev.ReplyRefused):  # served again, the reply would only be refused again
                    while kept and isinstance(kept[-1], ev.ModelRequested | ev.ModelReplied):
                        kept.pop()
        elif event.place and not (isinstance(event, ev.ModelRequested) and event.request not in answered):
            kept.append(event)
    ended = {event.place for event in kept if isinstance(event, ev.ToolFinished | ev.Observed)}
    by_call: defaultdict[str, list[ev.Event]] = defaultdict(list)
    for event in kept:
        place = event.place or ""
        if ">" in place and isinstance(event, HISTORY_CHANGES):
            # A finished call does not run again, so its changes to a history are served along with its result.
            place = next((call for call in calls_around(place) if call in ended), place)
        by_call[tape_of(place)].append(event if place == event.place else event.model_copy(update={"place": place}))
    return defaultdict(Tape, {call: Tape(events) for call, events in by_call.items()})
