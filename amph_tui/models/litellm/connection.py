"""Calls to one model through litellm. Everything here runs on litellm's private event loop (see `thread`)."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import Any

from amph_tui.models.base import Listener, ModelError, ModelReply, ModelRequest
from amph_tui.models.litellm.arguments import call_arguments, fixed_arguments, past_litellms_checks
from amph_tui.models.litellm.clients import address_arguments
from amph_tui.models.litellm.endpoint import Endpoint
from amph_tui.models.litellm.errors import ToolsRefused, complaint_in, summary_of, to_model_error
from amph_tui.models.litellm.features import Features, fallbacks, first_features, refuses_tools
from amph_tui.models.litellm.ollama import DEFAULT_WINDOW, ollama_info, ollama_info_behind_v1, was_cut
from amph_tui.models.litellm.profile import look_up
from amph_tui.models.litellm.response import ResponseReader
from amph_tui.models.litellm.server_info import ServerInfo, fetch_server_info
from amph_tui.models.litellm.thread import litellm
from amph_tui.models.litellm.usage import Meter, estimate_input

SMALL_SAMPLING = {"temperature": 0.0, "max_tokens": 1024}
"""A small model picks the wrong tool more often above temperature 0, and may never stop without a token limit."""
_KEEP_ALIVE_FACTOR = 5
"""A server that sends only keep-alives times out after this many times the usual timeout."""


class Connection:
    def __init__(self, endpoint: Endpoint, *, timeout: float, stream: bool) -> None:
        self.endpoint = endpoint
        self.timeout = timeout
        self.stream = stream
        self.window: int | None = None
        self.small = False
        self._tools_have_worked = False
        self._seen_images: set[str] = set()
        self._warned: set[str] = set()

    async def open(self, *, window: int | None) -> None:
        """Find out about the model. `window` is the one that the user gave, if any."""
        endpoint = self.endpoint
        profile = self._profile = await asyncio.to_thread(look_up, endpoint)
        self._meter = Meter(endpoint, profile)
        server = self._server = await self._ask_server(window)
        self.window, self.small = server.window or window or profile.listed.get("max_input_tokens"), server.small
        self.takes_tools = server.tools and profile.listed.get("supports_function_calling") is not False
        self.lacks_price = self._meter.lacks_price
        features = first_features(profile, bool(endpoint.base))
        self._features = replace(features, vision=features.vision and server.vision)
        fixed = fixed_arguments(endpoint, profile, self.timeout, self.stream)
        if self.small:
            fixed = {**SMALL_SAMPLING, **fixed}
        if profile.is_ollama:
            fixed["num_ctx"] = self.window
        self._fixed = {
            responses: fixed | address_arguments(endpoint, profile, fixed["api_key"], responses)
            for responses in {profile.responses, profile.responses_with_tools}
        }

    async def _ask_server(self, window: int | None) -> ServerInfo:
        endpoint, model = self.endpoint, self._profile.model
        if self._profile.is_ollama:
            return await ollama_info(endpoint, model, endpoint.options.get("num_ctx") or window)
        if window is not None or not endpoint.base:
            return ServerInfo()
        server = await fetch_server_info(endpoint, model)
        if server.window is None and self._profile.provider == "openai":
            return await ollama_info_behind_v1(endpoint, model, self.timeout) or server
        return server

    async def ask(self, request: ModelRequest, listener: Listener) -> ModelReply:
        """Make one call. If the server refuses an optional part of it by name, send it again without that part."""
        features, complaint = self._features, ""
        while True:
            reader = ResponseReader(listener)
            try:
                await self._send(self._call_arguments(request, features), reader)
                break
            except Exception as error:
                failure = to_model_error(error, self.endpoint, self._profile.provider, self.timeout)
                complaint = complaint_in(error, self.endpoint)
            if complaint and (reader.text or reader.reasoning):
                raise ModelError(str(failure), "server")  # retryable, so that the listener discards the partial text
            # Outside the handler, so that no traceback shows the original, which may hold the key.
            features = self._after_refusal(request, features, complaint, failure)
        if reader.finish_reason == "content_filter":
            raise ModelError("The provider's content filter stopped the reply: reword the goal, or change model.")
        if reader.refusal and not (reader.text or reader.calls):
            reason = summary_of(self.endpoint.redact(reader.refusal))
            raise ModelError(f"{self.endpoint.model} refused to answer ({reason}): reword the goal, or change model.")
        self._learn(request, features, complaint, listener)
        if reader.usage and (self._server.is_ollama or reader.fingerprint == "fp_ollama"):
            self._report_cut(request, reader.usage.prompt_tokens, listener)
        return self._reply(request, reader)

    def _call_arguments(self, request: ModelRequest, features: Features) -> dict[str, Any]:
        fixed = self._fixed[self._profile.uses_responses(bool(request.tools))]
        return call_arguments(fixed, request, self._profile, features)

    async def _send(self, arguments: dict[str, Any], reader: ResponseReader) -> None:
        chunk_timeout = self.timeout * _KEEP_ALIVE_FACTOR
        async with asyncio.timeout(chunk_timeout):
            response = await litellm().acompletion(**past_litellms_checks(arguments, self._profile))
        if self.stream:
            await reader.read_stream(response, chunk_timeout)
        else:
            reader.read_whole(response)

    def _after_refusal(self, request: ModelRequest, sent: Features, complaint: str, failure: ModelError) -> Features:
        """The features to try next. If none would change the request, raise the failure."""
        for features in fallbacks(sent, request, complaint, self._seen_images):
            if self._call_arguments(request, features) != self._call_arguments(request, sent):
                return features
        if request.tools and not self._tools_have_worked and refuses_tools(complaint):
            cause = summary_of(complaint)
            raise ToolsRefused(f"{self.endpoint.model} does not take tools ({cause}): use the reply style decision.")
        raise failure

    def _learn(self, request: ModelRequest, features: Features, complaint: str, listener: Listener) -> None:
        """Keep what a success has shown. A refusal alone shows nothing, since it may have had another cause."""
        name = self.endpoint.model
        if features.refused_images - self._features.refused_images:
            cause = summary_of(complaint)
            self._warn(listener, "images", f"{name} refused an image ({cause}), so it gets only the image's label.")
        elif request.images and not features.vision:
            self._warn(listener, "images", f"{name} cannot see images, so it gets only their labels.")
        if not features.format_with_tools:
            self._warn(listener, "format", f"{name} takes no schema beside tools: try --reply-style action.")
        if not self.endpoint.base and (retirement := self._profile.retirement):
            self._warn(listener, "retirement", retirement)
        self._features = features
        self._tools_have_worked |= bool(request.tools)
        self._seen_images |= request.images.keys() - features.refused_images

    def _report_cut(self, request: ModelRequest, counted: int, listener: Listener) -> None:
        sent = estimate_input(request)
        if was_cut(sent, counted, self._server.window or DEFAULT_WINDOW):
            cure = "raise the model's window option" if self._profile.is_ollama else "raise OLLAMA_CONTEXT_LENGTH"
            message = f"Ollama read {counted:,} of about {sent:,} tokens, so the prompt has lost its start: {cure}."
            self._warn(listener, "cut", message)

    def _warn(self, listener: Listener, subject: str, message: str) -> None:
        if subject not in self._warned:
            self._warned.add(subject)
            listener.warning(message)

    def _reply(self, request: ModelRequest, reader: ResponseReader) -> ModelReply:
        text, reasoning = "".join(reader.text), "".join(reader.reasoning)
        usage, cut_off = self._meter.usage(request, reader), reader.finish_reason == "length"
        if not (text.strip() or reader.calls or cut_off) and self._is_misfiled(request, reasoning):
            text, reasoning = reasoning, ""
        opaque = reader.opaque.as_json(self._profile, reasoning) if request.tools else {}
        return ModelReply(text, usage, reader.calls, reasoning, cut_off, opaque)

    def _is_misfiled(self, request: ModelRequest, reasoning: str) -> bool:
        """Whether reasoning that came alone is the reply, as it is where a server has split a model's text wrongly."""
        profile = self._profile
        is_split_by_provider = profile.is_claude or profile.is_gemini or profile.uses_responses(bool(request.tools))
        return bool(reasoning.strip()) and not is_split_by_provider and "<tool_call>" not in reasoning
