"""A run's state after any of its steps, from the nearest kept copy.

The copies share their finished steps, calls and requests, so a copy takes microseconds for each thousand steps. What
an event can still change is copied first: by `_branch` if it is open, and by `_apply` if the event names it.
"""

from __future__ import annotations

import copy
import dataclasses
from bisect import bisect_right
from collections.abc import Iterable
from typing import Any, TypeVar

from amph_tui.protocol import events as ev
from amph_tui.protocol.paths import StepPath, parse_path
from amph_tui.state.forking import is_cut
from amph_tui.state.run_state import RunState
from amph_tui.state.views import CallView, HistoryView

MOST_COPIES = 64

_BEFORE_THE_FIRST = {ev.CycleStarted, ev.StepAdded, ev.RunFinished}
_ABOUT_A_CALL = {ev.ApprovalRequested, ev.ApprovalResolved, ev.ToolStarted, ev.ToolFinished, ev.OutcomeUnknown}

T = TypeVar("T")


class PastStates:
    def __init__(self, stride: int = 1024) -> None:
        """`stride` is the number of events between kept copies. It doubles whenever there are too many of those."""
        self._stride = stride
        self._events: list[ev.Event] = []
        self._cuts: list[int] = []
        self._latest = RunState()
        self._copies = [(0, RunState())]

    @property
    def seq(self) -> int:
        return self._latest.seq

    def knows(self, steps: int) -> bool:
        """Whether the state after this many steps is final."""
        return steps < len(self._cuts)

    def cut(self, steps: int) -> int:
        """How many events make the state after so many steps."""
        return self._cuts[steps] if self.knows(steps) else len(self._events)

    def extend(self, events: Iterable[ev.Event]) -> None:
        for event in events:
            steps = self._latest.steps
            cuts_here = is_cut(event, adds_a_step=type(event) is ev.StepAdded)
            # Before the first step, the timeline shows the first unit as started, so that the panes are not empty.
            if len(self._cuts) == steps and cuts_here and (steps or type(event) in _BEFORE_THE_FIRST):
                self._cuts.append(len(self._events))
            _apply(self._latest, event)
            self._events.append(event)
            if len(self._events) % self._stride == 0:
                self._copies.append((len(self._events), _branch(self._latest)))
                if len(self._copies) > MOST_COPIES:
                    self._stride *= 2
                    self._copies = self._copies[::2]

    def after(self, steps: int) -> RunState:
        cut = self.cut(steps)
        start, kept = self._copies[bisect_right(self._copies, cut, key=lambda pair: pair[0]) - 1]
        state = _branch(kept)
        for event in self._events[start:cut]:
            _apply(state, event)
        return state


def _branch(original: RunState) -> RunState:
    state = _copy_with_containers(original)
    state.spending = copy.copy(state.spending)
    state.contexts = {number: _copy_with_containers(view) for number, view in state.contexts.items()}
    for context in state.contexts.values():
        context.spending = copy.copy(context.spending)
    state.histories = {number: _copy_with_containers(view) for number, view in state.histories.items()}
    state.edits = [copy.copy(edit) for edit in state.edits]
    state.units = [copy.copy(unit) for unit in state.units]
    state.open_phases = [copy.copy(phase) for phase in state.open_phases]
    state.unwound = [copy.copy(closed) for closed in state.unwound]
    for view in (*state.open_phases, *state.unwound):
        if (number := getattr(view, "number", None)) is not None:
            state.phases[number] = view  # type: ignore[assignment]
    state.pending = state.pending.copy()
    for call in state.open_calls.values():
        _copy_call(state, call)
    for number in (0, *state.open_contexts):
        if (request := state.contexts[number].last_think) is not None:
            _copy_request(state, request)
    return state


def _apply(state: RunState, event: Any) -> None:
    kind = type(event)
    if kind in _ABOUT_A_CALL:
        if event.call not in state.pending.calls:
            _copy_call(state, state.calls_by_id[event.call])
    elif kind is ev.ModelReplied or kind is ev.ModelFailed:
        if event.request != state.delta_base and event.request in state.requests:
            _copy_request(state, event.request)
    elif kind is ev.StepChanged:
        _copy_steps(state.histories[event.history], [event.index])
    elif kind is ev.PolicyFired:
        history = state.history_of(state.contexts[state.context_at(event.place)])
        _copy_steps(history, [item.index for item in event.acquired])
    elif kind is ev.ContextEdited:
        paths = [parse_path(change.field) for change in event.changes]
        history = state.history_of(state.contexts[event.context])
        _copy_steps(history, [path.index for path in paths if isinstance(path, StepPath)])
    state.apply(event)


def _copy_with_containers(view: T) -> T:
    twin: Any = copy.copy(view)
    for field in dataclasses.fields(twin):
        if isinstance(value := getattr(twin, field.name), list | dict | set):
            setattr(twin, field.name, value.copy())
    return twin  # type: ignore[no-any-return]


def _copy_call(state: RunState, call: CallView) -> None:
    at = next(at for at in reversed(range(len(state.calls))) if state.calls[at] is call)
    state.calls[at] = state.calls_by_id[call.call] = copy.copy(call)


def _copy_request(state: RunState, request: int) -> None:
    state.requests[request] = copy.copy(state.requests[request])


def _copy_steps(history: HistoryView, indexes: list[int]) -> None:
    for index in indexes:
        if 0 <= index < len(history.steps):
            history.steps[index] = copy.copy(history.steps[index])
