"""Connecting to a run's MCP servers, all at once."""

import asyncio
import contextlib
import functools
import logging
import os
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from amph_tui.formats.user_files import Source
from amph_tui.toolkits.log_pipe import LogPipe
from amph_tui.toolkits.mcp.config import ServerConfig, surroundings_of
from amph_tui.tools.spec import ToolSpec

if TYPE_CHECKING:
    from amph_tui.toolkits.mcp.connection import ConnectFailure, Connection
    from amph_tui.toolkits.mcp.tools import ServerTools


@dataclass
class Connected:
    tools: list[ToolSpec] = field(default_factory=list)
    """This list changes when a server's does."""
    problems: list[str] = field(default_factory=list)


class Servers:
    """Connections that are being opened, all at once."""

    def __init__(self, connections: "list[Connection]", log_path: Source | None, taken_names: Iterable[str]) -> None:
        from amph_tui.toolkits.mcp.tools import ServerTools

        taken = set(taken_names)
        self.sources = [ServerTools(connection, taken) for connection in connections]
        self.tools: list[ToolSpec] = []
        """The tools that the servers offer now."""
        self.problems: list[str] = []
        self._log_path = log_path
        for source in self.sources:
            source.connection.on_listed = functools.partial(self._update, source)
        self._opening = {source: asyncio.create_task(source.connection.open()) for source in self.sources}

    @property
    def starting(self) -> list[str]:
        """The names of the servers that `take_problems` has not reported yet."""
        return [source.connection.config.name for source in self._opening]

    async def wait(self, seconds: float | None = None, *, for_all: bool = False) -> None:
        if self._opening:
            when = asyncio.ALL_COMPLETED if for_all else asyncio.FIRST_COMPLETED
            await asyncio.wait(self._opening.values(), timeout=seconds, return_when=when)

    def take_problems(self) -> list[str]:
        """Those that are new since the last call."""
        problems, self.problems = self.problems, []
        for source in [source for source, task in self._opening.items() if task.done()]:
            failure = self._opening.pop(source).result()
            problems += [self._describe(source.connection, failure)] if failure else source.unmatched_filters()
        return problems

    async def close(self) -> None:
        for task in self._opening.values():
            task.cancel()
        await asyncio.gather(*(source.connection.close() for source in self.sources))

    def _describe(self, connection: "Connection", failure: "ConnectFailure") -> str:
        see_log = connection.config.command and failure.unexplained
        where = f" What it printed is in {os.fspath(self._log_path)}." if see_log and self._log_path else ""
        return f"MCP server {connection.config.name}: {failure.cause}.{where}"

    def _update(self, changed: "ServerTools") -> None:
        changed.update()
        self.tools[:] = [tool for source in self.sources for tool in (source.tools or {}).values()]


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
        yield Connected(servers.tools, servers.take_problems())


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
        servers.problems += dict.fromkeys(text for config in configs for text in surroundings_of(config).ignored)
        try:
            yield servers
        finally:
            await servers.close()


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
