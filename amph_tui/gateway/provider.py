"""The way out of the gateway: the provider's address, and what is known of its models."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx

from amph_tui.gateway.addresses import VARIABLES, all_at
from amph_tui.gateway.requests import Destination
from amph_tui.models.base import Listener, Model, ModelError, ModelReply, ModelRequest, Usage
from amph_tui.models.local.server import LocalServer
from amph_tui.models.options import PRICES
from amph_tui.models.pricing import at_length, complete_prices, cost_of
from amph_tui.models.table import ListedModel, listed_model

SILENCE_SECONDS, LOCAL_SILENCE_SECONDS, CONNECT_SECONDS = 600, 6000, 30
OPTIONS = (*PRICES, "window", "timeout")
"""The model options that mean something here. The others are the program's to choose."""
_FOR_ONE_HOP = {
    *("host", "connection", "keep-alive", "te", "trailer", "upgrade", "expect", "proxy-authorization"),
    *("transfer-encoding", "content-length", "content-encoding", "accept-encoding"),
}


class ChosenModel(Model):
    """Only a name, which takes the place of the one in each of the program's requests."""

    def __init__(self, name: str) -> None:
        self.name = name

    async def attempt(self, request: ModelRequest, listener: Listener) -> ModelReply:
        raise ModelError(f"{self.name} can be asked only through a request of the program.", "setup")


@dataclass
class Provider:
    upstreams: Mapping[str, str]
    model: str | None = None
    """Takes the place of the model that the program names."""
    key: str | None = None
    """Takes the place of the program's key."""
    local: LocalServer | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    _client: aiohttp.ClientSession | None = None

    @contextlib.asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """The certificates are those that the providers' own clients trust."""
        silence = self.options.get("timeout") or (LOCAL_SILENCE_SECONDS if self.local else SILENCE_SECONDS)
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=httpx.create_ssl_context()),
            timeout=aiohttp.ClientTimeout(
                sock_connect=CONNECT_SECONDS, sock_read=silence if silence < math.inf else None
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("User-Agent", "Accept", "Content-Type"),
        ) as self._client:
            yield

    async def prepare(self, listener: Listener) -> None:
        if self.local:
            self.upstreams, self.key = all_at(await self.local.ready(listener)), self.local.key

    def address(self, destination: Destination) -> str:
        return self.upstreams[destination.variable]

    @contextlib.asynccontextmanager
    async def send(self, method: str, destination: Destination, body: bytes) -> AsyncIterator[aiohttp.ClientResponse]:
        assert self._client is not None
        headers, base = end_to_end(destination.headers), urlsplit(self.address(destination))
        if self.key:
            is_anthropics = VARIABLES[destination.variable] == "anthropic"
            headers = {name: value for name, value in headers.items() if name not in ("authorization", "x-api-key")}
            headers |= {"x-api-key": self.key} if is_anthropics else {"authorization": f"Bearer {self.key}"}
        if base.username:  # it takes the key's place, as it does in those clients
            headers.pop("authorization", None)
        path, _, query = destination.path.partition("?")
        url = base._replace(path=base.path.rstrip("/") + path, query="&".join(filter(None, [base.query, query])))
        proxy = None if self.local else _proxy_for(base.scheme, base.hostname or "")
        sending = self._client.request(
            method, url.geturl(), headers=headers, data=body, proxy=proxy, allow_redirects=False
        )
        async with sending as response:
            yield response

    def window_of(self, provider: str, model: str) -> int | None:
        listed = self._listed(provider, model)
        return self.options.get("window") or (self.local.window if self.local else listed and listed.window) or None

    def cost_of(self, provider: str, model: str, usage: Usage) -> float | None:
        given = {name: self.options[name] for name in PRICES if name in self.options}
        listed = self._listed(provider, model)
        try:
            prices = complete_prices(at_length(listed.row, usage.input_tokens) if listed else {}, given)
        except KeyError:
            return 0.0 if self.local else None
        return cost_of(usage, prices)

    def _listed(self, provider: str, model: str) -> ListedModel | None:
        found = None if self.local else listed_model(f"{provider}/{model}") or listed_model(model)
        return found if found and (found.input_price or found.output_price) else None


@functools.cache
def _proxy_for(scheme: str, host: str) -> str | None:
    """aiohttp would look this up again for each request."""
    proxies = {} if proxy_bypass(host) else getproxies()
    return proxies.get(scheme) or proxies.get("all")


def end_to_end(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items() if name.lower() not in _FOR_ONE_HOP}
