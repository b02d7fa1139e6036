"""The operator's hold on the model: switching to another one, and cancelling a reply in progress."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from amph_tui.models.base import Model
from amph_tui.protocol.paths import ModelPath, parse_path
from amph_tui.state.run_state import RunState


class ModelSwitch:
    def __init__(self, make_model: Callable[[str, str | None], Model] | None) -> None:
        self.model: Model | None = None
        self.choice: dict[str, Any] | None = None
        """The name and base URL of `model`, as an edit records them."""
        self._make_model = make_model
        self._replies_in_progress: set[asyncio.Task[Any]] = set()

    def switch(self, value: Any) -> None:
        """Takes the value of an edit of `run.model`. None goes back to the agent's own model."""
        choice = {"name": value} if isinstance(value, str) else value
        if choice is None:
            self.model = self.choice = None
            return
        named = isinstance(choice, dict) and str(choice.get("name") or "").strip()
        if not named or set(choice) - {"name", "base_url"}:
            raise ValueError('expected a model\'s name, or {"name": ..., "base_url": ...}')
        self.model = self._make(choice["name"].strip(), choice.get("base_url") or None)
        address = getattr(self.model, "address", None) if choice.get("base_url") else None
        self.choice = {"name": self.model.name, "base_url": address}

    def restore(self, state: RunState) -> None:
        """Go on with the model that the operator chose in an earlier process, if the run was still using it."""
        changes = (change for edit in reversed(state.edits) for change in reversed(edit.event.changes))
        choice = next((change.value for change in changes if parse_path(change.field) == ModelPath()), None)
        if choice and choice["name"] == state.model:
            self.choice = choice
            self.model = self._make(choice["name"], choice.get("base_url"))

    @contextmanager
    def cancellable(self, reply: asyncio.Task[Any]) -> Iterator[None]:
        self._replies_in_progress.add(reply)
        try:
            yield
        finally:
            self._replies_in_progress.discard(reply)

    def cancel_replies(self) -> None:
        for task in self._replies_in_progress:
            task.cancel()

    def _make(self, name: str, base_url: str | None) -> Model:
        if self._make_model is None:
            raise ValueError("this run cannot switch models")
        return self._make_model(name, base_url)
