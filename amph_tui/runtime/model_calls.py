"""Model calls through the seam: replayed from the journal, or made for real and recorded."""

from __future__ import annotations

import asyncio
import contextlib
import json
import time
from collections.abc import Coroutine
from typing import Any

from amph_tui.formats.values import storable
from amph_tui.models.base import Listener, Model, ModelError, ModelReply, ModelRequest, Purpose
from amph_tui.models.reply_styles import ReplyStyle
from amph_tui.protocol import events as ev
from amph_tui.protocol.prompts import SCHEMA_ROLE, Section, make_delta, to_lines
from amph_tui.protocol.stored_names import PlaceKind, TaskName, stored_as
from amph_tui.runtime.config import HOW_TO_GIVE_A_PRICE, RunConfig
from amph_tui.runtime.control.model_switch import ModelSwitch
from amph_tui.runtime.control.pausing import Pausing
from amph_tui.runtime.exchanges import CANCELLED, Exchange, ModelCall, Prompt, PromptTarget
from amph_tui.runtime.interface import detached_context
from amph_tui.runtime.model_listener import AttemptListener
from amph_tui.runtime.operation import Operation, Operations
from amph_tui.runtime.permit import Permit
from amph_tui.runtime.replay.differences import fingerprint
from amph_tui.runtime.requests import Requests

FULL_REQUEST_INTERVAL = 200
"""One request in this many is stored whole, which bounds the work of rebuilding any request from its deltas."""

_PLACE_KINDS = {"think": PlaceKind.THINK, "compress": PlaceKind.COMPRESS, "direct": PlaceKind.DIRECT_MODEL_CALL}


class ModelCalls:
    def __init__(self, config: RunConfig, operations: Operations, pausing: Pausing, switch: ModelSwitch) -> None:
        self.tokens = 0
        self._config, self._operations, self._pausing, self._switch = config, operations, pausing, switch
        self._lifecycle, self._recorder = operations.lifecycle, operations.recorder
        self._requests = Requests(self._recorder)
        self._tokens_per_estimate = 1.0
        self._unpriced: set[str] = set()

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        assert self._lifecycle.loop is not None
        return self._lifecycle.loop

    def style_of(self, model: Model) -> ReplyStyle:
        style, started = self._config.reply_style or model.reply_style, self._recorder.state.started
        predates_native = started is not None and started.version == 1 and not self._config.reply_style
        return "decision" if style == "native" and (predates_native or not model.takes_tools) else style

    async def call_model(self, model: Model, request: ModelRequest) -> ModelReply:
        """A call that the agent's own code makes with `achat`."""
        self._recorder.redactor.add(model.secrets)

        async def build(target: PromptTarget) -> Prompt:
            return Prompt([Section("message", m.role, m.content) for m in request.messages], [request.text])

        return (await self._lifecycle.on_its_loop(self.ask(ModelCall("direct", lambda: model, build)))).reply

    @stored_as(TaskName.ASK)
    async def ask(self, call: ModelCall) -> Exchange:
        with self._operations.at(_PLACE_KINDS[call.purpose], "asks the model", takes_edits=True) as operation:
            exchange = await self._replayed(operation, call) or await self._live(operation, call)
        self.tokens += exchange.reply.usage.input_tokens + exchange.reply.usage.output_tokens
        return exchange

    async def _replayed(self, operation: Operation, call: ModelCall) -> Exchange | None:
        revision = 0
        while event := await operation.recorded():
            match event:
                case ev.StepsDemoted() if call.trimmer:
                    call.trimmer.apply(event)
                case ev.ModelRequested():
                    revision = self._operations.contexts.revision
                    rehearse = event.rehearse if event.style == "native" else self._recorder.state.controls.rehearse
                    prompt = await call.build(PromptTarget(event.style, event.window, rehearse, event.seq))
                    self._operations.replay.compare_request(event, prompt)
                case ev.ModelReplied():
                    reply = ModelReply(
                        event.text, event.usage, event.calls, event.reasoning, event.cut_off, event.opaque
                    )
                    return Exchange(reply, revision, event.request)
                case ev.ModelFailed(kind="cancelled"):
                    return CANCELLED
                case ev.ModelFailed():
                    raise ModelError(event.error, event.kind)  # type: ignore[arg-type]
        return None

    async def _live(self, operation: Operation, call: ModelCall) -> Exchange:
        permit = Permit()
        while True:
            await self._pausing.admit(operation, permit, budgeted=True)
            attempt, operation.about = AttemptListener(self._recorder, call), {}
            try:
                if exchange := await self._attempt(operation, call, permit, attempt):
                    return exchange
                failure, retry = ModelError("The operator dropped this request."), True
            except Exception as error:
                failure = error if isinstance(error, ModelError) else ModelError(f"{type(error).__name__}: {error}")
                failure.__cause__ = failure.__cause__ if failure is error else error
                retry = self._can_ask_differently(operation, call, attempt, failure)
            wants_key = getattr(failure, "recipient", "")
            failed = ev.ModelFailed(request=attempt.request, error=str(failure), kind=failure.kind, wants_key=wants_key)
            if retry:
                self._recorder.record(failed)
            elif not await self._operator_retries(operation, call, failure, failed):
                operation.record(failed.model_copy(update={"raised": True}))
                raise failure
            permit = Permit() if attempt.request else permit

    def _can_ask_differently(
        self, operation: Operation, call: ModelCall, attempt: AttemptListener, failure: ModelError
    ) -> bool:
        if attempt.sent_tools_to and not attempt.sent_tools_to.takes_tools:
            attempt.warning(f"{attempt.sent_tools_to.name} takes no tools, so the run goes on in the decision style.")
            return True
        return failure.kind == "too_long" and self._make_room(operation, call, attempt.tokens // 3)

    async def _operator_retries(
        self, operation: Operation, call: ModelCall, error: ModelError, failed: ev.ModelFailed
    ) -> bool:
        pausing = self._pausing
        # An outage is temporary, so the run may park on it. If nothing listens at the address, it is probably wrong.
        may_park = error.kind != "unreachable"
        can_wait = self._config.attended and (may_park or pausing.operator_is_present)
        if not (call.pause_on_outage and error.retryable and can_wait):
            return False
        self._recorder.record(failed)
        pausing.pause(ev.Paused(cause="model", reason=str(error)), operation.context)
        await pausing.admit(operation, unless=lambda: not may_park and not pausing.operator_is_present)
        return may_park or pausing.operator_is_present or not pausing.paused

    async def _attempt(
        self, operation: Operation, call: ModelCall, permit: Permit, listener: AttemptListener
    ) -> Exchange | None:
        """Make one request. None if the operator drops it before it is sent."""
        model = call.model()
        self._recorder.redactor.add(model.secrets)
        if not (model.prepared or await self._run(operation, call, model.prepare(listener), is_reply=False)):
            return None
        await self._pausing.admit(operation, permit)
        if model is not call.model():
            return None
        self._check_price(model, listener)
        if call.purpose == "direct":  # before its own calls, the engine has already synced
            self._operations.sync()
        target = PromptTarget(self.style_of(model), model.window, self._recorder.state.controls.rehearse)
        revision = self._operations.contexts.revision
        prompt = await call.build(target)
        while (excess := self._excess(prompt, model)) > 0 and self._make_room(operation, call, excess):
            prompt = await call.build(target)
        request, prompt.sections, prefix = self._requests.make(prompt, model, call.purpose)
        request.images = self._recorder.images_in(message.content for message in request.messages)
        asked = operation.record(self._requested(call.purpose, model, target, prompt))
        listener.request, listener.tokens, operation.about = asked.request, asked.tokens, {"request": asked.request}
        listener.sent_tools_to = model if request.tools else None
        listener.start_stream()
        await self._pausing.wait_for_journal(operation)

        began = time.monotonic()
        if not (done := await self._run(operation, call, model.complete(request, listener), is_reply=True)):
            dropped = "The operator dropped this request."
            operation.record(ev.ModelFailed(request=asked.request, error=dropped, kind="cancelled"))
            return CANCELLED
        reply: ModelReply = done.result()
        reply.text, reply.opaque = storable(reply.text), reply.opaque if prefix or prompt.request else {}
        if call.purpose == "think" and not reply.usage.tokens_estimated and asked.tokens > 500:
            self._tokens_per_estimate = min(2.0, max(0.75, reply.usage.input_tokens / asked.tokens))
        seconds, bound_to = round(time.monotonic() - began, 3), prefix if reply.opaque else ""
        operation.record(ev.ModelReplied(request=asked.request, seconds=seconds, prefix=bound_to, **vars(reply)))
        return Exchange(reply, revision, asked.request)

    def _check_price(self, model: Model, listener: Listener) -> None:
        state = self._recorder.state
        if not model.lacks_price or state.controls.max_cost is None or model.name in self._unpriced:
            return
        problem = f"{model.name} has no known price, so a budget in dollars cannot limit it. {HOW_TO_GIVE_A_PRICE}"
        if self._config.requires_price and not state.requests:
            self._lifecycle.halt(ev.RunFinished(status="failed", limit="price", reason=problem))
        self._unpriced.add(model.name)
        listener.warning(problem)

    async def _run(
        self, operation: Operation, call: ModelCall, work: Coroutine[Any, Any, Any], *, is_reply: bool
    ) -> asyncio.Task[Any] | None:
        """The finished task, or None if the operator cancelled it."""
        task = operation.start(work, detached_context())
        try:
            cancellable = self._switch.cancellable(task, is_reply, call.may_cancel)
            with cancellable if call.purpose == "think" else contextlib.nullcontext():
                await operation.wait_for_work()
        finally:
            operation.work = None
        if task.cancelled():
            self._lifecycle.raise_if_halted()
            return None
        task.result()
        return task

    def _excess(self, prompt: Prompt, model: Model) -> int:
        """How many estimated tokens must go for the model's window to have room for a reply."""
        if not model.window:
            return 0
        for_reply = min(getattr(model, "max_tokens", None) or 4096, model.window // 5)
        return prompt.tokens - int((model.window - for_reply) / self._tokens_per_estimate)

    def _make_room(self, operation: Operation, call: ModelCall, tokens: int) -> bool:
        if not call.trimmer or not (demoted := call.trimmer.make_room(tokens)):
            return False
        call.trimmer.apply(operation.record(demoted))
        self._operations.sync()
        return True

    def _requested(self, purpose: Purpose, model: Model, target: PromptTarget, prompt: Prompt) -> ev.ModelRequested:
        state, style = self._recorder.state, prompt.style or target.style
        base = state.delta_base
        if purpose == "direct" and (last := state.requests.get(len(state.requests))) and last.asked.purpose == purpose:
            base = last.asked.request
        if base is not None and state.requests[base].depth >= FULL_REQUEST_INTERVAL and purpose != "compress":
            base = None
        schema = [Section("reply_schema", SCHEMA_ROLE, json.dumps(prompt.schema))] if prompt.schema else []
        return ev.ModelRequested(
            request=len(state.requests) + 1,
            purpose=purpose,
            model=model.name,
            style=style,
            base=base,
            delta=make_delta(state.lines(base), to_lines(prompt.sections + schema)),
            tokens=prompt.tokens,
            window=model.window,
            rehearse=target.rehearse if style == "native" else None,
            fingerprint=fingerprint(prompt.fingerprinted, self._recorder.redactor),
            saved_tokens=prompt.saved_tokens,
        )
