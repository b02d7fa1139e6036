"""What events do to the tree of agents."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import dropwhile, takewhile
from typing import Any

from amph_tui.protocol import events as ev
from amph_tui.state.reducers.registry import reduces
from amph_tui.state.run_data import RunData
from amph_tui.state.views import ContextView, StepPosition


@reduces(ev.ContextOpened)
def _context_opened(state: RunData, event: ev.ContextOpened) -> None:
    if event.context in state.contexts:
        raise ValueError("A context is opened only once.")
    place, parent = event.place or "", state.context_at(event.place)
    call = _call_around(state, place, parent)
    state.contexts[event.context] = ContextView(
        event.agent,
        event.context_schema,
        parent,
        run_goal=event.goal,
        place=place,
        seq=event.seq,
        call=call,
        calls_before=len(state.calls),
        under=next_step_of(state, state.contexts[parent]),
    )
    state.open_contexts.append(event.context)
    if call:
        state.contexts_in_call[call] = (*state.contexts_in_call.get(call, ()), event.context)


def _call_around(state: RunData, place: str, parent: int) -> str | None:
    """The parent's call that this place is inside of. A call's place is that of its group, `#`, and its position."""
    group, _, position = place[: max(0, place.rfind(">"))].rpartition("#")
    if not position.isdecimal():
        return None
    from_its_last = dropwhile(lambda call: call.place != group, reversed(state.calls))
    calls = list(takewhile(lambda call: call.place == group, from_its_last))[::-1][int(position) :]
    return calls[0].call if calls and calls[0].context == parent else None


@reduces(ev.ContextClosed)
def _context_closed(state: RunData, event: ev.ContextClosed) -> None:
    if event.error:
        state.unwound.append(event.context)
    close_context(state, event.context, failed=event.error)
    state.contexts[event.context].answer = event.answer


@reduces(ev.ContextReopened)
def _context_reopened(state: RunData, event: ev.ContextReopened) -> None:
    state.contexts[event.context].state, state.contexts[event.context].answer = "running", None
    state.open_contexts = [*state.open_contexts, event.context]


def close_context(state: RunData, number: int, *, failed: bool) -> None:
    context = state.contexts[number]
    context.state, context.stage, context.thought, context.decision = "failed" if failed else "done", None, "", None
    state.open_contexts = [other for other in state.open_contexts if other != number]


def next_step_of(state: RunData, context: ContextView) -> StepPosition:
    return StepPosition(context.history or 0, len(state.history_of(context).steps))


def settle_under(state: RunData, step: StepPosition, calls: Iterable[str]) -> None:
    """Move the agents that these calls ran under their step, in case other steps were added while they worked."""
    for number in (number for call in calls for number in state.contexts_in_call.get(call, ())):
        context = state.contexts[number]
        if context.under and context.under.history == step.history:
            context.under = step
            if (history := state.history_of(context)).context == number and history.under:
                history.under = step if history.under.history == step.history else history.under


def spend(state: RunData, number: int, usage: dict[str, Any]) -> None:
    state.spending.add(**usage)
    while number:
        state.contexts[number].spending.add(**usage)
        number = state.contexts[number].parent or 0
