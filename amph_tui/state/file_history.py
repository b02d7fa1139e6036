"""Which checkpoints belong to which steps."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # the console imports this before its first frame
    from amph_tui.protocol.events import FilesChanged
    from amph_tui.state.run_state import RunState
    from amph_tui.state.views import CallView, StepView


class Span(NamedTuple):
    """A time in which only the run changed the files."""

    time: float
    before: str
    after: str


def changes_of(state: RunState, step: StepView) -> list[FilesChanged]:
    calls = (step.data.calls or ()) if state.file_changes else ()
    return [changed for call in calls if (changed := state.file_changes.get(call.call))]


def spans(state: RunState) -> list[Span]:
    """One for each group of calls that may have written, in order."""
    after = {call: changed.after for changed in state.file_changes.values() for call in changed.calls}
    groups: dict[str | None, Span] = {}
    for call in state.calls:
        if call.checkpoint and call.started_at:
            name = call.checkpoint.name
            groups.setdefault(call.place, Span(call.started_at, name, after.get(call.call, name)))
    return list(groups.values())


def writing_calls_from(state: RunState, step: int) -> list[CallView]:
    """The calls that may have written, from a step of the run's own history on."""
    since = state.histories[0].steps[step - 1].seq if step else 0
    return [call for call in state.calls if call.checkpoint and call.checkpoint.seq > since]


def checkpoint_before(state: RunState, step: int) -> str | None:
    """The files before a step of the run's own history: as the first call from there on that may write found them.

    If there is no such call, they are as the last one left them. None if the run has no checkpoint.
    """
    if later := [call.checkpoint for call in writing_calls_from(state, step) if call.checkpoint]:
        return min(later).name
    return next((span.after for span in reversed(spans(state))), None)
