"""The models that an OpenAI-compatible server says it has."""

from __future__ import annotations

import asyncio
import json
from typing import Any

from amph_tui.models.base import ModelError
from amph_tui.models.litellm.clients import own_client
from amph_tui.models.litellm.endpoint import Endpoint
from amph_tui.models.litellm.server_info import probe_errors, size_in, window_in
from amph_tui.models.table import ListedModel

TIMEOUT = 10
MOST_BYTES = 8_000_000


async def served_models(base_url: str, key: str | None) -> list[ListedModel]:
    """Each name has the prefix `openai/`. The message of a `ModelError` is only the cause, in a few words."""
    endpoint, body = Endpoint("", base_url, key), bytearray()
    try:
        client = await asyncio.to_thread(own_client, endpoint)
        async with asyncio.timeout(TIMEOUT), client:
            url = f"{endpoint.url.rstrip('/')}/models"
            async with client.stream("GET", url, follow_redirects=True, timeout=None) as response:
                _check(response.status_code, has_key=bool(key))
                async for piece in response.aiter_bytes():
                    body += piece
                    if len(body) > MOST_BYTES:
                        raise ModelError(f"its list is over {MOST_BYTES // 1_000_000} MB")
    except TimeoutError:
        raise ModelError(f"no answer in {TIMEOUT} s", "stalled") from None
    except probe_errors():
        raise ModelError("it cannot be reached", "unreachable") from None
    try:
        listed = json.loads(body)
        entries = listed if isinstance(listed, list) else listed["data"] or []
        named = (entry for entry in entries if isinstance(entry, dict) and isinstance(entry.get("id"), str))
        return list({entry["id"]: _read_entry(entry) for entry in named if entry["id"].strip()}.values())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ModelError("its answer is not a list of models; most addresses end in /v1") from None


def _check(status: int, *, has_key: bool) -> None:
    if status in (401, 403):
        raise ModelError("it did not accept the key" if has_key else "it needs a key", "auth")
    if status != 200:
        raise ModelError(f"it answered {status}" + "; most addresses end in /v1" * (status == 404))


def _read_entry(entry: dict[str, Any]) -> ListedModel:
    """llama.cpp gives its window under `meta`, and OpenRouter gives prices."""
    meta, prices = (part if isinstance(part := entry.get(name), dict) else {} for name in ("meta", "pricing"))
    window = window_in(entry) or size_in(meta.get("n_ctx"))
    return ListedModel(f"openai/{entry['id']}", window, _price(prices.get("prompt")), _price(prices.get("completion")))


def _price(value: Any) -> float | None:
    try:
        price = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return price if 0 <= price < 1 else None
