"""Ask an OpenAI-compatible server how big its model is, and how many tokens it can hold."""

from __future__ import annotations

import asyncio
from typing import Any, NamedTuple

from amph_tui.models.litellm.clients import own_client
from amph_tui.models.litellm.endpoint import Endpoint

TIMEOUT = 3.0
_SMALL_BELOW = 4_000_000_000
# The names that vLLM, OpenRouter, Groq, LM Studio and a litellm proxy give to the context window.
_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens")


class ServerInfo(NamedTuple):
    window: int | None = None
    small: bool = False
    """Only llama.cpp reports how many parameters a model has."""
    tools: bool = True
    vision: bool = True
    is_ollama: bool = False


async def fetch_server_info(endpoint: Endpoint, model: str) -> ServerInfo:
    """What the server reports. Errors are ignored here, because the first model call reports them."""
    base = endpoint.url.rstrip("/")
    try:
        async with asyncio.timeout(TIMEOUT), own_client(endpoint) as client:
            listed = (await client.get(f"{base}/models")).json()["data"]
            entry: dict[str, Any] = next((e for e in listed if e.get("id") == model), {})
            if not entry and len(listed) == 1:
                entry = listed[0]
            if entry.get("owned_by") == "llamacpp":  # its list gives the trained size, not the size in use
                properties = (await client.get(f"{base.removesuffix('/v1')}/props")).json()
                parameters = size_in((entry.get("meta") or {}).get("n_params")) or _SMALL_BELOW
                return ServerInfo(
                    size_in(properties["default_generation_settings"]["n_ctx"]), parameters < _SMALL_BELOW
                )
            return ServerInfo(window_in(entry))
    except probe_errors():
        return ServerInfo()


def probe_errors() -> tuple[type[Exception], ...]:
    """What may come of asking a server that is down, or of another kind."""
    import httpx

    return httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, LookupError, TypeError, AttributeError


def window_in(entry: dict[str, Any]) -> int | None:
    return next((size for name in _FIELDS if (size := size_in(entry.get(name)))), None)


def size_in(value: object) -> int | None:
    return value if type(value) is int and 0 < value < 10**15 else None
