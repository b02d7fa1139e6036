"""Opening the console from a script."""

from __future__ import annotations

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
    from amph_tui.cli.running import mode_of, start_and_follow
    from amph_tui.cli.signals import running_loop
    from amph_tui.client import RunClient
    from amph_tui.config.options import RunOptions
    from amph_tui.loading.launch import Launch
    from amph_tui.loading.loader import WatchCalled, loading

    if isinstance(agent, Launch):
        keywords = {"llm": agent.llm, "toolkits": agent.toolkits} | agent.keywords | keywords
        agent = agent.agent
    launch = Launch(agent, **keywords)
    if loading.get():
        raise WatchCalled(launch)
    if running_loop():
        raise RuntimeError("watch() runs an event loop of its own: call it from plain code, without `await`.")
    client, options = RunClient(Path.cwd()), RunOptions()
    start_and_follow(client, lambda: client.start(options, launch=launch), options, mode_of({}), {"watch": True})
    return client.latest.finished.answer if client.latest and client.latest.finished else None
