"""When a background run parks, and whether it is still paused when it resumes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Pause
from amph_tui.protocol.stored_names import HANDOVER

if TYPE_CHECKING:
    from amph_tui.sessions.local_run import LocalRun


@dataclass(frozen=True)
class ParkingDelays:
    """How many seconds a run that is waiting for a person keeps its process before it parks."""

    waiting: float
    after_command: float
    """The delay after a pause, an edit or a note, since more commands tend to follow."""
    max_question_timeout: float
    """The longest time-out of a question that is waited out. A time-out does not run while the run is parked."""


FLEET_WORKER_DELAYS = ParkingDelays(waiting=0, after_command=10, max_question_timeout=60)


DETACHED_DELAYS = ParkingDelays(waiting=600, after_command=600, max_question_timeout=math.inf)
"""Long enough for someone who is about to attach. Waking replays the run, and its agent file may have changed."""


def park_for_handover(link: LocalRun) -> None:
    """Park a run once its calls in flight have finished, so that another process can continue it."""
    link.send(Pause(id=HANDOVER))
    link.hang_up()


def was_paused(past: Sequence[ev.Event]) -> bool:
    """Return whether the run resumes paused. A person's pause does, but one for a failing model is lifted to retry."""
    has_continued = False
    for event in reversed(past):
        # A resume lifts a pause only if it recorded something new, and not if its process died during the replay.
        has_continued |= event.place is not None
        if isinstance(event, ev.Resumed) or (has_continued and isinstance(event, ev.RunResumed)):
            return False
        if isinstance(event, ev.Paused) and event.id != HANDOVER:
            return event.cause in ("operator", "breakpoint", "fork")
    return False
