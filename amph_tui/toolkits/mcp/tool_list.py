"""A connected server's list of tools: fetching it, and fetching it again when it may have changed."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

import anyio
from mcp import Client
from mcp.types import Tool, ToolListChangedNotification

MAX_PAGES = 1000
_LIST_SECONDS = 30.0
_PAUSE_SECONDS = 0.25
"""Without a pause, a server that announces a change with every list would keep both sides busy."""


class ToolList:
    def __init__(self, on_listed: Callable[[list[Tool]], None]) -> None:
        self._on_listed = on_listed
        self._stale, self._fetching = asyncio.Event(), asyncio.Lock()

    async def on_message(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self._stale.set()

    async def fetch(self, client: Client) -> None:
        async with self._fetching:
            self._on_listed(await _all_tools(client))

    async def refresh(self, client: Client, seconds: float) -> None:
        """If the server fails, the old list stays. If it is slow, `follow` asks again."""
        with contextlib.suppress(Exception), anyio.move_on_after(seconds) as wait:
            await self.fetch(client)
        if wait.cancelled_caught:
            self._stale.set()

    async def follow(self, client: Client) -> None:
        """Keep the list up to date, until this is cancelled."""
        async with anyio.create_task_group() as tasks:
            if (offered := client.server_capabilities.tools) and offered.list_changed:
                tasks.start_soon(self._subscribe, client)
            while True:
                await self._stale.wait()
                self._stale.clear()
                await self.refresh(client, _LIST_SECONDS)
                await anyio.sleep(_PAUSE_SECONDS)

    async def _subscribe(self, client: Client) -> None:
        """Since the protocol of 2026-07-28, a server announces changes only if asked. An older one refuses this."""
        with contextlib.suppress(Exception):
            async with client.listen(tools_list_changed=True) as changes:
                self._stale.set()  # a change may have come before the subscription did
                async for _ in changes:
                    self._stale.set()


async def tolerate_schemas(message: Any, call_next: Any) -> Any:
    """Middleware. The SDK refuses a whole list if one schema does not say at its root that it is for an object."""
    result = await call_next(message)
    if message.method == "tools/list" and isinstance(result.get("tools"), list):
        for tool in result["tools"]:
            if isinstance(tool, dict):
                schema = tool.get("inputSchema")
                tool["inputSchema"] = (schema if isinstance(schema, dict) else {}) | {"type": "object"}
                tool.pop("outputSchema", None)
    return result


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
