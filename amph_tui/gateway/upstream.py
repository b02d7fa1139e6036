"""The provider's model as the seam sees it, for one request of the program."""

from __future__ import annotations

import json
import secrets
from dataclasses import dataclass, field

import aiohttp

from amph_tui.formats.display import one_line
from amph_tui.formats.redaction import without_credentials
from amph_tui.gateway.addresses import DEFAULTS
from amph_tui.gateway.provider import Provider, end_to_end
from amph_tui.gateway.relay import Relay
from amph_tui.gateway.requests import ProgramRequest
from amph_tui.gateway.wire.base import NOT_UNDERSTOOD
from amph_tui.gateway.wire.chat import Chat, asks_for_usage
from amph_tui.gateway.wire.sse import Event, Json, read_events
from amph_tui.models.base import (
    ErrorKind,
    Listener,
    Model,
    ModelError,
    ModelReply,
    ModelRequest,
    NativeCall,
    Usage,
    estimate_tokens,
)

STATUS_OF: dict[ErrorKind, int] = {"auth": 401, "unknown_model": 404, "busy": 429, "server": 500, "unreachable": 502}
_RETRIES_IN_A_STREAM = 2
"""The program's client retries an error itself, but not once its stream has begun."""


@dataclass
class WireRequest(ModelRequest):
    body: Json = field(default_factory=dict)
    raw: bytes | None = None
    """The program's own bytes, if `body` is still what they say."""
    prefix: str = ""
    """A hash of the prompt, to which the reply's reasoning is bound."""
    tokens: int = 0


class UpstreamError(ModelError):
    """With what the provider sent, for the program."""

    def __init__(self, message: str, status: int, body: bytes | None = None, event: Event | None = None) -> None:
        kinds = (kind for kind, its in STATUS_OF.items() if its == status)
        super().__init__(message, next(kinds, "server" if status >= 500 else "refused"))
        self.status, self.body, self.event = status, body, event
        self.is_in_a_stream = False

    @property
    def retryable(self) -> bool:
        return super().retryable and not self.is_in_a_stream


class Upstream(Model):
    reply_style, takes_tools = "native", True

    def __init__(self, provider: Provider, asked: ProgramRequest, name: str, call_ids: set[str]) -> None:
        """`call_ids` are those that the run has had so far."""
        self.name, self._provider, self._asked, self._call_ids = name, provider, asked, call_ids
        self._protocol = asked.protocol
        self.window = provider.window_of(self._protocol.PROVIDER, name)
        is_billed = "openrouter.ai" in provider.address(asked.destination)
        self.lacks_price = not is_billed and provider.cost_of(self._protocol.PROVIDER, name, Usage()) is None

    @property
    def prepared(self) -> bool:
        return not self._provider.local

    async def prepare(self, listener: Listener) -> None:
        await self._provider.prepare(listener)

    async def complete(self, request: ModelRequest, listener: Listener | None = None) -> ModelReply:
        self.max_retries = _RETRIES_IN_A_STREAM * (self._asked.relay.is_open or not isinstance(request, WireRequest))
        return await super().complete(request, listener)

    async def attempt(self, request: ModelRequest, listener: Listener) -> ModelReply:
        protocol, relay = self._protocol, self._asked.relay
        if not isinstance(request, WireRequest):  # a summary, which the program does not see
            body = protocol.plain_request(self.name, request.text)
            request, relay = WireRequest([], body=body, tokens=estimate_tokens(request.text)), Relay(protocol, body)
        address = without_credentials(self._provider.address(self._asked.destination))
        try:
            body = await self._exchange(request, relay, listener)
        except aiohttp.ClientError as error:
            cause = str(error) or type(error).__name__
            failure = UpstreamError(f"{address} did not answer in full: {cause}", 502)
            failure.is_in_a_stream = relay.has_sent
            raise failure from None
        reply = protocol.read(body)
        reply.opaque = {"reply": protocol.to_store(body)} | ({"prefix": request.prefix} if request.prefix else {})
        usage = reply.usage
        if not usage.input_tokens:
            written = "".join([reply.text, reply.reasoning, *(call.name + call.arguments for call in reply.calls)])
            usage.input_tokens, usage.output_tokens = request.tokens, estimate_tokens(written)
            usage.tokens_estimated = True
        if usage.cost is None:
            usage.cost = self._provider.cost_of(protocol.PROVIDER, self.name, usage)
            usage.cost_estimated = bool(usage.cost)
        return reply

    async def _exchange(self, request: WireRequest, relay: Relay, listener: Listener) -> Json:
        body, destination = request.body, self._asked.destination
        # OpenAI counts a stream's tokens only if asked. Other servers may refuse the option.
        adds_usage = isinstance(self._protocol, Chat) and relay.streams and not asks_for_usage(body)
        if adds_usage := adds_usage and self._provider.address(destination) == DEFAULTS["openai"]:
            body = body | {"stream_options": (body.get("stream_options") or {}) | {"include_usage": True}}
        sent = request.raw if request.raw and not adds_usage else json.dumps(body).encode()
        async with self._provider.send("POST", destination, sent) as response:
            relay.take_headers(end_to_end(response.headers))
            if 300 <= response.status < 400:  # the program would follow it, around the gate
                moved = without_credentials(response.headers.get("location", "another address"))
                raise UpstreamError(f"The provider redirects to {moved}. Give that as the base URL.", 502)
            is_stream = response.ok and "event-stream" in response.headers.get("content-type", "")
            raw = None if is_stream else await response.read()
            if raw is not None and not response.ok:
                raise UpstreamError(f"{self.name}: {response.status} {_message(raw)}", response.status, raw)
            try:
                reply = (
                    json.loads(raw) if raw is not None else await self._stream(response, relay, listener, adds_usage)
                )
                unique = self._protocol.with_calls(reply, self._with_unique_id)
                self._protocol.read(unique)
            except NOT_UNDERSTOOD as error:
                raise self._not_understood(error, raw, relay) from None
        relay.take_reply(reply, raw)
        return unique

    async def _stream(
        self, response: aiohttp.ClientResponse, relay: Relay, listener: Listener, hides_usage: bool
    ) -> Json:
        events: list[Event] = []
        async for event in read_events(response.content.iter_any()):
            events.append(event)
            if hides_usage and event.data.get("usage") and not event.data.get("choices"):
                continue
            for kind, piece in relay.take_event(event):
                if kind == "content":
                    text, reasoning = self._protocol.words(piece.data)
                    listener.reasoning(reasoning)
                    listener.text(text)
                elif kind == "error":
                    failure = UpstreamError(
                        f"{self.name}: {_message(json.dumps(piece.data).encode())}", 500, event=piece
                    )
                    failure.is_in_a_stream = relay.has_sent
                    raise failure
        if (reply := self._protocol.assemble(events)) is None:
            raise aiohttp.ClientPayloadError("the stream ended early")
        return reply

    def _not_understood(self, error: Exception, raw: bytes | None, relay: Relay) -> UpstreamError:
        """It goes through as it is, unless it may hold a call, which could not be gated."""
        may_hold_a_call = raw is None or any(mark in raw for mark in (b"tool_call", b"tool_use", b"call_id"))
        message = f"{self.name} sent a reply that could not be read: {_message(raw) if raw else repr(error)}"
        failure = UpstreamError(message, 502) if may_hold_a_call else UpstreamError(message, 200, raw)
        failure.is_in_a_stream = relay.has_sent
        return failure

    def _with_unique_id(self, call: NativeCall) -> NativeCall:
        """Steps are found by their calls' ids, and some servers leave those out or use them again."""
        if not call.id or call.id in self._call_ids:
            call = call.model_copy(update={"id": f"call_{secrets.token_hex(12)}"})
        self._call_ids.add(call.id)
        return call


def _message(body: bytes) -> str:
    try:
        data = json.loads(body)
        text = str(((data.get("response") or data).get("error") or data)["message"])
    except NOT_UNDERSTOOD:
        text = body.decode(errors="replace")
    return one_line(text, 500)
