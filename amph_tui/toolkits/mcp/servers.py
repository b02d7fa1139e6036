"""Connecting to a run's MCP servers, all at once, and naming their tools."""

import asyncio
import contextlib
import hashlib
import logging
import os
import re
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from amph_tui.formats.display import one_line
from amph_tui.formats.user_files import Source
from amph_tui.toolkits.log_pipe import LogPipe
from amph_tui.toolkits.mcp.config import ServerConfig
from amph_tui.tools.spec import ToolSpec

if TYPE_CHECKING:
    from amph_tui.toolkits.mcp.connection import ConnectFailure, Connection

MAX_NAME = 64


@dataclass
class Connected:
    tools: list[ToolSpec] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class Servers:
    """Connections that are being opened, all at once."""

    def __init__(self, connections: "list[Connection]", log_path: Source | None, taken_names: Iterable[str]) -> None:
        self._opening = {connection: asyncio.create_task(connection.open()) for connection in connections}
        self._connections, self._log_path, self._taken = connections, log_path, set(taken_names)
        self.problems: list[str] = []

    @property
    def starting(self) -> list[str]:
        """The names of the servers that `take` has not reported yet."""
        return [connection.config.name for connection in self._opening]

    async def wait(self, seconds: float | None = None, *, for_all: bool = False) -> None:
        if self._opening:
            when = asyncio.ALL_COMPLETED if for_all else asyncio.FIRST_COMPLETED
            await asyncio.wait(self._opening.values(), timeout=seconds, return_when=when)

    def take(self) -> Connected:
        """The tools and the problems that are new since the last call."""
        arrived, self.problems = Connected(problems=self.problems), []
        for connection in [connection for connection, task in self._opening.items() if task.done()]:
            if failure := self._opening.pop(connection).result():
                arrived.problems.append(self._describe(connection, failure))
            else:
                self._add_tools(connection, arrived)
        return arrived

    async def close(self) -> None:
        for task in self._opening.values():
            task.cancel()
        await asyncio.gather(*(connection.close() for connection in self._connections))

    def _describe(self, connection: "Connection", failure: "ConnectFailure") -> str:
        see_log = connection.config.command and failure.unexplained
        where = f" What it printed is in {os.fspath(self._log_path)}." if see_log and self._log_path else ""
        return f"MCP server {connection.config.name}: {failure.cause}.{where}"

    def _add_tools(self, connection: "Connection", arrived: Connected) -> None:
        from jsonschema import SchemaError

        from amph_tui.toolkits.mcp.tools import McpTool

        server = connection.config.name
        for tool in connection.tools:
            try:
                arrived.tools.append(McpTool(_name(server, tool.name, self._taken), tool, connection))
            except SchemaError as error:
                cause = f"its schema is not valid: {one_line(error.message, 200)}"
                arrived.problems.append(f"MCP server {server}: the tool {tool.name} is left out; {cause}.")


@contextlib.asynccontextmanager
async def connect_servers(
    configs: Iterable[ServerConfig],
    log_path: Source | None = None,
    taken_names: Iterable[str] = (),
    deadline: float = 15,
) -> AsyncIterator[Connected]:
    """The tools of the servers that answer within `deadline` seconds, and a line about each of the others.

    What the servers write to standard error is appended to `log_path`, without the keys in their settings.
    """
    if not (configs := list(configs)):
        yield Connected()
        return
    async with start_servers(configs, log_path, taken_names, deadline) as servers:
        await servers.wait(for_all=True)
        yield servers.take()


@contextlib.asynccontextmanager
async def start_servers(
    configs: Sequence[ServerConfig],
    log_path: Source | None,
    taken_names: Iterable[str],
    deadline: float,
    secrets: Iterable[str] = (),
) -> AsyncIterator[Servers]:
    """`connect_servers`, for a caller that does not wait for them all."""
    from amph_tui.toolkits.mcp.connection import Connection

    first = {config.name: config for config in reversed(configs)}
    with _log(log_path, [*secrets, *(secret for config in configs for secret in config.secrets())]) as log:
        servers = Servers([Connection(first[name], log, deadline) for name in sorted(first)], log_path, taken_names)
        twice = dict.fromkeys(config.name for config in configs if config != first[config.name])
        servers.problems += [f"MCP server {name}: two servers have this name; the first is used." for name in twice]
        try:
            yield servers
        finally:
            await servers.close()


def _name(server: str, tool: str, taken: set[str]) -> str:
    """A tool's name always includes its server's, so that a rule matches the same tool whichever servers are up."""
    whole = f"{server}__{tool}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", whole)
    while len(name) > MAX_NAME or name in taken:
        whole = hashlib.sha256(whole.encode(errors="replace")).hexdigest()
        name = f"{name[: MAX_NAME - 7]}_{whole[:6]}"
    taken.add(name)
    return name


@contextlib.contextmanager
def _log(path: Source | None, secrets: Iterable[str]) -> Iterator[TextIO]:
    """The servers' log. The SDK's warnings go there too, where they would otherwise paint over the screen."""
    if path:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(LogPipe()) as pipe, open(pipe.sink, "w", encoding="utf-8", closefd=False) as log:
        pipe.hide(secrets)
        pipe.lead_to(path or os.devnull)
        handler, logger = logging.StreamHandler(log), logging.getLogger("mcp")
        handler.setLevel(logging.WARNING)
        logger.addHandler(handler)
        try:
            yield log
        finally:
            logger.removeHandler(handler)
