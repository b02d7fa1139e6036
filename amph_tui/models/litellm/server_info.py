"""Ask an OpenAI-compatible server how big its model is, and how many tokens it can hold."""

from __future__ import annotations

import asyncio
from typing import Any, NamedTuple

from amph_tui.models.litellm.endpoint import Endpoint

_TIMEOUT = 3.0
_SMALL_BELOW = 4_000_000_000
# The names that vLLM, OpenRouter, Groq, LM Studio and a litellm proxy give to the context window.
_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens")


class ServerInfo(NamedTuple):
    window: int | None = None
    small: bool = False
    """Only llama.cpp reports how many parameters a model has."""


async def fetch_server_info(endpoint: Endpoint, model: str) -> ServerInfo:
    """What the server reports. Errors are ignored here, because the first model call reports them."""
    import httpx

    base = endpoint.url.rstrip("/")
    headers = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    try:
        async with (
            asyncio.timeout(_TIMEOUT),
            httpx.AsyncClient(
                headers=headers | endpoint.headers,
                trust_env=not endpoint.on_this_machine,
                verify=base.lower().startswith("https:"),  # plain HTTP need not wait for certificates to load
            ) as client,
        ):
            listed = (await client.get(f"{base}/models")).json()["data"]
            entry: dict[str, Any] = next((e for e in listed if e.get("id") == model), {})
            if not entry and len(listed) == 1:
                entry = listed[0]
            if entry.get("owned_by") == "llamacpp":  # its list gives the trained size, not the size in use
                properties = (await client.get(f"{base.removesuffix('/v1')}/props")).json()
                parameters = _size((entry.get("meta") or {}).get("n_params")) or _SMALL_BELOW
                return ServerInfo(_size(properties["default_generation_settings"]["n_ctx"]), parameters < _SMALL_BELOW)
            return ServerInfo(next((size for name in _FIELDS if (size := _size(entry.get(name)))), None))
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, LookupError, TypeError, AttributeError):
        return ServerInfo()


def _size(value: object) -> int | None:
    return value if type(value) is int and value > 0 else None
