"""One model behind litellm: what it can do, and one call to it. Everything here runs on the gateway's loop."""

from __future__ import annotations

import asyncio
import os
from dataclasses import dataclass, replace
from typing import Any, Literal

from amph_tui.models.base import Listener, ModelError, ModelReply, ModelRequest, Usage, estimate_tokens
from amph_tui.models.litellm.endpoint import Endpoint
from amph_tui.models.litellm.faults import BadRequest, diagnose, key_variable
from amph_tui.models.litellm.reading import Reading
from amph_tui.models.litellm.thread import litellm
from amph_tui.models.litellm.window import served_model
from amph_tui.models.providers import PROVIDERS

SMALL_SAMPLING = {"temperature": 0.0, "max_tokens": 1024}
"""With any randomness a small model calls the wrong tool more often, and with no limit it may never stop."""
_OWN_CREDENTIALS = ("aws_", "azure_ad_token", "vertex_credentials")
_KEEP_ALIVE_FACTOR = 5
"""A server that sends only keep-alives is given this many timeouts."""


@dataclass(frozen=True)
class Dialect:
    """The optional parts of a request that a server accepts."""

    format: Literal["json_schema", "json_object", None]
    stream_usage: bool = True


class Connection:
    def __init__(self, endpoint: Endpoint, *, timeout: float, stream: bool) -> None:
        self.endpoint = endpoint
        self.timeout = timeout
        self.stream = stream
        self.window: int | None = None
        self.small = False
        self._provider, self._model = _route(endpoint)
        self._facts: dict[str, Any] = {}
        self._dialect = Dialect(None)
        self._arguments: dict[str, Any] = {}

    async def open(self, *, find_window: bool) -> None:
        self._require_key()
        self._facts, self._dialect = await asyncio.to_thread(self._look_up)
        self._arguments = self._fixed_arguments()
        if find_window and self.endpoint.base:
            self.window, self.small = await served_model(self.endpoint, self._model)
        if self.small:
            self._arguments = SMALL_SAMPLING | self._arguments
        self.window = self.window or self._facts.get("max_input_tokens")

    async def ask(self, request: ModelRequest, listener: Listener) -> ModelReply:
        dialect = self._dialect
        while True:
            try:
                reading = await self._send(request, dialect, listener)
            except BadRequest as refusal:
                if (plainer := self._plainer(dialect, request, refusal.said)) is None:
                    raise
                dialect = plainer
            else:
                # Remembered only now: a request that was refused for another reason teaches nothing.
                self._dialect = dialect
                return self._reply(request, reading)

    def _require_key(self) -> None:
        endpoint, provider = self.endpoint, self._provider
        if provider not in PROVIDERS or endpoint.base or endpoint.key or litellm().api_key:
            return
        other_ways = ("API_KEY", "API_BASE", "BASE_URL", "AUTH_TOKEN")
        if any(os.environ.get(f"{provider.upper()}_{way}") for way in other_ways):
            return
        if not (provider == "gemini" and os.environ.get("GOOGLE_API_KEY")):
            raise ModelError(
                f"There is no key for {endpoint.model}: set {key_variable(provider)}, or use the model local.", "auth"
            )

    def _look_up(self) -> tuple[dict[str, Any], Dialect]:
        library, names = litellm(), {"model": self._model, "custom_llm_provider": self._provider}
        try:
            facts = dict(library.get_model_info(**names, api_base=self.endpoint.url or None))
        except Exception:  # litellm's way to say that a model is not in its table
            facts = {}
        if self.endpoint.base and self._provider == "openai":
            return facts, Dialect("json_schema")
        if self._is_claude:  # its schemas are always strict, which would empty every free-form object
            return facts, Dialect(None)
        if "response_format" not in (library.get_supported_openai_params(**names) or ()):
            return facts, Dialect(None)
        return facts, Dialect("json_schema" if not facts or facts.get("supports_response_schema") else "json_object")

    @property
    def _is_claude(self) -> bool:
        return self._provider == "anthropic" or (self._provider != "openai" and "claude" in self._model.lower())

    def _fixed_arguments(self) -> dict[str, Any]:
        endpoint = self.endpoint
        arguments: dict[str, Any] = {"timeout": self.timeout, "max_retries": 0, "api_key": endpoint.key}
        if endpoint.base:
            arguments["api_base"] = endpoint.url
            # Given no key, litellm would send this address the provider's key from the environment.
            if not endpoint.key and not any(name.startswith(_OWN_CREDENTIALS) for name in endpoint.options):
                arguments["api_key"] = "none"
            if self._provider == "openai" and endpoint.on_this_machine and _proxy_is_set():
                arguments["client"] = _direct_client(endpoint.url, arguments["api_key"])
        arguments |= endpoint.options
        if endpoint.headers:
            arguments["extra_headers"] = endpoint.headers | (arguments.get("extra_headers") or {})
        return {**arguments, "model": f"{self._provider}/{self._model}", "stream": self.stream}

    async def _send(self, request: ModelRequest, dialect: Dialect, listener: Listener) -> Reading:
        arguments = {"messages": self._messages(request)} | self._optional_arguments(request, dialect)
        reading, patience = Reading(listener), self.timeout * _KEEP_ALIVE_FACTOR
        try:
            async with asyncio.timeout(patience):
                response = await litellm().acompletion(**arguments | self._arguments)
            if self.stream:
                await reading.read_stream(response, patience)
            else:
                reading.read_whole(response)
        except Exception as error:
            fault = diagnose(error, self.endpoint, self._provider, self.timeout)
        else:
            if reading.finish_reason != "content_filter":
                return reading
            fault = ModelError("The provider's content filter stopped the reply: reword the goal, or change model.")
        if isinstance(fault, BadRequest) and (reading.text or reading.reasoning):
            fault = ModelError(str(fault), "server")  # the listener must be told that what it heard is void
        raise fault  # outside the handler, so that no traceback shows the original, which may hold the key

    def _messages(self, request: ModelRequest) -> list[dict[str, Any]]:
        messages: list[dict[str, Any]] = [{"role": m.role, "content": _sendable(m.content)} for m in request.messages]
        # Claude caches only what is marked, and charges extra for a mark on text that changes.
        cached = self._is_claude and self._facts.get("supports_prompt_caching") and request.purpose == "think"
        if cached and messages and messages[0]["role"] == "system":
            block = {"type": "text", "text": messages[0]["content"], "cache_control": {"type": "ephemeral"}}
            messages[0]["content"] = [block]
        return messages

    def _optional_arguments(self, request: ModelRequest, dialect: Dialect) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        if self.stream and dialect.stream_usage:
            arguments["stream_options"] = {"include_usage": True}
        if request.schema is not None and dialect.format:
            arguments["response_format"] = {"type": dialect.format}
            if dialect.format == "json_schema":
                schema = {"name": "reply", "schema": request.schema, "strict": False}
                arguments["response_format"]["json_schema"] = schema
        return arguments

    def _plainer(self, dialect: Dialect, request: ModelRequest, said: str) -> Dialect | None:
        asks_usage = self.stream and dialect.stream_usage
        if request.schema is not None and dialect.format and not (asks_usage and "stream_options" in said):
            return replace(dialect, format="json_object" if dialect.format == "json_schema" else None)
        if asks_usage:  # the format may have been innocent, so it gets another chance
            return replace(self._dialect, stream_usage=False)
        return None

    def _reply(self, request: ModelRequest, reading: Reading) -> ModelReply:
        text, reasoning = "".join(reading.text), "".join(reading.reasoning)
        if reading.usage is not None:
            usage = Usage(input_tokens=reading.usage.prompt_tokens, output_tokens=reading.usage.completion_tokens)
        else:
            written = text + reasoning + "".join(call.name + call.arguments for call in reading.calls)
            usage = Usage(
                input_tokens=estimate_tokens(request.text),
                output_tokens=estimate_tokens(written),
                tokens_estimated=True,
            )
        usage.cost = reading.billed
        if usage.cost is None:
            usage.cost = self._list_price(usage, reading.usage)
            usage.cost_estimated = usage.cost is not None
        return ModelReply(text, usage, reading.calls, reasoning, cut_off=reading.finish_reason == "length")

    def _list_price(self, usage: Usage, details: Any) -> float | None:
        # litellm gives a price of zero to many models that it does not know.
        if not (self._facts.get("input_cost_per_token") or self._facts.get("output_cost_per_token")):
            return None
        try:
            prices = litellm().cost_per_token(
                model=self._model,
                custom_llm_provider=self._provider,
                prompt_tokens=usage.input_tokens,
                completion_tokens=usage.output_tokens,
                usage_object=details,
            )
        except Exception:  # a reply that has been paid for is not lost for want of its price
            return None
        return float(sum(prices))


def _route(endpoint: Endpoint) -> tuple[str, str]:
    """The provider, and the model's name there."""
    if provider := endpoint.options.get("custom_llm_provider"):
        return provider, endpoint.model.removeprefix(f"{provider}/")
    prefix, _, rest = endpoint.model.partition("/")
    if rest and prefix in litellm().provider_list:
        return prefix, rest
    if endpoint.base:
        return "openai", endpoint.model
    try:
        model, provider, *_ = litellm().get_llm_provider(endpoint.model)
    except Exception:
        raise ModelError(
            f"No provider is known for the model {endpoint.model}: write PROVIDER/NAME, give a base URL, or use local.",
            "unknown_model",
        ) from None
    return provider, model


def _sendable(text: str) -> str:
    """A file name that is not UTF-8 leaves lone surrogates, which no request can carry."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _proxy_is_set() -> bool:
    from urllib.request import getproxies

    return bool(getproxies().keys() - {"no"})


def _direct_client(base: str, key: str) -> Any:
    """A proxy cannot reach this machine's loopback, and has no business seeing what is sent there."""
    import openai

    http = openai.DefaultAsyncHttpxClient(trust_env=False)
    return openai.AsyncOpenAI(base_url=base, api_key=key, max_retries=0, http_client=http)
