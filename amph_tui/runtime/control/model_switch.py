"""The operator's hold on the model: switching to another one, and cancelling a reply in progress."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from amph_tui.models.base import Model
from amph_tui.state.model_in_use import model_changes
from amph_tui.state.run_state import RunState


class ModelSwitch:
    def __init__(self, make_model: Callable[[str, str | None], Model] | None) -> None:
        self.model: Model | None = None
        self.choice: dict[str, Any] | None = None
        """The name and base URL of `model`, as an edit records them. An empty base URL means none."""
        self._make_model = make_model
        self._in_progress: dict[asyncio.Task[Any], tuple[bool, Callable[[], bool]]] = {}

    def switch(self, value: Any) -> None:
        """Takes the value of an edit of `run.model`. None goes back to the agent's own model.

        With no base URL the model stays on the run's server, and an empty one means the provider's own address.
        """
        choice = {"name": value} if isinstance(value, str) else value
        if choice is None:
            self.model = self.choice = None
            return
        named = isinstance(choice, dict) and isinstance(choice.get("name"), str) and choice["name"].strip()
        if not named or set(choice) - {"name", "base_url"} or not isinstance(choice.get("base_url"), str | None):
            raise ValueError('expected a model\'s name, or {"name": ..., "base_url": ...}')
        self.model = self._make(named, choice.get("base_url"))
        self.choice = {"name": self.model.name, "base_url": getattr(self.model, "address", None) or ""}

    def restore(self, state: RunState) -> None:
        """Go on with the model that the operator last chose in an earlier process."""
        changes = [change for edit in state.edits for change in model_changes(edit.event)]
        if changes and (choice := changes[-1].value):
            self.choice = choice
            self.model = self._make(choice["name"], choice.get("base_url"))

    @contextmanager
    def cancellable(self, task: asyncio.Task[Any], is_reply: bool, may_cancel: Callable[[], bool]) -> Iterator[None]:
        """The task gets a reply, or else prepares the model."""
        self._in_progress[task] = is_reply, may_cancel
        try:
            yield
        finally:
            del self._in_progress[task]

    def cancel_replies(self, *, and_preparations: bool) -> None:
        for task, (is_reply, may_cancel) in self._in_progress.items():
            if (is_reply or and_preparations) and may_cancel():
                task.cancel()

    def _make(self, name: str, base_url: str | None) -> Model:
        if self._make_model is None:
            raise ValueError("this run cannot switch models")
        return self._make_model(name, base_url)
