"""One MCP server's connection. A task of its own holds it, so that its failure cancels nothing else."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import AsyncIterator
from typing import Any, TextIO

import anyio
import httpx2
from mcp import Client, ConnectionClosedError, MCPError, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import SessionNotFoundError
from mcp.types import CallToolResult, Tool

from amph_tui.formats.values import one_line
from amph_tui.toolkits.mcp.config import ServerConfig
from amph_tui.tools.spec import OutcomeUnknownError, ToolError, current_call

MAX_PAGES = 1000


class Connection:
    def __init__(self, config: ServerConfig, log: TextIO, deadline: float) -> None:
        self.config = config
        self.tools: list[Tool] = []
        self._log, self._deadline = log, deadline
        self._loop = asyncio.get_running_loop()
        self._client: Client | None = None
        self._holders: list[tuple[anyio.CancelScope, asyncio.Task[None]]] = []
        self._opening = asyncio.Lock()
        self._http_status: int | None = None
        self._closed = False

    async def open(self) -> str | None:
        """Connect and list the tools. Returns what went wrong, if anything did."""
        self._let_go()
        outcome: asyncio.Future[str | None] = self._loop.create_future()
        scope = anyio.CancelScope()
        self._holders.append((scope, asyncio.create_task(self._hold(scope, outcome))))
        if (await asyncio.wait([outcome], timeout=self._deadline))[0]:
            return outcome.result()
        scope.cancel()
        return f"no answer within {self._deadline:g} s"

    async def close(self) -> None:
        self._closed = True
        self._let_go()
        if self._holders:
            await asyncio.wait([task for _, task in self._holders])

    async def call(self, name: str, arguments: dict[str, Any]) -> CallToolResult:
        if self._closed:
            raise ToolError(f"The connection to MCP server {self.config.name} is closed. The call was not sent.")
        if asyncio.get_running_loop() is not self._loop:
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self.call(name, arguments), self._loop))
        client, stream = await self._live_client(), current_call().stream

        async def show(progress: float, total: float | None, message: str | None) -> None:
            stream(f"{message or f'{progress:g}' + (f' of {total:g}' if total else '')}\n")

        try:
            return await client.call_tool(name, arguments, progress_callback=show)
        except Exception as error:
            cause = f"MCP server {self.config.name}: {self._explain(error)}."
            refused = isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError)
            if refused and self._http_status not in (
                502,
                504,
            ):  # a gateway's error says nothing of the server behind it
                raise ToolError(cause) from None
            raise OutcomeUnknownError(f"{cause} The call may or may not have had its effect.") from None

    async def _live_client(self) -> Client:
        """Ask first, since a call sent to a server that died while idle would leave its outcome unknown."""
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
                problem = await self.open()
                if not self._client:
                    raise ToolError(f"MCP server {self.config.name}: {problem}. The call was not sent.")
            return self._client

    def _let_go(self) -> None:
        self._client = None
        for scope, _ in self._holders:
            scope.cancel()

    async def _hold(self, scope: anyio.CancelScope, outcome: "asyncio.Future[str | None]") -> None:
        client = None
        try:
            # The SDK's shutdown is shielded from a scope's cancellation, and not from a task's.
            with scope:
                async with self._connected(self.config.expanded()) as client:
                    self.tools = await _all_tools(client)
                    self._client = client
                    outcome.set_result(None)
                    await anyio.sleep_forever()
        except Exception as error:
            if not outcome.done():
                outcome.set_result(self._explain(error))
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
            # A result that breaks its own schema is still the result of a call that happened.
            yield await stack.enter_async_context(Client(transport, cache=None, validate_tool_results=False))

    def _explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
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
        for secret in self.config.secrets():
            cause = cause.replace(secret, "***").replace(repr(secret)[1:-1], "***")
        return one_line(cause, 500).rstrip(".")


def _program(config: ServerConfig) -> StdioServerParameters:
    command, folder = os.path.expanduser(config.command or ""), config.cwd and os.path.expanduser(config.cwd)
    if folder and not os.path.isdir(folder):
        raise LookupError(f"cwd: there is no folder {folder}")
    place = os.path.join(folder or "", command) if os.path.dirname(command) else command
    if not shutil.which(place, path=config.env.get("PATH")):
        cure = "put its arguments in args" if " " in command else "install it, or give its full path"
        raise LookupError(f"command: the program {command!r} was not found, or is not executable; {cure}")
    return StdioServerParameters(command=command, args=config.args, env=config.env, cwd=folder)


async def _all_tools(client: Client) -> list[Tool]:
    if client.server_capabilities.tools is None:
        return []
    tools: dict[str, Tool] = {}
    cursors: list[str | None] = [None]
    while len(cursors) <= MAX_PAGES:
        page = await client.list_tools(cursor=cursors[-1])
        tools |= {tool.name: tool for tool in page.tools}
        if not page.next_cursor or page.next_cursor in cursors:
            return [tools[name] for name in sorted(tools)]
        cursors.append(page.next_cursor)
    raise LookupError(f"its list of tools has more than {MAX_PAGES:,} pages")
