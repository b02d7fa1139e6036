"""Connecting a run to its MCP servers. The run waits for a limited time, and slow servers join it later."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Sequence
from typing import TYPE_CHECKING

from amph_tui.config.folders import log_path
from amph_tui.toolkits.mcp.servers import Servers, start_servers
from amph_tui.tools.spec import ToolSpec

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
    taken: Sequence[str],
    recorded: Sequence[str],
    *,
    needs_all: bool,
) -> AsyncIterator[list[ToolSpec]]:
    """Yield the tools that are ready in time, and offer later ones to the run as they arrive.

    A resumed run waits for its `recorded` tools.
    """
    link.seam.keep_secret(secret for config in configs for secret in config.secrets() if "://" not in secret)
    async with start_servers(configs, log_path(link.run), taken, GIVE_UP_SECONDS, link.config.secrets) as servers:
        try:
            tools = await _wait_for_tools(link, servers, None if needs_all else recorded)
        finally:
            link.progress("")
        for name in servers.starting:
            link.seam.warn(f"MCP server {name} has not answered yet. The run goes on, and gets its tools if it does.")
        late_tools = asyncio.create_task(_offer_late_tools(link, servers, recorded))
        try:
            yield tools
        finally:
            late_tools.cancel()


async def _wait_for_tools(link: LocalRun, servers: Servers, needed: Sequence[str] | None) -> list[ToolSpec]:
    deadline = time.monotonic() + START_SECONDS
    tools: list[ToolSpec] = []
    shown: list[str] = []
    while True:
        arrived = servers.take()
        tools += arrived.tools
        for problem in arrived.problems:
            link.seam.warn(problem)
        if arrived.tools and needed is not None and set(needed) <= {tool.tool_name for tool in tools}:
            deadline = min(deadline, time.monotonic() + STRAGGLER_SECONDS)
        if not servers.starting or time.monotonic() >= deadline:
            return sorted(tools, key=lambda tool: tool.tool_name)
        if link.closing.is_set():
            raise asyncio.CancelledError
        if shown != servers.starting:
            shown = servers.starting
            link.progress(f"Connecting to MCP: {', '.join(shown)}")
        await servers.wait(0.1)


async def _offer_late_tools(link: LocalRun, servers: Servers, recorded: Sequence[str]) -> None:
    while servers.starting:
        await servers.wait()
        arrived = servers.take()
        # The run already has stand-ins for its recorded tools, and keeps them.
        link.seam.offered_tools.offer(
            {tool.tool_name: tool for tool in arrived.tools if tool.tool_name not in recorded}
        )
        for problem in arrived.problems:
            link.seam.warn(problem)
