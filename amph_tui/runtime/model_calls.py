"""Model calls through the seam."""

from __future__ import annotations

import asyncio
import hashlib
import json
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from amph_tui.formats.values import storable
from amph_tui.models.base import Listener, Model, ModelError, ModelReply, ModelRequest, Purpose, ReplyStyle
from amph_tui.protocol import events as ev
from amph_tui.protocol.prompts import SCHEMA_ROLE, Section, make_delta, to_lines, to_messages
from amph_tui.runtime.control.operator import Permit
from amph_tui.runtime.operation import Spot

if TYPE_CHECKING:
    from amph_tui.runtime.seam import Seam

KEYFRAME = 200
"""Every so many requests one is stored whole, which bounds the work of rebuilding any of them."""


@dataclass
class Prompt:
    sections: list[Section]
    inputs: Sequence[str]
    """What the user's code gave it, without our wording: one text for each part of a fingerprint."""
    schema: dict[str, Any] | None = None

    @property
    def tokens(self) -> int:
        return sum(section.tokens for section in self.sections)


class Fitting(Protocol):
    def make_room(self, tokens: int) -> ev.StepsDemoted | None:
        """How to free about this many tokens, or None if nothing is left to give way."""

    def apply(self, demoted: ev.StepsDemoted) -> None: ...


@dataclass
class Question:
    purpose: Purpose
    model: Callable[[], Model]
    build: Callable[[ReplyStyle], Awaitable[Prompt]]
    fitting: Fitting | None = None
    patient: bool = False
    """Whether a provider's outage pauses the run, where the operator can retry or change the model."""
    words: Callable[[], Callable[[str], str]] | None = None
    """Makes a filter that turns pieces of the reply into words to show."""


@dataclass
class Exchange:
    reply: ModelReply
    style: ReplyStyle
    revision: int


class ModelCalls:
    def __init__(self, seam: Seam) -> None:
        self._seam = seam
        self.chosen: Model | None = None
        """The operator's choice, which outranks the agent's."""
        self.chosen_as: dict[str, Any] | None = None
        self.tokens = 0
        self._thinking: set[asyncio.Task[Any]] = set()
        self._tokens_per_estimate = 1.0

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        assert self._seam.loop is not None
        return self._seam.loop

    def make(self, name: str, base_url: str | None) -> Model:
        if self._seam.wiring.make_model:
            return self._seam.wiring.make_model(name, base_url)
        from amph_tui.models.llm import LLM

        return LLM(name, api_base=base_url)

    def chosen_earlier(self) -> Model | None:
        wiring, state = self._seam.wiring, self._seam.state
        changes = [c.value for edit in state.edits for c in edit.event.changes if c.field == "run.model"]
        if (
            changes
            and changes[-1]
            and changes[-1]["name"] == state.model
            and not (wiring.model_is_chosen or wiring.checking)
        ):
            self.chosen_as = changes[-1]
            self.chosen = self.make(changes[-1]["name"], changes[-1].get("base_url"))
        return self.chosen

    def style_of(self, model: Model) -> ReplyStyle:
        return self._seam.wiring.reply_style or model.reply_style

    def drop_thinking(self) -> None:
        for task in self._thinking:
            task.cancel()

    async def call_model(self, model: Model, request: ModelRequest) -> ModelReply:
        """A call that the agent's own code makes."""
        self._seam.recorder.keep_secret(model.secrets)

        async def build(style: ReplyStyle) -> Prompt:
            return Prompt([Section("message", m.role, m.content) for m in request.messages], [request.text])

        return (await self._seam.on_its_loop(self.ask(Question("direct", lambda: model, build)))).reply

    async def ask(self, question: Question) -> Exchange:
        with self._seam.at(question.purpose, "asks the model", takes_edits=True) as spot:
            exchange = await self._replayed(spot, question) or await self._live(spot, question)
        self.tokens += exchange.reply.usage.input_tokens + exchange.reply.usage.output_tokens
        return exchange

    async def _replayed(self, spot: Spot, question: Question) -> Exchange | None:
        style: ReplyStyle = "decision"
        revision = 0
        while event := await spot.recorded():
            match event:
                case ev.StepsDemoted() if question.fitting:
                    question.fitting.apply(event)
                case ev.ModelRequested():
                    style, revision = event.style, self._seam.editing.revision
                    prompt = await question.build(style)
                    self._seam.replay.compare_request(event, self._fingerprint(prompt), prompt.sections)
                case ev.ModelReplied():
                    reply = ModelReply(event.text, event.usage, event.calls, event.reasoning, event.cut_off)
                    return Exchange(reply, style, revision)
                case ev.ModelFailed():
                    raise ModelError(event.error, event.kind)  # type: ignore[arg-type]
        return None

    async def _live(self, spot: Spot, question: Question) -> Exchange:
        seam, permit = self._seam, Permit()
        while True:
            await seam.operator.admit(spot, permit, budgeted=True)
            hearing, spot.about = _Hearing(seam, question), {}
            try:
                if exchange := await self._try(spot, question, permit, hearing):
                    return exchange
                failure, goes_on = ModelError("The operator dropped this request."), True
            except Exception as error:
                failure = error if isinstance(error, ModelError) else ModelError(f"{type(error).__name__}: {error}")
                failure.__cause__ = failure.__cause__ if failure is error else error
                goes_on = failure.kind == "too_long" and self._make_room(spot, question, hearing.tokens // 3)
            failed = ev.ModelFailed(request=hearing.request, error=str(failure), kind=failure.kind)
            if goes_on:
                seam.record(failed)
            elif not await self._operator_retries(spot, question, failure, failed):
                spot.record(failed.model_copy(update={"raised": True}))
                raise failure
            permit = Permit() if hearing.request else permit

    async def _operator_retries(
        self, spot: Spot, question: Question, error: ModelError, failed: ev.ModelFailed
    ) -> bool:
        operator = self._seam.operator
        # An outage passes, so the run may park on it. Where nothing listens, the address is more likely wrong.
        parks = error.kind != "unreachable"
        if not (question.patient and error.retryable and self._seam.wiring.attended and (parks or operator.present)):
            return False
        self._seam.record(failed)
        operator.pause("model", str(error))
        await operator.admit(spot, unless=lambda: not parks and not operator.present)
        return parks or operator.present or not operator.paused

    async def _try(self, spot: Spot, question: Question, permit: Permit, hearing: _Hearing) -> Exchange | None:
        """One request, or None if the operator drops it."""
        seam, model = self._seam, question.model()
        seam.recorder.keep_secret(model.secrets)
        if not (model.prepared or await self._work(spot, question, model.prepare(hearing))):
            return None
        await seam.operator.admit(spot, permit)
        if model is not question.model():
            return None
        if question.purpose == "direct":  # the engine's own calls come straight from a boundary that has looked
            seam.sync()
        style, revision = self.style_of(model), seam.editing.revision
        prompt = await question.build(style)
        while (excess := self._excess(prompt, model)) > 0 and self._make_room(spot, question, excess):
            prompt = await question.build(style)
        asked = spot.record(self._requested(question.purpose, model, style, prompt))
        hearing.request, hearing.tokens, spot.about = asked.request, asked.tokens, {"request": asked.request}
        await seam.recorded_before_effect(spot)

        began, request = time.monotonic(), ModelRequest(to_messages(prompt.sections), prompt.schema, question.purpose)
        if not (done := await self._work(spot, question, model.complete(request, hearing))):
            return None
        reply: ModelReply = done.result()
        reply.text = storable(reply.text)
        if question.purpose == "think" and not reply.usage.tokens_estimated and asked.tokens > 500:
            self._tokens_per_estimate = min(2.0, max(0.75, reply.usage.input_tokens / asked.tokens))
        seconds = round(time.monotonic() - began, 3)
        spot.record(ev.ModelReplied(request=asked.request, seconds=seconds, **vars(reply)))
        return Exchange(reply, style, revision)

    async def _work(self, spot: Spot, question: Question, work: Any) -> asyncio.Task[Any] | None:
        task = spot.start(work, self._seam.detached_context())
        if question.purpose == "think":
            self._thinking.add(task)
        try:
            await spot.finish()
        finally:
            self._thinking.discard(task)
            spot.work = None
        if task.cancelled():
            self._seam.raise_if_halted()
            return None
        task.result()
        return task

    def _excess(self, prompt: Prompt, model: Model) -> int:
        """By how many estimated tokens the prompt leaves too little of the window for a reply."""
        if not model.window:
            return 0
        for_reply = min(getattr(model, "max_tokens", None) or 4096, model.window // 5)
        return prompt.tokens - int((model.window - for_reply) / self._tokens_per_estimate)

    def _make_room(self, spot: Spot, question: Question, tokens: int) -> bool:
        if not question.fitting or not (demoted := question.fitting.make_room(tokens)):
            return False
        question.fitting.apply(spot.record(demoted))
        self._seam.sync()
        return True

    def _requested(self, purpose: Purpose, model: Model, style: ReplyStyle, prompt: Prompt) -> ev.ModelRequested:
        state = self._seam.state
        base = state.last_think
        if purpose == "direct" and (last := state.requests.get(len(state.requests))) and last.asked.purpose == purpose:
            base = last.asked.request
        if base is not None and state.requests[base].depth >= KEYFRAME and purpose != "compress":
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
            fingerprint=self._fingerprint(prompt),
        )

    def _fingerprint(self, prompt: Prompt) -> str:
        texts = (self._seam.recorder.scrub(text).encode(errors="backslashreplace") for text in prompt.inputs)
        return ".".join(hashlib.blake2s(text, digest_size=4).hexdigest() for text in texts)


class _Hearing(Listener):
    def __init__(self, seam: Seam, question: Question) -> None:
        self.request = 0
        self.tokens = 0
        self._seam = seam
        self._make_words = question.words if seam.wiring.listeners else None
        self._words = self._make_words() if self._make_words else None

    def text(self, piece: str) -> None:
        if self._words:
            self.reasoning(self._words(piece))

    def reasoning(self, piece: str) -> None:
        if piece and self._words:
            self._seam.recorder.show(ev.ModelStreamed(request=self.request, text=piece))

    def progress(self, message: str, fraction: float | None = None) -> None:
        self._seam.recorder.show(ev.Progressed(message=message, fraction=fraction))

    def retrying(self, error: ModelError, attempt: int, attempts: int, wait: float) -> None:
        self._words = self._make_words() if self._make_words else None
        self._seam.record(
            ev.ModelRetrying(request=self.request, error=str(error), attempt=attempt, attempts=attempts, wait=wait)
        )
