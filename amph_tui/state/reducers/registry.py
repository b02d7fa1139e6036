"""The table from each type of event to its reducer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from amph_tui.protocol import events as ev
from amph_tui.state.run_data import RunData

STREAMED_CHARACTERS_KEPT = 20_000
E = TypeVar("E", bound=ev.Event)
REDUCERS: dict[type[ev.Event], Callable[[RunData, Any], None]] = {}


def reduces(kind: type[E]) -> Callable[[Callable[[RunData, E], None]], Callable[[RunData, E], None]]:
    def register(reducer: Callable[[RunData, E], None]) -> Callable[[RunData, E], None]:
        REDUCERS[kind] = reducer
        return reducer

    return register
