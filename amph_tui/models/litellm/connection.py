"""Calls to one model through litellm. Everything here runs on litellm's private event loop (see `thread`)."""

from __future__ import annotations

import asyncio
import os
from dataclasses import dataclass, replace
from typing import Any, Literal

from amph_tui.models.base import Listener, ModelError, ModelReply, ModelRequest, Usage, estimate_tokens
from amph_tui.models.litellm.endpoint import Endpoint
from amph_tui.models.litellm.errors import BadRequest, key_variable, to_model_error
from amph_tui.models.litellm.response import ResponseReader
from amph_tui.models.litellm.server_info import fetch_server_info
from amph_tui.models.litellm.thread import litellm
from amph_tui.models.providers import PROVIDERS

SMALL_SAMPLING = {"temperature": 0.0, "max_tokens": 1024}
"""A small model picks the wrong tool more often above temperature 0, and may never stop without a token limit."""
_OWN_CREDENTIALS = ("aws_", "azure_ad_token", "vertex_credentials")
_KEEP_ALIVE_FACTOR = 5
"""A server that sends only keep-alives times out after this many times the usual timeout."""


@dataclass(frozen=True)
class ServerFeatures:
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
        self._model_info: dict[str, Any] = {}
        self._dialect = ServerFeatures(None)
        self._arguments: dict[str, Any] = {}

    async def open(self, *, find_window: bool) -> None:
        self._require_key()
        self._model_info, self._dialect = await asyncio.to_thread(self._look_up)
        self._arguments = self._fixed_arguments()
        if find_window and self.endpoint.base:
            self.window, self.small = await fetch_server_info(self.endpoint, self._model)
        if self.small:
            self._arguments = SMALL_SAMPLING | self._arguments
        self.window = self.window or self._model_info.get("max_input_tokens")

    async def ask(self, request: ModelRequest, listener: Listener) -> ModelReply:
        dialect = self._dialect
        while True:
            try:
                reader = await self._send(request, dialect, listener)
            except BadRequest as refusal:
                if (fallback := self._fallback_dialect(dialect, request, refusal.server_message)) is None:
                    raise
                dialect = fallback
            else:
                # Keep the dialect only after a success, since the refusal may have had another cause.
                self._dialect = dialect
                return self._reply(request, reader)

    def _require_key(self) -> None:
        endpoint, provider = self.endpoint, self._provider
        if provider not in PROVIDERS or endpoint.base or endpoint.key or litellm().api_key:
            return
        suffixes = ("API_KEY", "API_BASE", "BASE_URL", "AUTH_TOKEN")
        if any(os.environ.get(f"{provider.upper()}_{suffix}") for suffix in suffixes):
            return
        if not (provider == "gemini" and os.environ.get("GOOGLE_API_KEY")):
            raise ModelError(
                f"There is no key for {endpoint.model}: set {key_variable(provider)}, or use the model local.", "auth"
            )

    def _look_up(self) -> tuple[dict[str, Any], ServerFeatures]:
        library, names = litellm(), {"model": self._model, "custom_llm_provider": self._provider}
        try:
            model_info = dict(library.get_model_info(**names, api_base=self.endpoint.url or None))
        except Exception:  # litellm raises a plain Exception for a model that is not in its table
            model_info = {}
        if self.endpoint.base and self._provider == "openai":
            return model_info, ServerFeatures("json_schema")
        if self._is_claude:  # Claude's schemas are always strict, which would leave every free-form object empty
            return model_info, ServerFeatures(None)
        if "response_format" not in (library.get_supported_openai_params(**names) or ()):
            return model_info, ServerFeatures(None)
        takes_schema = not model_info or model_info.get("supports_response_schema")
        return model_info, ServerFeatures("json_schema" if takes_schema else "json_object")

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

    async def _send(self, request: ModelRequest, dialect: ServerFeatures, listener: Listener) -> ResponseReader:
        arguments = {"messages": self._messages(request)} | self._optional_arguments(request, dialect)
        reader, chunk_timeout = ResponseReader(listener), self.timeout * _KEEP_ALIVE_FACTOR
        try:
            async with asyncio.timeout(chunk_timeout):
                response = await litellm().acompletion(**arguments | self._arguments)
            if self.stream:
                await reader.read_stream(response, chunk_timeout)
            else:
                reader.read_whole(response)
        except Exception as error:
            failure = to_model_error(error, self.endpoint, self._provider, self.timeout)
        else:
            if reader.finish_reason != "content_filter":
                return reader
            failure = ModelError("The provider's content filter stopped the reply: reword the goal, or change model.")
        if isinstance(failure, BadRequest) and (reader.text or reader.reasoning):
            failure = ModelError(str(failure), "server")  # retryable, so that the listener discards the partial text
        raise failure  # outside the handler, so that no traceback shows the original, which may hold the key

    def _messages(self, request: ModelRequest) -> list[dict[str, Any]]:
        messages: list[dict[str, Any]] = [
            {"role": m.role, "content": _without_surrogates(m.content)} for m in request.messages
        ]
        # Claude caches only what is marked, and charges extra for a mark on text that changes.
        cached = self._is_claude and self._model_info.get("supports_prompt_caching") and request.purpose == "think"
        if cached and messages and messages[0]["role"] == "system":
            block = {"type": "text", "text": messages[0]["content"], "cache_control": {"type": "ephemeral"}}
            messages[0]["content"] = [block]
        return messages

    def _optional_arguments(self, request: ModelRequest, dialect: ServerFeatures) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        if self.stream and dialect.stream_usage:
            arguments["stream_options"] = {"include_usage": True}
        if request.schema is not None and dialect.format:
            arguments["response_format"] = {"type": dialect.format}
            if dialect.format == "json_schema":
                schema = {"name": "reply", "schema": request.schema, "strict": False}
                arguments["response_format"]["json_schema"] = schema
        return arguments

    def _fallback_dialect(
        self, dialect: ServerFeatures, request: ModelRequest, server_message: str
    ) -> ServerFeatures | None:
        asks_usage = self.stream and dialect.stream_usage
        if request.schema is not None and dialect.format and not (asks_usage and "stream_options" in server_message):
            return replace(dialect, format="json_object" if dialect.format == "json_schema" else None)
        if asks_usage:  # the format may not have been the cause, so it is tried again
            return replace(self._dialect, stream_usage=False)
        return None

    def _reply(self, request: ModelRequest, reader: ResponseReader) -> ModelReply:
        text, reasoning = "".join(reader.text), "".join(reader.reasoning)
        if reader.usage is not None:
            usage = Usage(input_tokens=reader.usage.prompt_tokens, output_tokens=reader.usage.completion_tokens)
        else:
            written = text + reasoning + "".join(call.name + call.arguments for call in reader.calls)
            usage = Usage(
                input_tokens=estimate_tokens(request.text),
                output_tokens=estimate_tokens(written),
                tokens_estimated=True,
            )
        usage.cost = reader.billed_cost
        if usage.cost is None:
            usage.cost = self._list_price(usage, reader.usage)
            usage.cost_estimated = usage.cost is not None
        return ModelReply(text, usage, reader.calls, reasoning, cut_off=reader.finish_reason == "length")

    def _list_price(self, usage: Usage, details: Any) -> float | None:
        # litellm gives a price of zero to many models that it does not know.
        if not (self._model_info.get("input_cost_per_token") or self._model_info.get("output_cost_per_token")):
            return None
        try:
            prices = litellm().cost_per_token(
                model=self._model,
                custom_llm_provider=self._provider,
                prompt_tokens=usage.input_tokens,
                completion_tokens=usage.output_tokens,
                usage_object=details,
            )
        except Exception:  # a missing price must not lose a reply that has been paid for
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


def _without_surrogates(text: str) -> str:
    """Replace lone surrogates, which come from file names that are not UTF-8 and cannot be sent in a request."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _proxy_is_set() -> bool:
    from urllib.request import getproxies

    return bool(getproxies().keys() - {"no"})


def _direct_client(base: str, key: str) -> Any:
    """A client that bypasses the proxy, which cannot reach this machine's loopback and should not see its traffic."""
    import openai

    http = openai.DefaultAsyncHttpxClient(trust_env=False)
    return openai.AsyncOpenAI(base_url=base, api_key=key, max_retries=0, http_client=http)
