"""Connecting to a run's MCP servers, all at once, and naming their tools."""

import asyncio
import contextlib
import hashlib
import logging
import os
import re
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from amph_tui.context.tools import ToolSpec
from amph_tui.context.user_files import Source
from amph_tui.context.values import one_line
from amph_tui.toolkits.mcp_config import ServerConfig

MAX_NAME = 64


@dataclass
class Connected:
    tools: list[ToolSpec] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@contextlib.asynccontextmanager
async def connect_servers(
    configs: Iterable[ServerConfig],
    log_path: Source | None = None,
    taken_names: Iterable[str] = (),
    deadline: float = 15,
) -> AsyncIterator[Connected]:
    """The tools of the servers that answer within `deadline` seconds, and a line about each of the others.

    What the servers write to standard error is appended to `log_path`.
    """
    connected, taken = Connected(), set(taken_names)
    servers: dict[str, ServerConfig] = {}
    for config in configs:
        if servers.setdefault(config.name, config) != config:
            connected.problems.append(f"MCP server {config.name}: two servers have this name; the first is used.")
    if not servers:
        yield connected
        return

    from jsonschema import SchemaError

    from amph_tui.toolkits.mcp_connection import Connection
    from amph_tui.toolkits.mcp_tools import McpTool

    with _log(log_path) as log:
        connections = [Connection(servers[name], log, deadline) for name in sorted(servers)]
        try:
            problems = await asyncio.gather(*(connection.open() for connection in connections))
            for connection, problem in zip(connections, problems, strict=True):
                server = connection.config.name
                if problem:
                    ran = log_path and connection.config.command and problem.startswith(("no answer", "it closed"))
                    where = f" What it printed is in {os.fspath(log_path)}." if ran and log_path else ""
                    connected.problems.append(f"MCP server {server}: {problem}.{where}")
                    continue
                for tool in connection.tools:
                    try:
                        connected.tools.append(McpTool(_name(server, tool.name, taken), tool, connection))
                    except SchemaError as error:
                        cause = f"its schema is not valid: {one_line(error.message, 200)}"
                        connected.problems.append(f"MCP server {server}: the tool {tool.name} is left out; {cause}.")
            yield connected
        finally:
            await asyncio.gather(*(connection.close() for connection in connections))


def _name(server: str, tool: str, taken: set[str]) -> str:
    """Always with the server's name, so that a rule means the same tool whichever other servers are up."""
    whole = f"{server}__{tool}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", whole)
    while len(name) > MAX_NAME or name in taken:
        whole = hashlib.sha256(whole.encode(errors="replace")).hexdigest()
        name = f"{name[: MAX_NAME - 7]}_{whole[:6]}"
    taken.add(name)
    return name


@contextlib.contextmanager
def _log(path: Source | None) -> Iterator[TextIO]:
    """The servers' log. The SDK's warnings go there too, where they would otherwise paint over the screen."""
    if path:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path or os.devnull, "a", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
        handler, logger = logging.StreamHandler(log), logging.getLogger("mcp")
        handler.setLevel(logging.WARNING)
        logger.addHandler(handler)
        try:
            yield log
        finally:
            logger.removeHandler(handler)
