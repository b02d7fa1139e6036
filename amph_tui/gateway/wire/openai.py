"""What OpenAI's two protocols share."""

from __future__ import annotations

from amph_tui.gateway.wire.base import Protocol, count
from amph_tui.gateway.wire.sse import Json
from amph_tui.models.base import Usage


class OpenAIProtocol(Protocol):
    PROVIDER = "openai"

    def error(self, status: int, message: str) -> Json:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def usage_of(reply: Json, read: str, written: str) -> Usage:
    """`read` and `written` are the protocol's names for the two counts."""
    usage = reply.get("usage") or {}
    return Usage(
        input_tokens=count(usage, read),
        output_tokens=count(usage, written),
        cached_tokens=count(usage, f"{read}_details", "cached_tokens"),
        cache_write_tokens=count(usage, f"{read}_details", "cache_write_tokens"),
        reasoning_tokens=count(usage, f"{written}_details", "reasoning_tokens"),
        cost=cost if isinstance(cost := usage.get("cost"), int | float) and cost > 0 else None,
    )
