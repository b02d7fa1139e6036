"""The first events of a run that goes on from the middle of another."""

import time
from collections.abc import Sequence

from amph_tui.protocol import events as ev

# What follows a step once its `after_action` is over.
_NEXT_THING = (ev.CycleStarted, ev.UnitStarted, ev.UnitFinished, ev.OutOfAttempts, ev.RunFinished)


def fork_events(events: Sequence[ev.Event], at: int, run: str) -> list[ev.Event]:
    """A copy of everything up to and including step `at - 1`, under a new id."""
    steps = {e.index: n for n, e in enumerate(events) if isinstance(e, ev.StepAdded) and e.history == 0}
    if not events or not 0 <= at <= len(steps):
        raise ValueError(f"A fork of this run can be at step 0 to {len(steps)}, not at {at}.")
    cut = 1
    if at:
        later = range(steps[at - 1] + 1, len(events))
        cut = next((n for n in later if _is_next_thing(events[n], at)), len(events))
    copied = [event.model_copy(update={"run": run, "id": None}) for event in events[:cut]]
    return [*copied, ev.RunForked(run=run, seq=copied[-1].seq + 1, time=time.time(), parent=events[-1].run, at=at)]


def _is_next_thing(event: ev.Event, at: int) -> bool:
    return isinstance(event, _NEXT_THING) or (
        isinstance(event, ev.StepAdded) and (event.history, event.index) == (0, at)
    )
