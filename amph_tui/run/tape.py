"""A journal's outcomes, served again at their places and in their recorded order."""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict, deque
from collections.abc import Sequence

from amph_tui.run import events as ev
from amph_tui.run.places import is_call, lane_of, tape_of

STALL_SECONDS = 30.0


class OffTapeError(Exception):
    """The code did not come to the place where the journal's next event is."""


class Tape:
    def __init__(self, events: Sequence[ev.Event] = ()) -> None:
        self._events = deque(events)
        self._at_place = Counter(event.place for event in events)
        self._in_lane = Counter(lane_of(event.place or "") for event in events)
        self._moved = asyncio.Event()

    @property
    def head(self) -> ev.Event | None:
        return self._events[0] if self._events else None

    def upcoming(self, kind: type[ev.Event]) -> ev.Event | None:
        return next((event for event in self._events if isinstance(event, kind)), None)

    async def next_at(self, place: str, *, optional: bool = False) -> ev.Event | None:
        """Wait for this place's turn, and take its event.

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
            await self._another_turn()
        return None

    def _goes_on(self, lane: str) -> bool:
        return bool(self._in_lane[lane]) or any(n and name.startswith(lane + "/") for name, n in self._in_lane.items())

    def _take(self) -> ev.Event:
        event = self._events.popleft()
        self._at_place[event.place] -= 1
        self._in_lane[lane_of(event.place or "")] -= 1
        if not self._at_place[event.place]:
            del self._at_place[event.place]
        self._moved.set()
        return event

    async def _another_turn(self) -> None:
        self._moved.clear()
        try:
            async with asyncio.timeout(STALL_SECONDS):
                await self._moved.wait()
        except TimeoutError:
            raise OffTapeError from None


def load_tapes(past: Sequence[ev.Event]) -> defaultdict[str, Tape]:
    """The run's own tape under "", and one for each call, which is only played if that call runs again."""
    answered = {event.request for event in past if isinstance(event, ev.ModelReplied)}
    kept: list[ev.Event] = []
    for event in past:
        if isinstance(event, ev.RunFinished) and event.status == "failed":
            while kept and ev.is_unwinding(kept[-1]):
                if isinstance(kept.pop(), ev.ReplyRefused):  # served again, the reply would only be refused again
                    while kept and isinstance(kept[-1], ev.ModelRequested | ev.ModelReplied):
                        kept.pop()
        elif event.place and not (isinstance(event, ev.ModelRequested) and event.request not in answered):
            kept.append(event)
    by_call: defaultdict[str, list[ev.Event]] = defaultdict(list)
    for event in kept:
        by_call[tape_of(event.place or "")].append(event)
    return defaultdict(Tape, {call: Tape(events) for call, events in by_call.items()})
