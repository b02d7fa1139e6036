"""The score of a run that belongs to an eval."""

from __future__ import annotations

from typing import Literal

from amph_tui.models.base import Usage
from amph_tui.protocol.events.base import Event
from amph_tui.protocol.trials import Check


class Scored(Event):
    """It comes just before `run_finished`, so a run cannot end with its scoring undone."""

    type: Literal["scored"] = "scored"
    passed: bool
    checks: list[Check]
    code: str | None = None
    """The hash of the agent's source."""
    usage: Usage | None = None
    """What the judge used. It counts towards the run's tokens and cost."""

    @property
    def faults(self) -> list[str]:
        return [str(check) for check in self.checks if not check.passed]
