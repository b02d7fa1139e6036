"""Finds and runs the function behind a key of the run screen. Its module is imported when the key is first pressed."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from types import ModuleType

from amph_tui.console.handle import RunHandle

_DEBUGGER = ("edit", "prompt", "search", "breakpoints", "grant", "rules", "undo", "rethink", "model")
_RUNS = ("fork", "diff", "export", "experiment", "save_case", "report")
_STEERING = ("pause", "step", "note", "rehearsal", "continue", "warnings", "stop", "quit", "launcher", "go_on")
_FILES = ("files", "rewind")
_PROGRAM = ("send_input", "hold_replies")
KEY_IDS = (*_DEBUGGER, *_RUNS, *_STEERING, "end_call", "reload", "output", *_FILES, *_PROGRAM)


def perform(run: RunHandle, key_id: str) -> None:
    """Call the function that is named after the key's id. A coroutine continues in a Textual worker."""
    name = "continue_run" if key_id == "continue" else key_id
    function: Callable[[RunHandle], Awaitable[None] | None] = getattr(_module_of(key_id), name)
    if inspect.isawaitable(outcome := function(run)):
        run.app.run_action_worker(outcome)


def _module_of(key_id: str) -> ModuleType:
    if key_id in _DEBUGGER:
        from amph_tui.console.debugger import actions as debugger

        return debugger
    if key_id in _FILES:
        from amph_tui.console.files import actions as files

        return files
    if key_id in _PROGRAM:
        from amph_tui.console.steering import program

        return program
    if key_id in _RUNS:
        from amph_tui.console.runs import actions as runs

        return runs
    from amph_tui.console.steering import actions as steering

    return steering
