"""The loopback server that a wrapped program takes for its provider."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import json
import secrets
from collections.abc import AsyncIterator, Callable, Sequence

from aiohttp import ClientError, web

from amph_tui.formats.redaction import MIN_SECRET_LENGTH, is_secret_name
from amph_tui.gateway.addresses import VARIABLES
from amph_tui.gateway.conversations import Conversations
from amph_tui.gateway.notices import give_notices, may_pass_ungated
from amph_tui.gateway.provider import end_to_end
from amph_tui.gateway.relay import Relay
from amph_tui.gateway.requests import Destination, ProgramRequest
from amph_tui.gateway.shared import Gateway
from amph_tui.gateway.wire.base import NOT_UNDERSTOOD, Protocol
from amph_tui.gateway.wire.chat import Chat
from amph_tui.gateway.wire.messages import Messages
from amph_tui.gateway.wire.responses import Responses
from amph_tui.models.base import Listener

LARGEST_BODY = 64 * 2**20
HOOK = "hook"
_CHAT, _RESPONSES, _MESSAGES = _PROTOCOLS = Chat(), Responses(), Messages()
_NO_THREADS = {"type": "invalid_request_error", "message": "The gateway needs the whole conversation in each request."}
_GAVE_UP = "The program stopped waiting for a reply. It gets that reply only if it sends the same request again."


class Server:
    def __init__(
        self, gateway: Gateway, conversations: Conversations, maskers: Sequence[Callable[[set[str]], None]]
    ) -> None:
        self.secret = secrets.token_urlsafe(24)
        self.has_been_asked = False
        self._keys: set[str] = set()
        self._maskers = maskers
        self._keep_secret({self.secret})
        self._gateway, self._conversations = gateway, conversations
        self._abandoned: dict[bytes, list[Relay]] = {}
        """The replies that the program stopped waiting for, by a hash of their request."""

    @contextlib.asynccontextmanager
    async def listening(self) -> AsyncIterator[str]:
        """Yields the address, under which each variable has a path of its own."""
        app = web.Application(client_max_size=LARGEST_BODY)
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/{self.secret}"
        finally:
            await runner.cleanup()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        _, secret, variable, path = (*request.raw_path.split("/", 3), "", "", "")[:4]
        if not secrets.compare_digest(secret.encode(errors="replace"), self.secret.encode()):
            raise web.HTTPNotFound
        if variable == HOOK:
            return web.json_response(self._gateway.hook.answer(path, await request.json()))
        if (variable := variable.upper()) not in VARIABLES:
            raise web.HTTPNotFound
        self.has_been_asked, destination = True, Destination(variable, f"/{path}", dict(request.headers))
        self._note_keys(destination)
        route = destination.path.partition("?")[0].rstrip("/")
        protocol = next((each for each in _PROTOCOLS if route.endswith(each.PATH) and "/threads/" not in route), None)
        errors = protocol or (_MESSAGES if VARIABLES[variable] == "anthropic" else _CHAT)
        if request.headers.get("Upgrade", "").lower() == "websocket":
            return self._refusal(errors, 400, "The gateway does not speak WebSocket. Have the program use HTTP.")
        try:
            if (request.content_length or 0) > LARGEST_BODY:
                raise web.HTTPRequestEntityTooLarge(LARGEST_BODY, request.content_length or 0)
            raw = await request.read()
        except web.HTTPRequestEntityTooLarge:
            return self._refusal(errors, 413, f"A request is over the gateway's limit of {LARGEST_BODY // 2**20} MiB.")
        if protocol and request.method == "POST":
            return await self._ask(request, protocol, destination, raw)
        if request.method == "POST" and not route.endswith(("/count_tokens", "/input_tokens")):
            self._gateway.warn_once(f"Requests to {route} pass through. They are not recorded, counted or replayed.")
        return await self._pass_through(request, errors, destination, raw)

    async def _ask(
        self, request: web.Request, protocol: Protocol, destination: Destination, raw: bytes
    ) -> web.StreamResponse:
        if relays := self._abandoned.get(_digest(raw)) if self._abandoned else None:
            (relay := relays.pop()).reconnect()
            return await self._serve(request, relay, raw)
        try:
            body = json.loads(raw)
            if protocol is _MESSAGES and body.get("thread"):  # Anthropic's client then sends whole conversations
                error = _NO_THREADS | {"details": {"error_code": "thread_unsupported_request"}}
                return web.json_response({"type": "error", "error": error}, status=400)
            whole = self._gateway.responses.expanded(body) if protocol is _RESPONSES else body
            asked = ProgramRequest(protocol, destination, whole, raw if whole is body else None)
            obstacle = protocol.outside_the_gate(whole)
        except NOT_UNDERSTOOD:
            obstacle = "a form that the gateway cannot read"
        if obstacle is None:
            give_notices(self._gateway, asked)
            routing = asyncio.ensure_future(self._conversations.route(asked))
            routing.add_done_callback(self._conversations.note_failure)
            return await self._serve(request, asked.relay, raw)
        if not may_pass_ungated(self._gateway):
            reason = "It was refused, since this run has calls to hold, a rule or a budget to keep, or is a check."
            return self._refusal(protocol, 400, f"A request uses {obstacle}, so it cannot be gated. {reason}")
        self._gateway.warn_once(f"A request uses {obstacle}, so it passes through outside the gate, unrecorded.")
        return await self._pass_through(request, protocol, destination, raw)

    async def _serve(self, request: web.Request, relay: Relay, raw: bytes) -> web.StreamResponse:
        try:
            return await relay.line.serve(request)
        except (asyncio.CancelledError, ConnectionError):
            self._abandoned.setdefault(_digest(raw), []).append(relay)
            self._gateway.warn_once(_GAVE_UP)
            raise asyncio.CancelledError from None

    async def _pass_through(
        self, request: web.Request, errors: Protocol, destination: Destination, raw: bytes
    ) -> web.StreamResponse:
        provider, response = self._gateway.provider, None
        try:
            await provider.prepare(Listener())
            async with provider.send(request.method, destination, raw) as upstream:
                response = web.StreamResponse(status=upstream.status, headers=end_to_end(upstream.headers))
                await response.prepare(request)
                async for chunk in upstream.content.iter_any():
                    await response.write(chunk)
        except ClientError as error:
            if response is None:
                return self._refusal(errors, 502, f"The provider did not answer: {str(error) or type(error).__name__}")
            if request.transport:
                request.transport.close()
        return response

    def _refusal(self, protocol: Protocol, status: int, message: str) -> web.Response:
        self._gateway.warn_once(message)
        return web.json_response(protocol.error(status, f"amph-tui: {message}"), status=status)

    def _note_keys(self, destination: Destination) -> None:
        """The program may have its key from anywhere, and may print it or put it in a prompt."""
        given = (value.rpartition(" ")[2] for name, value in destination.headers.items() if is_secret_name(name))
        if keys := {key for key in given if len(key) >= MIN_SECRET_LENGTH} - self._keys:
            self._keep_secret(keys)

    def _keep_secret(self, keys: set[str]) -> None:
        self._keys |= keys
        for masker in self._maskers:
            masker(keys)


def _digest(raw: bytes) -> bytes:
    return hashlib.blake2s(raw).digest()
