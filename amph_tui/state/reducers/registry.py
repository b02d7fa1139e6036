"""The table from each type of event to its fold."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from amph_tui.protocol import events as ev

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState

STREAM_KEPT = 20_000
E = TypeVar("E", bound=ev.Event)
FOLDS: dict[type[ev.Event], Callable[[RunState, Any], None]] = {}


def folds(kind: type[E]) -> Callable[[Callable[[RunState, E], None]], Callable[[RunState, E], None]]:
    def register(fold: Callable[[RunState, E], None]) -> Callable[[RunState, E], None]:
        FOLDS[kind] = fold
        return fold

    return register
