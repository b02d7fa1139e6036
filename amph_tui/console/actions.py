"""Actions that live in screens of their own, which are imported only when their key is pressed."""

from __future__ import annotations

import importlib
import inspect
from typing import Any

from textual.app import App

_MODULES = {
    "debugger.actions": ("edit", "prompt", "search", "breakpoints", "grant", "rules", "undo", "rethink", "model"),
    "runs.actions": ("fork", "timeline", "earlier", "later", "diff", "runs"),
    "screens.verdicts": ("always", "modify", "reject", "decide_all", "open_card"),
    "screens.steering": (
        "pause", "step", "note", "answer", "rehearsal", "continue", "warnings", "stop", "quit", "launcher",
    ),
}  # fmt: skip
MODULE_OF = {action: module for module, actions in _MODULES.items() for action in actions}


def perform(app: App[Any], action: str, subject: object) -> None:
    """Call the action's function with the run's handle (`runs` takes the app). A coroutine goes on in a worker."""
    module = importlib.import_module(f"amph_tui.console.{MODULE_OF[action]}")
    outcome = getattr(module, "carry_on" if action == "continue" else action)(subject)
    if inspect.isawaitable(outcome):
        app.run_worker(outcome, group="actions")
