"""Ask an OpenAI-compatible server how many tokens its model can hold."""

from __future__ import annotations

import asyncio
from typing import Any

from amph_tui.models.endpoint import Endpoint

_PATIENCE = 3.0
# As vLLM, OpenRouter, Groq, LM Studio and a litellm proxy name it.
_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens")


async def served_window(endpoint: Endpoint, model: str) -> int | None:
    """None where the server does not say. A fault is left for the first call to report."""
    import httpx

    base = endpoint.url.rstrip("/")
    headers = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    try:
        async with (
            asyncio.timeout(_PATIENCE),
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
                return _size(properties["default_generation_settings"]["n_ctx"])
            return next((size for name in _FIELDS if (size := _size(entry.get(name)))), None)
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def _size(value: object) -> int | None:
    return value if type(value) is int and value > 0 else None
