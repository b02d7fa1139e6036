"""One MCP server's connection. It runs in its own task, so that its failure cancels nothing else."""

import asyncio
import contextlib
import os
import shutil
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, TextIO

import anyio
import httpx2
from mcp import Client, ConnectionClosedError, MCPError, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import SessionNotFoundError
from mcp.types import CallToolResult, Tool

from amph_tui.formats.display import one_line
from amph_tui.formats.redaction import mask
from amph_tui.toolkits.mcp.config import ServerConfig
from amph_tui.toolkits.mcp.tool_list import ToolList, tolerate_schemas
from amph_tui.tools.spec import OutcomeUnknownError, ToolError, current_call

_RELIST_SECONDS = 10.0
_PROXY_ERRORS = (502, 504)
"""These HTTP statuses come from a proxy, so they do not say whether the server ran the call."""


@dataclass(frozen=True)
class ConnectFailure:
    cause: str
    unexplained: bool = False
    """The server timed out or closed the connection without an error, so only its log can say why."""


class Connection:
    def __init__(self, config: ServerConfig, log: TextIO, deadline: float) -> None:
        self.config = config
        self.tools: list[Tool] = []
        self.instructions = ""
        self.on_listed: Callable[[], None] = lambda: None
        self._list = ToolList(self._take_list)
        self._has_tried = asyncio.Event()
        self._log, self._deadline = log, deadline
        self._loop = asyncio.get_running_loop()
        self._client: Client | None = None
        self._tasks: list[tuple[anyio.CancelScope, asyncio.Task[None]]] = []
        self._opening = asyncio.Lock()
        self._http_status: int | None = None
        self._closed = False

    async def open(self) -> ConnectFailure | None:
        """Connect and list the tools. Returns what went wrong, if anything did."""
        self._disconnect()
        outcome: asyncio.Future[ConnectFailure | None] = self._loop.create_future()
        scope = anyio.CancelScope()
        self._tasks.append((scope, asyncio.create_task(self._hold(scope, outcome))))
        in_time, _ = await asyncio.wait([outcome], timeout=self._deadline)
        self._has_tried.set()
        if in_time:
            return outcome.result()
        scope.cancel()
        return ConnectFailure(f"no answer within {self._deadline:g} s", unexplained=True)

    async def wait_until_open(self) -> None:
        """Or until the first attempt to open it has failed."""
        await self._has_tried.wait()

    async def close(self) -> None:
        self._closed = True
        self._disconnect()
        if self._tasks:
            await asyncio.wait([task for _, task in self._tasks])

    async def call(self, name: str, arguments: dict[str, Any]) -> CallToolResult:
        if self._closed:
            raise ToolError(f"The connection to MCP server {self.config.name} is closed. The call was not sent.")
        if asyncio.get_running_loop() is not self._loop:
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self.call(name, arguments), self._loop))
        began = time.monotonic()
        client, stream = await self._live_client(), current_call().stream

        async def show(progress: float, total: float | None, message: str | None) -> None:
            stream(f"{message or f'{progress:g}' + (f' of {total:g}' if total else '')}\n")

        try:
            result = await client.call_tool(name, arguments, progress_callback=show)
        except Exception as error:
            cause = f"MCP server {self.config.name}: {self._explain(error)}."
            refused = isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError)
            if refused and self._http_status not in _PROXY_ERRORS:
                raise ToolError(cause) from None
            raise OutcomeUnknownError(f"{cause} The call may or may not have had its effect.") from None
        # The notice of a change that this call made may come after its result, too late for the next request.
        time_left = self.config.timeout - (time.monotonic() - began)
        await self._list.refresh(client, min(_RELIST_SECONDS, time_left / 2))
        return result

    def _take_list(self, tools: list[Tool]) -> None:
        self.tools = tools
        self.on_listed()

    async def _live_client(self) -> Client:
        """Check the connection first. A call sent to a server that died while idle would have an unknown outcome."""
        async with self._opening:
            if self._client:
                try:
                    await self._client.list_tools()
                except (ConnectionClosedError, SessionNotFoundError):
                    self._client = None
                except MCPError:
                    pass
            if not self._client:
                current_call().stream(f"Connecting to MCP server {self.config.name} again.\n")
                failure = await self.open()
                if not self._client:
                    cause = failure.cause if failure else None
                    raise ToolError(f"MCP server {self.config.name}: {cause}. The call was not sent.")
            return self._client

    def _disconnect(self) -> None:
        self._client = None
        for scope, _ in self._tasks:
            scope.cancel()

    async def _hold(self, scope: anyio.CancelScope, outcome: "asyncio.Future[ConnectFailure | None]") -> None:
        client = None
        try:
            # The SDK's shutdown is shielded when a scope is cancelled, but not when a task is.
            with scope:
                async with self._connected(self.config.expanded()) as client:
                    self.instructions = client.instructions or ""
                    await self._list.fetch(client)
                    self._client = client
                    outcome.set_result(None)
                    await self._list.follow(client)
        except Exception as error:
            if not outcome.done():
                first = _first_error(error)
                closed = isinstance(first, ConnectionClosedError) and not first.__cause__
                outcome.set_result(ConnectFailure(self._explain(first), unexplained=closed))
        finally:
            if self._client is client:
                self._client = None

    @contextlib.asynccontextmanager
    async def _connected(self, config: ServerConfig) -> AsyncIterator[Client]:
        async def note_status(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._http_status = response.status_code

        async with contextlib.AsyncExitStack() as stack:
            if not config.url:
                transport = stdio_client(_program(config), errlog=self._log)
            elif config.type == "sse":
                transport = sse_client(config.url, headers=config.headers)
            else:
                hooks = {"response": [note_status]}
                timeout = httpx2.Timeout(self._deadline + 5, read=None)
                http = httpx2.AsyncClient(headers=config.headers, timeout=timeout, event_hooks=hooks)
                await stack.enter_async_context(http)
                transport = streamable_http_client(config.url, http_client=http, keep_open_on_network_error=True)
            # A result that does not match its schema is still returned, because the call did happen.
            client = Client(
                transport,
                cache=None,
                validate_tool_results=False,
                message_handler=self._list.on_message,
                middleware=[tolerate_schemas],
            )
            yield await stack.enter_async_context(client)

    def _explain(self, error: BaseException) -> str:
        error = _first_error(error)
        if isinstance(error, ConnectionClosedError):
            broke = error.__cause__
            cause = (
                f"the connection failed ({str(broke) or type(broke).__name__})" if broke else "it closed the connection"
            )
        elif self._http_status in (401, 403):
            cause = f"it refused access (HTTP {self._http_status}); check the token in its headers"
        elif self._http_status and self._http_status >= 400:
            cause = f"HTTP {self._http_status}: {error}"
        else:
            cause = str(error) or type(error).__name__
        return one_line(mask(cause, self.config.secrets()), 500).rstrip(".")


def _first_error(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _program(config: ServerConfig) -> StdioServerParameters:
    command, folder = os.path.expanduser(config.command or ""), config.cwd and os.path.expanduser(config.cwd)
    if folder and not os.path.isdir(folder):
        raise LookupError(f"cwd: there is no folder {folder}")
    program = os.path.join(folder or "", command) if os.path.dirname(command) else command
    if not shutil.which(program, path=config.env.get("PATH")):
        fix = "put its arguments in args" if " " in command else "install it, or give its full path"
        raise LookupError(f"command: the program {command!r} was not found, or is not executable; {fix}")
    return StdioServerParameters(command=command, args=config.args, env=config.env, cwd=folder)
