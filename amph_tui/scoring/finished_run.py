"""What a scorer is given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amph_tui.config.folders import files_folder
from amph_tui.protocol.trials import Case
from amph_tui.state.run_state import RunState


@dataclass(frozen=True)
class FinishedCall:
    tool: str
    arguments: dict[str, Any]
    ran: bool
    """False if it was rejected, or if its arguments were invalid."""
    success: bool
    result: Any
    error: str | None


@dataclass(frozen=True)
class FinishedRun:
    """A run whose agent is done. Values are in JSON form, as the journal has them."""

    id: str
    goal: str
    answer: str | None
    fields: dict[str, Any]
    """The context's own fields, at the end."""
    calls: list[FinishedCall]
    """In order, with those of sub-agents."""
    case: dict[str, Any]
    """The case's name, its expectations, and its columns that fill no field."""
    steps: int
    tokens: int
    cost: float
    _workspace: Callable[[], Path] = field(repr=False)

    @property
    def workspace(self) -> Path:
        """The run's own copy of the workspace."""
        return self._workspace()

    @property
    def folder(self) -> Path:
        """What `run_folder()` gave its tools."""
        return files_folder(self.id)


def finished_run(state: RunState, answer: str | None, case: Case, workspace: Callable[[], Path]) -> FinishedRun:
    calls = []
    for call in (call for call in state.calls if call.kind == "tool" and call.state != "dropped"):
        end, ran = call.outcome, call.started_at is not None
        error = end.error if end else "It was rejected." if call.state == "rejected" else "It did not end."
        calls.append(FinishedCall(call.tool, call.arguments, ran, bool(end and end.success), end and end.result, error))
    fields = state.contexts[0].own_fields
    columns = {"case": case.name, **case.carried, **case.expects.model_dump()}
    spent, steps = state.spending, len(state.histories[0].steps)
    return FinishedRun(
        state.run, state.goal, answer, fields, calls, columns, steps, spent.tokens, spent.cost, workspace
    )
