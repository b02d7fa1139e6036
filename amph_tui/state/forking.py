"""Where a run is cut between two steps, for a fork and for the timeline."""

import time
from collections.abc import Sequence

from amph_tui.protocol import events as ev

_AFTER_A_STEP = {ev.CycleStarted, ev.UnitStarted, ev.UnitFinished, ev.OutOfAttempts, ev.RunFinished}


def is_cut(event: ev.Event, *, adds_a_step: bool) -> bool:
    """Whether this event comes after the end of the previous step, including its `after_action`."""
    return adds_a_step or type(event) in _AFTER_A_STEP


def fork_events(events: Sequence[ev.Event], at: int, run: str) -> list[ev.Event]:
    """A copy of everything up to and including step `at - 1` of the run's own history, under a new id."""
    steps = {e.index: n for n, e in enumerate(events) if isinstance(e, ev.StepAdded) and e.history == 0}
    if not events or not 0 <= at <= len(steps):
        raise ValueError(f"A fork of this run can be at step 0 to {len(steps)}, not at {at}.")
    cut = 1
    if at:
        later = range(steps[at - 1] + 1, len(events))
        cut = next((n for n in later if is_cut(events[n], adds_a_step=n == steps.get(at))), len(events))
    copied = [event.model_copy(update={"run": run, "id": None}) for event in events[:cut]]
    return [*copied, ev.RunForked(run=run, seq=copied[-1].seq + 1, time=time.time(), parent=events[-1].run, at=at)]
