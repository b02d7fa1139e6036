"""Helpers for testing an agent."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from amph_tui.models.scripted import ScriptedLLM

if TYPE_CHECKING:
    from amph_tui.loading.launch import Launch

__all__ = ["ScriptedLLM", "check_run"]


def check_run(path: str | os.PathLike[str], agent: str | os.PathLike[str] | Launch | None = None) -> None:
    """Replay an exported run against today's agent code. No model is called and no tool runs.

    Raises AssertionError with a diff at the first request that changed. `agent` is a `Launch`, or an AGENT as the
    command line takes it; without one, the file that the run names is loaded.
    """
    __tracebackhide__ = True
    from amph_tui.config.options import LaunchError
    from amph_tui.sessions.checking import check

    try:
        outcome = check(Path(path), os.fspath(agent) if isinstance(agent, os.PathLike) else agent, Path.cwd(), print)
    except LaunchError as error:
        raise AssertionError(f"{path} could not be checked. {error.message}\n{error.detail}".rstrip()) from None
    if outcome.status != "finished":
        raise AssertionError(f"{path}: {outcome.reason}\n{outcome.detail}".rstrip())
