"""Getting verdicts on a reply, and following its calls while the program runs them."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from functools import partial

from amph_tui.context.data import ActionResult, Step, calls_of
from amph_tui.context.step_text import REASONING_BUDGET
from amph_tui.engine.loop.acting import result_of
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.formats.values import clip_middle
from amph_tui.gateway.calls import ProgramCall, ProgramTool
from amph_tui.gateway.requests import ProgramRequest
from amph_tui.models.base import ModelReply, ToolDefinition
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import CallData
from amph_tui.protocol.stored_names import REASONING, PlaceKind
from amph_tui.runtime.pending_calls import CallGroup, PendingCall
from amph_tui.state.reruns import REPLY

_REPLY_TOOL = ToolDefinition(
    REPLY,
    "A reply that is only text.",
    {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"], "additionalProperties": False},
)


class Action:
    """What comes of one reply."""

    def __init__(self, run: AgentRun, request: ProgramRequest, reply: ModelReply) -> None:
        seam = self._seam = run.seam
        self._history, self._reply = run.history, reply
        offered, holds = (
            {tool.definition.name: tool.definition for tool in request.tools},
            seam.state.controls.hold_replies,
        )
        self.calls = [
            ProgramCall(call, offered.get(call.name) or ToolDefinition(call.name, "", {}), needs_approval=holds)
            for call in reply.calls
        ]
        for call in self.calls:
            if error := self._error_for(call, run.disabled_tools):
                call.pending.spec, call.pending.error = None, error
        self._group = CallGroup([call.pending for call in self.calls])
        self._held_text: PendingCall | None = None

    @property
    def text(self) -> str:
        return str(self._held_text.arguments["text"]) if self._held_text else self._reply.text

    @property
    def reaches_the_program(self) -> bool:
        if self._held_text:
            return self._held_text.final_outcome.error is None
        return not self.calls or any(call.reaches_the_program for call in self.calls)

    @property
    def remarks(self) -> list[str]:
        """What the model is told after the step, in every later request."""
        if self._held_text and (error := self._held_text.final_outcome.error):
            return [error.replace("Not run:", "Your reply was not passed on:").replace("this call", "it")]
        return [remark for call in self.calls if (remark := call.pending.modification)]

    @property
    def was_refused_by_a_person(self) -> bool:
        return any(call.verdict and call.verdict.by == "operator" for call in self._group.calls)

    async def get_verdicts(self, revision: int, *, is_out: bool) -> bool:
        """False if the reply was dropped. An answer that `is_out` has streamed to the program, and so cannot be."""
        seam, reply = self._seam, self._reply
        calls = [CallData(tool=call.tool_name, arguments=call.written) for call in self.calls]
        if not calls and seam.state.controls.hold_replies and not is_out:
            calls = [CallData(tool=REPLY, arguments={"text": reply.text})]
        decided = ev.Decided(content=reply.text, finish=not self.calls, calls=calls)
        if (await seam.record_or_replay(PlaceKind.DECIDE, lambda: decided)).calls and not self.calls:
            tool = ProgramTool(_REPLY_TOOL, needs_approval=True, idempotent=True)
            self._held_text = PendingCall(REPLY, {"text": reply.text}, tool)
            self._group.calls.append(self._held_text)
        if not self._group.calls:
            return is_out or await seam.is_still_current(revision)
        for call in self.calls:
            await seam.decide_or_replay(PlaceKind.REPEAT, partial(self._as_repeat, call))
        self._group.revision, self._group.rehearsal = revision, ""
        return await seam.get_verdicts(self._group)

    async def run(self, hand_over: Callable[[], None]) -> Step:
        """`hand_over` is called once each call has either its start in the journal, or an outcome."""
        with self._seam.running(self._group):
            runs = {call: asyncio.create_task(_run(call)) for call in self._group.calls if call.outcome is None}
            try:
                for pending, run in runs.items():
                    started = [pending.spec.started] if isinstance(pending.spec, ProgramCall) else []
                    await asyncio.wait([run, *started], return_when=asyncio.FIRST_COMPLETED)
                self._seam.raise_if_halted()
                hand_over()
                await asyncio.gather(*runs.values())
            finally:
                for run in runs.values():
                    run.cancel()
        return self._step()

    def _as_repeat(self, call: ProgramCall) -> ev.CallRepeated | None:
        before = calls_of(self._history[-1]) if len(self._history) else []
        if any(it.success and (it.tool_name, it.tool_arguments) == (call.tool_name, call.written) for it in before):
            return ev.CallRepeated(tool=call.tool_name, arguments=call.written)
        return None

    def _step(self) -> Step:
        shown = self._group.calls if self.calls or not self.reaches_the_program else []
        step = Step(content=self.text, result=ActionResult(results=list(map(result_of, shown))) if shown else None)
        if reasoning := self._reply.reasoning.strip():
            step.metadata[REASONING] = clip_middle(reasoning, REASONING_BUDGET)
        return step

    def _error_for(self, call: ProgramCall, disabled: Collection[str]) -> str | None:
        if call.tool_name in disabled:
            return f"The operator has switched the tool {call.tool_name} off."
        rules = self._seam.state.rules
        # The program might repair such arguments into ones that a rule is about.
        if not call.is_readable and any(
            rule.arguments and fnmatchcase(call.tool_name, rule.tool) for rule in (*rules.run, *rules.project)
        ):
            return f"Bad arguments for {call.tool_name}: they are not a whole JSON object."
        return None


async def _run(call: PendingCall) -> None:
    assert call.spec is not None
    with contextlib.suppress(Exception):  # the call's outcome has the error
        await call.spec.arun(**call.arguments)
