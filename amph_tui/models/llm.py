"""A real model: any that litellm can reach, or the built-in `local`."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any, Self

from amph_tui.models.base import Listener, Model, ModelError, ModelReply, ModelRequest
from amph_tui.models.litellm import thread
from amph_tui.models.litellm.connection import Connection
from amph_tui.models.litellm.endpoint import Endpoint
from amph_tui.models.litellm.errors import ToolsRefused
from amph_tui.models.litellm.thread import preload
from amph_tui.models.local.server import LocalServer, shared_server
from amph_tui.models.local.source import is_local
from amph_tui.models.options import check_options
from amph_tui.models.reply_styles import ReplyStyle
from amph_tui.models.typed_keys import all_typed_keys, typed_key

_LOCAL_MAX_TOKENS = 1024
_LOCAL_TIMEOUT_FACTOR = 10
"""A CPU can take minutes to read a long prompt before any output, so a local model's timeout is this much longer."""


class _Keywords(dict[str, Any]):
    def __repr__(self) -> str:
        return f"<keywords {', '.join(self)}>"  # the values may hold a key


class LLM(Model):
    """A model by its litellm name, or `local`, `local:PATH.gguf`, `local:REPO/FILE.gguf` or `local:REPO`.

    With `api_base`, it is a model of that OpenAI-compatible server. `timeout` is the longest silence, in seconds.
    Other keywords go to litellm with every call. Nothing is loaded or checked until the first use.
    """

    def __init__(
        self,
        model: str,
        *,
        api_base: str | None = None,
        api_key: str | None = None,
        timeout: float = 120,
        temperature: float | None = None,
        max_tokens: int | None = None,
        reply_style: ReplyStyle | None = None,
        window: int | None = None,
        stream: bool = True,
        max_retries: int = 4,
        **litellm_options: Any,
    ) -> None:
        if not isinstance(model, str) or not model.strip():
            raise ValueError('LLM needs the name of a model, such as "local" or "openai/gpt-5.4-mini".')
        check_options(litellm_options)
        # litellm accepts base_url as an alias of api_base, so it needs the same protection of keys.
        base_url = litellm_options.pop("base_url", None)
        own = {
            "api_base": api_base or base_url,
            "api_key": api_key,
            "timeout": timeout,
            "temperature": temperature,
            "max_tokens": max_tokens,
            "reply_style": reply_style,
            "window": window,
            "stream": stream,
            "max_retries": max_retries,
        }
        check_options(own)
        self._keywords = _Keywords(own | litellm_options)
        max_tokens, window = max_tokens and int(max_tokens), window and int(window)
        self.name = model.strip()
        self._local = is_local(self.name)
        if self._local:
            temperature, max_tokens = temperature or 0.0, max_tokens or _LOCAL_MAX_TOKENS
        self.reply_style = reply_style or ("action" if self._local else "native")
        self._chosen_style = reply_style
        self.takes_tools = True
        # A subclass with its own way to make a call may know nothing of tools.
        if type(self).attempt is not LLM.attempt or type(self).complete is not LLM.complete:
            self._give_up_tools()
        self.window = window
        self.timeout = timeout or 120
        self.max_tokens = max_tokens
        self.max_retries = int(max_retries or 0)
        self._stream = bool(stream)
        self._chosen_window = window
        sampling = {"temperature": temperature, "max_tokens": max_tokens}
        self._endpoint = Endpoint(
            self.name,
            None if self._local else (api_base or base_url or "").strip() or None,
            None if self._local else (api_key or "").strip() or None,
            {name: value for name, value in sampling.items() if value is not None} | litellm_options,
        )
        self.small = self.lacks_price = False
        self._connection: Connection | None = None
        self._local_server: LocalServer | None = None

    def with_options(self, **options: Any) -> Self:
        """A copy with these keywords laid over its own."""
        check_options(options)
        if "base_url" in options:
            options.setdefault("api_base", options.pop("base_url"))
        other = copy.copy(self)
        LLM.__init__(other, self.name, **self._keywords | options)
        return other

    @property
    def address(self) -> str | None:
        """The base URL without credentials, which is safe to show or store."""
        return self._endpoint.address or None

    @property
    def server_options(self) -> dict[str, Any]:
        """The keywords that another model on the same server needs too."""
        names = ("extra_headers", "extra_query", "headers", "api_version", "organization", "ssl_verify")
        options = {name: value for name, value in self._endpoint.options.items() if name in names}
        return options | ({"api_key": self._endpoint.key} if self._endpoint.key else {})

    @property
    def secrets(self) -> tuple[str, ...]:
        return tuple(filter(None, [self._endpoint.key, *all_typed_keys()]))

    def __repr__(self) -> str:
        return f"LLM({self.name!r}, api_base={self.address!r})" if self.address else f"LLM({self.name!r})"

    def __deepcopy__(self, memo: dict[int, Any]) -> LLM:
        return self  # copies of a context share the model, as they would an HTTP client

    @property
    def prepared(self) -> bool:
        return self._connection is not None and not self._local

    async def prepare(self, listener: Listener) -> None:
        await self._connect(listener)

    async def attempt(self, request: ModelRequest, listener: Listener) -> ModelReply:
        connection = await self._connect(listener)
        if request.tools and not self.takes_tools:
            raise ToolsRefused(f"{self.name} does not take tools: use the reply style decision.")
        try:
            reply = await thread.run(lambda relay: connection.ask(request, relay), listener)
        except ToolsRefused:
            self._give_up_tools()
            raise
        except ModelError as error:
            if self._local and error.retryable:
                log = self._server().log
                raise ModelError(f"The local model stopped answering: try again, or see {log}.", error.kind) from None
            raise
        if self._local:
            reply.usage.cost, reply.usage.cost_estimated = 0.0, False
        if reply.usage.cost is not None:
            self.lacks_price = False
        return reply

    def _give_up_tools(self) -> None:
        self.takes_tools = False
        if self.reply_style == "native":
            self.reply_style = "decision"

    def _server(self) -> LocalServer:
        # Looked up only once, so that a relative path still works after the current folder changes.
        self._local_server = self._local_server or shared_server(self.name, self._chosen_window)
        return self._local_server

    async def _connect(self, listener: Listener) -> Connection:
        endpoint, timeout = self._endpoint, self.timeout
        if self._local:
            server = self._server()
            if self._connection is None:
                preload()
            base = await server.ready(listener)
            endpoint, timeout = replace(endpoint, base=base, key=server.key), timeout * _LOCAL_TIMEOUT_FACTOR
        elif key := typed_key(self.name, endpoint.base):
            endpoint = replace(endpoint, key=key, key_is_typed=True)
        if self._connection is not None and self._connection.endpoint == endpoint:
            return self._connection
        if problem := endpoint.check():
            raise ModelError(problem, "setup")

        async def connect(_: Listener) -> Connection:
            connection = Connection(endpoint, timeout=timeout, stream=self._stream)
            await connection.open(window=None if self._local else self._chosen_window)
            return connection

        listener.progress(f"Connecting to {self.name}")
        connection = self._connection = await thread.run(connect, listener)
        self.small = connection.small
        if self.small:
            self.reply_style = self._chosen_style or "action"
        if not (connection.takes_tools and self.takes_tools):
            self._give_up_tools()
        self.lacks_price = connection.lacks_price and not self._local
        self.window = connection.window or self.window
        return connection
