"""Opening the console from a script."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from amph_tui.engine.agent import AmphibiousAutoma
    from amph_tui.loading.launch import Launch


def watch(
    agent: AmphibiousAutoma[Any] | Callable[..., AmphibiousAutoma[Any]] | Launch, /, **keywords: Any
) -> str | None:
    """Run an agent in the console, and return its answer, or None if it gave none. Takes what `Launch` takes.

    The run is journalled like any other. With no terminal, it prints lines as `--headless` does.
    """
    from amph_tui.cli.running import attend, mode_of
    from amph_tui.client import RunClient
    from amph_tui.config.options import RunOptions
    from amph_tui.loading.launch import Launch
    from amph_tui.loading.loader import Watched, loading

    if isinstance(agent, Launch):
        keywords = {"llm": agent.llm, "toolkits": agent.toolkits} | agent.keywords | keywords
        agent = agent.agent
    launch = Launch(agent, **keywords)
    if loading.get():
        raise Watched(launch)
    if asyncio._get_running_loop():
        raise RuntimeError("watch() runs an event loop of its own: call it from plain code, without `await`.")
    desk, options = RunClient(Path.cwd()), RunOptions()
    attend(desk, lambda: desk.start(options, launch=launch), options, mode_of({}), {"watch": True})
    return desk.latest.finished.answer if desk.latest and desk.latest.finished else None
