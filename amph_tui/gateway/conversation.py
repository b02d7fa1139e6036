"""One conversation of a wrapped program. It takes the place of the engine's loop: the program asks, and it answers."""

from __future__ import annotations

import asyncio
import functools
import itertools
import time

from amph_tui.context.data import Step
from amph_tui.context.step_text import REMARKS
from amph_tui.engine.step_records import step_data
from amph_tui.formats.redaction import without_credentials
from amph_tui.formats.values import clip_middle
from amph_tui.gateway.acting import Action
from amph_tui.gateway.calls import ProgramCall
from amph_tui.gateway.context import ConversationContext
from amph_tui.gateway.requests import ProgramRequest
from amph_tui.gateway.rewriting import Rewrite
from amph_tui.gateway.shared import Gateway
from amph_tui.gateway.steps import GivenReply
from amph_tui.gateway.tiers import age_steps
from amph_tui.gateway.upstream import STATUS_OF, Upstream, UpstreamError, WireRequest
from amph_tui.gateway.wire.responses import Responses
from amph_tui.models.base import ModelError, ModelReply
from amph_tui.models.providers import PROVIDERS
from amph_tui.protocol import events as ev
from amph_tui.protocol.prompts import Section
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.exchanges import CANCELLED, Exchange, ModelCall, Prompt, PromptTarget

REFUSALS_BEFORE_A_PAUSE = 5
"""Rules could otherwise refuse a model's calls for ever, at a cost, without the program's own limits coming in."""
NO_RESULT = "(The program sent the model no result.)"
_OTHER_INSTRUCTIONS = "The program now sends other instructions, as after a handoff. Your edit does not replace these."
_NEWS_KEPT = 1000


class Conversation:
    def __init__(self, gateway: Gateway, number: int) -> None:
        self.number, self.began_at = number, time.time()
        self.is_idle = True
        """Whether the program has had its reply, so that its next request may belong here."""
        self.request: ProgramRequest | None = None
        self.latest: GivenReply | None = None
        """The last reply that reached the program."""
        self.calls: list[ProgramCall] = []
        """Its calls."""
        self._gateway, self._seam = gateway, gateway.seam
        self._context = ConversationContext(gateway.seam, number, gateway.histories, self._preview)
        self._run = self._context.run
        self._requests: asyncio.Queue[ProgramRequest | None] = asyncio.Queue()
        self._cycles = itertools.count(1)
        self._unseen: list[GivenReply] = []
        self._notes: dict[str, int] = {}
        self._was_rewritten = False
        self._reply_ids: list[str] = []
        """Those of the attempts at the current request."""

    @property
    def steps(self) -> int:
        return len(self._run.history)

    def take(self, request: ProgramRequest | None) -> None:
        """The program's next request, which brings the results of the calls before it. None once it has ended."""
        parts = request.parts if request else []
        results = {part.call: part for part in parts if part.role == "result"}
        # A program that keeps no calls in its history writes their results as a user's message.
        in_words = parts[-1].text if parts and parts[-1].role == "user" and not results else NO_RESULT
        for call in self.calls:
            result = results.get(call.native.id)
            call.end(result.text if result else in_words, failed=call.has_failed or bool(result and result.failed))
        self._gateway.hook.take_back(self.calls)
        self.is_idle, self.request, self.calls = False, request or self.request, []
        self._requests.put_nowait(request)

    async def talk(self) -> None:
        """A sub-agent is open from a request until an answer. The top agent stays open throughout."""
        seam, number = self._seam, self.number
        seam.enter_conversation(number)
        if not number:
            with seam.attach(self._context):
                while request := await seam.wait_for(self._requests.get):
                    await self._answer(request)
            return
        request = await self._requests.get()
        opened = ev.ContextOpened(context=number, agent="Conversation", goal=request.goal if request else "")
        await seam.record_or_replay(PlaceKind.OPEN_CONTEXT, lambda: opened)
        while request:
            with seam.attach(self._context):
                while request and not await self._answer(request):
                    request = await seam.wait_for(self._requests.get)
                seam.sync()
            closed = ev.ContextClosed(context=number, answer=self.latest.text or None if self.latest else None)
            await seam.record_or_replay(PlaceKind.CLOSE_CONTEXT, lambda: closed)  # noqa: B023
            if request := request and await self._requests.get():
                await seam.record_or_replay(PlaceKind.REOPEN_CONTEXT, lambda: ev.ContextReopened(context=number))

    async def _answer(self, request: ProgramRequest) -> bool:
        """Take steps until one of them reaches the program. Says whether that one is the agent's answer."""
        had_an_edit = self._context.edited_instructions is not None
        self._context.take_in(request)
        if had_an_edit and self._context.edited_instructions is None:
            self._gateway.warn_once(_OTHER_INSTRUCTIONS)
        self._reply_ids, refusals = [], itertools.count(1)
        while True:
            self._seam.begin_cycle(1, next(self._cycles))
            started = ev.CycleStarted(cycle=self._seam.state.cycle + 1)
            await self._seam.record_or_replay(PlaceKind.START_CYCLE, lambda: started)  # noqa: B023
            try:
                action, reply = await self._decide(request)
            except ModelError as error:
                if self._passes_on(request, error):
                    return False
                await self._seam.wait_for(lambda: asyncio.sleep(0))
                continue
            given = self._given(request, action, reply)
            news = "" if self._unseen else clip_middle(request.news, _NEWS_KEPT)
            self._context.is_settled = True
            step = await action.run(functools.partial(self._hand_over, request, action, given))
            self._context.is_settled = False
            given.remarks = action.remarks
            if remarks := [f"Before this step, the user said: {news}"] * bool(news) + given.remarks:
                step.metadata[REMARKS] = remarks  # where a summary finds them
            await self._add_step(given, step)
            if action.reaches_the_program:
                return all(call.pending.hooked and call.pending.hooked.is_final for call in action.calls)
            if not action.was_refused_by_a_person and (times := next(refusals)) % REFUSALS_BEFORE_A_PAUSE == 0:
                reason = f"The model's calls have been refused {times} times running."
                await self._seam.decide_or_replay(PlaceKind.WARN, functools.partial(self._seam.pause, reason))

    async def _decide(self, request: ProgramRequest) -> tuple[Action, ModelReply]:
        """An edit that comes before the calls reach the gate makes the model think again."""
        while True:
            if (exchange := await self._ask(request)) is not CANCELLED:
                action = Action(self._run, request, exchange.reply)
                self._reply_ids.append(str(exchange.reply.opaque["reply"].get("id")))
                if await action.get_verdicts(exchange.revision, is_out=request.relay.has_sent):
                    return action, exchange.reply
            request.relay.abandon_attempt()

    async def _ask(self, request: ProgramRequest) -> Exchange:
        seam, gateway = self._seam, self._gateway
        upstream = functools.cache(lambda name: Upstream(gateway.provider, request, name, gateway.call_ids))

        def model() -> Upstream:
            return upstream(self._model_name(request))

        async def build(target: PromptTarget) -> Prompt:
            prompt = self._prompt(request, target.seq)
            assert isinstance(prompt.request, WireRequest)
            self._was_rewritten = prompt.request.raw is None or target.seq is not None
            # Text waits if it may yet be dropped, or if it is JSON, which a second attempt could not continue.
            is_in_doubt = seam.state.paused or seam.state.controls.hold_replies or (request.schema and request.tools)
            request.relay.begin_attempt(holds_text=bool(is_in_doubt))
            return prompt

        await seam.wait_until_ready()
        self._context.worker.llm = model()
        await age_steps(self._run, lambda: self._rewrite(request), model().window, by_itself=gateway.has_tiers)
        call = ModelCall("think", model, build, make_stream_filter=lambda: str)
        call.may_cancel = lambda: not request.relay.has_sent
        return await seam.ask_model(call)

    def _model_name(self, request: ProgramRequest) -> str:
        chosen = self._seam.chosen_model.name if self._seam.chosen_model else self._gateway.provider.model
        if not chosen:
            return request.model
        name = chosen.removeprefix(f"{request.protocol.PROVIDER}/").removeprefix("responses/")
        if name.partition("/")[0] in PROVIDERS and name == chosen:
            address = without_credentials(self._gateway.provider.address(request.destination))
            self._gateway.warn_once(
                f"Requests for {chosen} still go to {address}, which gets that as the model's name."
            )
        return name

    def _rewrite(self, request: ProgramRequest, notes: dict[str, int] | None = None) -> Rewrite:
        return Rewrite(request, self._context, self._gateway.replies, self._unseen, notes or {})

    def _placed_notes(self, before: int | None) -> dict[str, int]:
        """A note stays where the model first read it, so that the prompt only grows."""
        return {text: self._notes.get(text, self.steps) for text in self._seam.notes(before)}

    def _prompt(self, request: ProgramRequest, seq: int | None) -> Prompt:
        self._notes = self._placed_notes(seq)
        rewrite = self._rewrite(request, self._notes)
        return rewrite.prompt(self._model_name(request), self._seam.redact, marks_cache=self._gateway.has_tiers)

    def _preview(self) -> list[Section]:
        if self.request is None:
            raise ValueError("the program has not asked for a reply yet")
        rewrite, latest = self._rewrite(self.request, self._placed_notes(None)), self.latest
        if self.is_idle and latest and latest.original:  # the program has yet to send its copy of this step
            rewrite.unseen = [*latest.unseen, latest]
        return rewrite.prompt(self._model_name(self.request), str, marks_cache=False).sections

    def _passes_on(self, request: ProgramRequest, error: ModelError) -> bool:
        """A replay leaves out a passing failure, unless the program ended well without ever getting past it."""
        if isinstance(error, UpstreamError) and error.body is None and error.event is None:
            request.relay.break_off(error.status, str(error))
        elif isinstance(error, UpstreamError):
            request.relay.fail(error.status, str(error), error.body, error.event)
        elif error.kind in ("refused", "setup", "unknown_model") or self._never_recovered():
            request.relay.fail(STATUS_OF.get(error.kind, 400), str(error))
        else:
            return False
        self.is_idle = True
        return True

    def _never_recovered(self) -> bool:
        state, end = self._seam.state, self._gateway.recorded_end
        return bool(end and end.status == "finished") and self.steps == state.contexts[self.number].steps

    def _given(self, request: ProgramRequest, action: Action, reply: ModelReply) -> GivenReply:
        protocol, approved = request.protocol, {call.native.id: call.approved for call in action.calls}
        body = protocol.with_calls(
            protocol.from_store(reply.opaque["reply"], request.body), lambda call: approved[call.id]
        )
        if action.text != reply.text:
            body = protocol.with_text(body, action.text)
        prefix, calls = reply.opaque.get("prefix", ""), list(approved.values())
        return GivenReply(
            self.number,
            self._run.history,
            self.steps,
            protocol,
            body,
            action.text,
            calls,
            prefix,
            not self._was_rewritten,
        )

    def _hand_over(self, request: ProgramRequest, action: Action, given: GivenReply) -> None:
        gateway, protocol = self._gateway, request.protocol
        if not action.reaches_the_program:
            self._unseen.append(given)
            return request.relay.abandon_attempt()
        self.calls = [call for call in action.calls if call.reaches_the_program]
        self._require_the_hook()
        handed = {call.native.id for call in self.calls}
        body = protocol.with_calls(given.body, lambda call: call if call.id in handed else None)
        given.differs = len(handed) < len(given.calls) or len(self._reply_ids) > 1 or bool(self._unseen)
        given.unseen, self._unseen, self.latest, self.is_idle = self._unseen, [], given, True
        gateway.replies.add(given)
        gateway.hook.hand_over(self.calls)
        if isinstance(protocol, Responses):
            gateway.responses.add(self._reply_ids, request.body, protocol.echo(body))
        request.relay.deliver(body)

    def _require_the_hook(self) -> None:
        """Nobody was asked about the tools whose results are recorded, since the hook was to serve those."""
        for call in () if self._gateway.may_rerun_tools else self.calls:
            hooked = call.pending.hooked
            if hooked and hooked.is_served and hooked.framework not in self._gateway.hook.frameworks:
                reason = (
                    f"{call.tool_name} would run again, since the hook for {hooked.framework} is not at work in this "
                    "program. To agree to that, add --rerun-tools."
                )
                self._seam.halt(ev.RunFinished(status="failed", reason=reason))

    async def _add_step(self, given: GivenReply, step: Step) -> None:
        history = self._run.history
        self._seam.sync()
        added = ev.StepAdded(history=self._run.histories.of(history), index=len(history), step=step_data(step))
        await self._seam.record_or_replay(PlaceKind.ADD_STEP, lambda: added)
        history.add(step)
        given.original = step
