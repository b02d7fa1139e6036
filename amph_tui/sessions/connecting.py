"""Connecting a run to its MCP servers. The run waits for a limited time, and slow servers join it later."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from amph_tui.config.folders import log_path
from amph_tui.formats.run_format import in_format
from amph_tui.toolkits.mcp.config import in_workspace
from amph_tui.toolkits.mcp.servers import Servers, start_servers

if TYPE_CHECKING:
    from amph_tui.sessions.local_run import LocalRun
    from amph_tui.toolkits import ServerConfig

STRAGGLER_SECONDS = 2.0
"""How long a run waits for the other servers once one is ready."""
START_SECONDS = 15.0
"""How long a run waits while no server is ready, or for tools that it needs."""
GIVE_UP_SECONDS = 120.0
"""This is long because the first run of `npx` or `uvx` downloads the server."""


@contextlib.asynccontextmanager
async def connected(
    link: LocalRun,
    configs: Sequence[ServerConfig],
    workspace: Path,
    taken: Sequence[str],
    run_format: int,
    needed: Sequence[str] | None,
) -> AsyncIterator[list[str]]:
    """Yield the names of the tools that are ready in time. From then on, the run follows what its servers offer.

    It waits longer for the `needed` tools. None stands for all of them.
    """
    configs = [in_workspace(config, workspace) for config in configs]
    link.seam.keep_secret(secret for config in configs for secret in config.secrets() if "://" not in secret)
    async with contextlib.AsyncExitStack() as stack:
        with in_format(run_format):
            starting = start_servers(configs, log_path(link.run), taken, GIVE_UP_SECONDS, link.config.secrets)
            servers = await stack.enter_async_context(starting)
        try:
            await _wait_for_tools(link, servers, needed)
        finally:
            link.progress("")
        for name in servers.starting:
            link.seam.warn(f"MCP server {name} has not answered yet. The run goes on, and gets its tools if it does.")
        link.seam.offered_tools.follow(servers.sources)
        stack.callback(asyncio.create_task(_report_late_problems(link, servers)).cancel)
        yield sorted(tool.tool_name for tool in servers.tools)


async def _wait_for_tools(link: LocalRun, servers: Servers, needed: Sequence[str] | None) -> None:
    deadline = time.monotonic() + START_SECONDS
    shown: list[str] = []
    while True:
        for problem in servers.take_problems():
            link.seam.warn(problem)
        if servers.tools and needed is not None and set(needed) <= {tool.tool_name for tool in servers.tools}:
            deadline = min(deadline, time.monotonic() + STRAGGLER_SECONDS)
        if not servers.starting or time.monotonic() >= deadline:
            return
        if link.closing.is_set():
            raise asyncio.CancelledError
        if shown != servers.starting:
            shown = servers.starting
            link.progress(f"Connecting to MCP: {', '.join(shown)}")
        await servers.wait(0.1)


async def _report_late_problems(link: LocalRun, servers: Servers) -> None:
    while servers.starting:
        await servers.wait()
        for problem in servers.take_problems():
            link.seam.warn(problem)
