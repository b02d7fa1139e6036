"""Server-sent events. Each keeps its bytes, so that it can be passed on as it came."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

Json = dict[str, Any]
_EVENT_END = re.compile(rb"\r\n\r\n|\n\n")


class Event(NamedTuple):
    data: Json
    """Empty if the event holds no JSON object."""
    raw: bytes

    @classmethod
    def of(cls, data: Json) -> Event:
        name = f"event: {data['type']}\n" if "type" in data else ""
        return cls(data, f"{name}data: {json.dumps(data)}\n\n".encode())


async def read_events(chunks: AsyncIterator[bytes]) -> AsyncIterator[Event]:
    rest = b""
    async for chunk in chunks:
        rest, start = rest + chunk, 0
        for end in _EVENT_END.finditer(rest, max(0, len(rest) - len(chunk) - 3)):
            yield _parsed(rest[start : end.end()])
            start = end.end()
        rest = rest[start:]
    if rest.strip():
        yield _parsed(rest)


def _parsed(raw: bytes) -> Event:
    try:
        data = json.loads(b"\n".join(line[5:] for line in raw.splitlines() if line.startswith(b"data:")))
    except ValueError:
        data = None
    return Event(data if isinstance(data, dict) else {}, raw)
