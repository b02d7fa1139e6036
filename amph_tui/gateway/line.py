"""The connection on which a program waits for one reply."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Mapping

from aiohttp import web

from amph_tui.gateway.wire.sse import Json

KEEP_ALIVE_SECONDS = 1.0
"""Clients time out after a silence, which some programs set to a few seconds."""
_STREAM = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}


class Line:
    """What is written to it never blocks, and is lost if the program has hung up."""

    def __init__(self) -> None:
        self._queue: asyncio.Queue[web.StreamResponse | bytes | bool] = asyncio.Queue()
        self._unsent: list[bytes] = []

    def send(self, status: int, body: bytes | Json, headers: Mapping[str, str] | None = None) -> None:
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self._queue.put_nowait(
            web.Response(status=status, body=data, headers=headers or {"Content-Type": "application/json"})
        )

    def open(self, headers: Mapping[str, str] | None) -> None:
        self._queue.put_nowait(web.StreamResponse(headers=headers or _STREAM))

    def write(self, data: bytes) -> None:
        """Pieces that arrived together go out together."""
        if not self._unsent:
            self._queue.put_nowait(b"")
        self._unsent.append(data)

    def close(self, *, complete: bool = True) -> None:
        self._queue.put_nowait(complete)

    async def serve(self, request: web.Request) -> web.StreamResponse:
        """Until a reply begins, only interim statuses are sent, so that an error can still have its own status."""
        stream: web.StreamResponse | None = None
        while True:
            try:
                async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                    item = await self._queue.get()
            except TimeoutError:
                item = b": waiting\n\n"
                if stream is None and request.transport and request.version >= (1, 1):
                    request.transport.write(_interim_status(request))
            if isinstance(item, web.Response):
                return item
            if isinstance(item, web.StreamResponse):
                await (stream := item).prepare(request)
            elif stream is not None and isinstance(item, bytes):
                pieces, self._unsent = self._unsent, []
                await stream.write(b"".join([item, *pieces]))
            elif stream is not None:
                if not item and request.transport:
                    request.transport.close()
                return stream


def _interim_status(request: web.Request) -> bytes:
    """Python's own HTTP client takes any but 100 for the final status, and Node's refuses a 100 it did not ask for."""
    agent = request.headers.get("User-Agent", "urllib")
    is_pythons_own = "urllib" in agent or "python-requests" in agent
    return b"HTTP/1.1 100 Continue\r\n\r\n" if is_pythons_own else b"HTTP/1.1 102 Processing\r\n\r\n"
