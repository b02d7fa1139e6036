"""Running calls that have their verdicts, at most once each, and running the observation hooks."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from amph_tui.formats.values import own_copy, to_json_or_text
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import CallKind
from amph_tui.protocol.stored_names import PlaceKind, TaskName, stored_as
from amph_tui.runtime.call_outcomes import (
    cancelled_by_operator,
    denied,
    how_it_ended,
    not_repeated,
    outcome_of,
    record_finish,
)
from amph_tui.runtime.control.approvals import Approvals
from amph_tui.runtime.control.cancelling import Cancelling
from amph_tui.runtime.control.earlier_calls import EarlierCalls, is_reusable
from amph_tui.runtime.control.pausing import Pausing
from amph_tui.runtime.control.rules import Rules
from amph_tui.runtime.file_watch import FileWatch
from amph_tui.runtime.operation import Operation, Operations
from amph_tui.runtime.pending_calls import MAY_HAVE_HAPPENED, CallGroup, Outcome, PendingCall
from amph_tui.runtime.replay.exceptions import rebuild_exception, record_exception
from amph_tui.runtime.replay.places import tape_of
from amph_tui.runtime.replay.results import empty_description, result_from
from amph_tui.tools.spec import CallChannel, ToolError, ToolSpec, channel, intended_call

_running_group: contextvars.ContextVar[CallGroup | None] = contextvars.ContextVar("running_group", default=None)


_OUTPUT_KEPT = 4000
"""How much of what a cancelled call had streamed the model is shown."""


class ToolCalls:
    def __init__(
        self,
        operations: Operations,
        pausing: Pausing,
        approvals: Approvals,
        rules: Rules,
        earlier: EarlierCalls,
        cancelling: Cancelling,
        files: FileWatch,
    ) -> None:
        self._operations, self._pausing, self._approvals, self._rules = operations, pausing, approvals, rules
        self._earlier, self._cancelling, self._files = earlier, cancelling, files
        self._warned_of: set[str] = set()
        self._lifecycle, self._recorder, self._replay = operations.lifecycle, operations.recorder, operations.replay
        self.clean_ups: list[Callable[[], object]] = []
        """What tools have asked to be done when the run ends."""

    @contextlib.contextmanager
    def running(self, group: CallGroup) -> Iterator[None]:
        token = _running_group.set(group)
        try:
            yield
        finally:
            _running_group.reset(token)
            if not self._lifecycle.ending and self._replay.is_live:
                still_open = self._recorder.state.pending.calls
                unused = [call.id for call in group.calls if not call.claimed and call.id in still_open]
                self._recorder.record(*(ev.Cancelled(call=call, place=None) for call in unused))

    async def invoke(
        self, spec: ToolSpec, arguments: dict[str, Any], kind: CallKind = "tool", exact_text: str | None = None
    ) -> Any:
        return await self._lifecycle.on_its_loop(self._gate_and_run(spec, arguments, kind, exact_text))

    @stored_as(TaskName.DIRECT_TOOL_CALL)
    async def _gate_and_run(
        self, spec: ToolSpec, arguments: dict[str, Any], kind: CallKind, exact_text: str | None
    ) -> Any:
        group = _running_group.get()
        call = self._find_call(group, spec, arguments) if group else None
        if group is None or call is None:
            call = PendingCall(spec.tool_name, own_copy(arguments), spec, exact_text=exact_text)
            if group and (original := group.most_like(call)):  # the hook got its converted values
                call.given, call.is_changed = original.given_for(call.arguments), True
            group = CallGroup([call], kind, rehearsal_enabled=self._recorder.state.rehearsing)
            await self._approvals.get_verdicts(group)
        call.claimed = True
        if call.outcome is None:
            doing = f"runs {call.tool}"
            with Operation(self._operations, call.place, doing, takes_edits=True, runs_user_code=True) as operation:
                call.turn_over = asyncio.Event()
                try:
                    call.outcome = await self._replay_or_run(operation, group, call, spec)
                finally:
                    call.turn_over.set()
                    if operation.live and not self._lifecycle.ending:
                        await self._files.after(group)
        if call.outcome.error is not None:
            raise call.outcome.exception or ToolError(call.outcome.error)
        return call.outcome.value

    def _find_call(self, group: CallGroup, spec: ToolSpec, arguments: dict[str, Any]) -> PendingCall | None:
        """The approved call with this tool and these arguments. None if a hook has changed either of them.

        Our own hook names the call by its id. A user's hook passes only the spec and the arguments, and gets the first.
        """
        covering = {call.place: call for call in group.calls if call.covers(spec, arguments)}
        # Format 1 ran identical calls in order whatever their ids, so a replay follows its tape.
        if len(covering) > 1 and (place := self._replay.tapes[tape_of(group.calls[0].place)].first_of(covering)):
            return covering[place]
        named = (call for call in covering.values() if call.id == intended_call.get())
        return next(named, None) or next(iter(covering.values()), None)

    async def _replay_or_run(
        self, operation: Operation, group: CallGroup, call: PendingCall, spec: ToolSpec
    ) -> Outcome:
        cut_off: str | None = None  # why it is not known whether the last attempt had its effect
        has_verdict = False
        while event := await operation.recorded():
            match event:
                case ev.ToolFinished():
                    call.outcome = self._recorded_outcome(call, spec, event)
                    if not self._replay.tapes[operation.tape].is_cancelled_at(operation.place):
                        return call.outcome
                case ev.ToolStarted():
                    call.started, group.changes_since = True, group.changes_since or event.checkpoint
                    cut_off = "The process ended while the call was running."
                case ev.OutcomeUnknown():
                    cut_off = event.reason
                case ev.ApprovalResolved() if event.verdict == "rejected":
                    return not_repeated(cut_off, event) if cut_off else denied(call, event)
                case ev.ApprovalResolved():
                    cut_off, has_verdict = None, True
                    call.apply_verdict(event)
        operation.about = {"call": call.id}
        # A call that is asked about again after a crash has had its verdict on that, and may have run since.
        if not has_verdict and (earlier := self._earlier.claim(call)):
            if is_reusable(earlier):
                return self._recorded_outcome(call, spec, self._earlier.reuse(operation, call, earlier))
            has_ended = earlier.finished and not earlier.finished.outcome_unknown
            why = "could not be stored" if has_ended else "is not known"
            cut_off = f"The run that this one is a fork of made this call, and its result {why}."
        with self._cancelling.signal(call.id) as cancel:
            await _wait_for_turn(group, call, cancel)
            if not (cut_off or spec.options.read_only) and any(map(self._was_cancelled, group.ahead_of(call))):
                skipped = Outcome(error="Not run, because the operator cancelled a call that came before it.")
                return record_finish(operation, call, skipped, time.monotonic(), cancelled=True)
            return await self._run(operation, group, call, spec, cut_off, cancel)

    def _was_cancelled(self, call: PendingCall) -> bool:
        view = self._recorder.state.calls_by_id.get(call.id)
        return bool(view and view.outcome and view.outcome.cancelled)

    async def _run(
        self,
        operation: Operation,
        group: CallGroup,
        call: PendingCall,
        spec: ToolSpec,
        cut_off: str | None,
        cancel: asyncio.Future[None],
    ) -> Outcome:
        while True:
            if cut_off and not spec.options.safe_to_repeat and (refusal := await self._ask(operation, call, cut_off)):
                return refusal
            await self._pausing.admit(operation, group.permit, unless=cancel.done)
            checkpoint = None if spec.options.read_only or cancel.done() else await self._files.before(group)
            if cancel.done():
                unstarted = Outcome(
                    error=f"The operator cancelled this call before it started{' again' * bool(cut_off)}."
                )
                return record_finish(operation, call, unstarted, time.monotonic(), cancelled=True)
            if error := self._replay.redaction_error(call.exact_text or call.arguments):
                if group.kind != "tool":  # no model is there to make the call again
                    self._replay.mismatch(f"{call.tool} cannot go on. {error} Set its variable again, and resume.")
                operation.record(ev.ToolFinished(call=call.id, success=False, error=error))
                return Outcome(error=error)
            rule = self._rules.rule_for(spec, call.arguments, call.given) if group.kind == "tool" else None
            if rule and rule.effect == "deny":  # it was added after the call's verdict
                denial = ev.ApprovalResolved(call=call.id, verdict="rejected", by="rule", rule=rule)
                return denied(call, operation.record(denial))
            await self._announce(operation, call, checkpoint)
            outcome = await self._execute(operation, group, call, spec, cancel)
            if outcome.kind != "unknown" or cancel.done():
                if group.kind == "tool":
                    self._warn_if_unreadable(call)
                return outcome
            cut_off = outcome.error

    async def _ask(self, operation: Operation, call: PendingCall, cut_off: str) -> Outcome | None:
        """Ask a person whether to repeat a call that may have happened. None if they say yes."""
        arguments, agent = to_json_or_text(call.arguments), operation.sub_agent
        operation.record(
            ev.OutcomeUnknown(call=call.id, tool=call.tool, arguments=arguments, agent=agent, reason=cut_off)
        )
        verdict = await self._approvals.may_repeat(operation, call)
        if verdict and verdict.verdict != "rejected":
            return None
        outcome = not_repeated(cut_off, verdict)
        if verdict is None:
            operation.record(ev.ToolFinished(call=call.id, success=False, error=outcome.error, outcome_unknown=True))
        return outcome

    async def _announce(self, operation: Operation, call: PendingCall, checkpoint: str | None) -> None:
        """Put the call's start in the journal."""
        self._operations.sync()
        if self._recorder.error:
            await self._pausing.wait_for_journal(operation)
        self._lifecycle.raise_if_halted()
        arguments = to_json_or_text(call.arguments)
        operation.record(ev.ToolStarted(call=call.id, tool=call.tool, arguments=arguments, checkpoint=checkpoint))
        await self._pausing.wait_for_journal(operation)

    async def _execute(
        self, operation: Operation, group: CallGroup, call: PendingCall, spec: ToolSpec, cancel: asyncio.Future[None]
    ) -> Outcome:
        """Run the tool once. An unknown outcome is not recorded here, since a person may want the call repeated."""
        began, context = time.monotonic(), contextvars.copy_context()
        offer = CallChannel(
            self._streamer(call), call.stamp, group.room, group.changes_before(call), self.clean_ups.append
        )
        context.run(channel.set, offer)
        context.run(_running_group.set, None)
        call.started = True
        task = operation.start(outcome_of(lambda: spec.execute(call.approved_values(spec))), context)
        try:
            in_time = await operation.wait_for_work(spec.options.timeout, cancel)
        except asyncio.CancelledError:
            outcome = how_it_ended(task, spec, "The call was cancelled by the agent's own code")
            # When the run is halting, a call that has not succeeded is left open for the next process.
            if not self._lifecycle.ending or outcome.error is None:
                operation.end_work()
                if outcome.kind == "unknown":
                    outcome.error = f"{MAY_HAVE_HAPPENED} {outcome.error}"
                call.outcome = record_finish(operation, call, outcome, began)
            raise
        operation.end_work()
        call.hooked = offer.hooked
        if cancel.done():
            outcome = cancelled_by_operator(task, spec, call.streamed)
            return record_finish(operation, call, outcome, began, cancelled=not in_time)
        what = "The call was cancelled" if in_time else f"Timed out after {spec.options.timeout:g} s"
        outcome = how_it_ended(task, spec, what)
        if task.cancelled() or not task.done():
            self._lifecycle.raise_if_halted()
        return outcome if outcome.kind == "unknown" else record_finish(operation, call, outcome, began)

    def _recorded_outcome(self, call: PendingCall, spec: ToolSpec, event: ev.ToolFinished) -> Outcome:
        values, on_use = self._replay.values, self._replay.stop_on_use(f"the recorded result of {call.tool}")
        call.hooked = event.hooked
        if not event.success:
            exception = rebuild_exception(event.raised, values, on_use) if event.raised else None
            return Outcome(None, event.error, exception, "unknown" if event.outcome_unknown else "ended")
        value = result_from(event, spec, values, on_use)
        spec.replayed(call.arguments, value)
        return Outcome(value)

    def _warn_if_unreadable(self, call: PendingCall) -> None:
        view = self._recorder.state.calls_by_id.get(call.id)
        finished = view.outcome if view and call.tool not in self._warned_of else None
        if finished and not finished.exact and (described := empty_description(finished.result)):
            self._warned_of.add(call.tool)
            text = f"{call.tool} returned a value that the model sees only as {described}. Return text or plain data."
            self._recorder.record(ev.Warned(text=text))

    def _streamer(self, call: PendingCall) -> Callable[[str], None]:
        loop = asyncio.get_running_loop()

        def stream(text: str) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(show, text)

        def show(text: str) -> None:
            if not self._lifecycle.closed:
                call.streamed = (call.streamed + text)[-_OUTPUT_KEPT:]
                self._recorder.show(ev.ToolStreamed(call=call.id, text=text))

        return stream

    async def observe(self, hooks: Callable[[], Awaitable[None]]) -> None:
        with self._operations.at(PlaceKind.OBSERVE, "observes", takes_edits=True, runs_user_code=True) as operation:
            if isinstance(recorded := await operation.recorded(), ev.Observed):
                if recorded.raised:
                    on_use = self._replay.stop_on_use("the recorded error of an observation")
                    raise rebuild_exception(recorded.raised, self._replay.values, on_use)
                return
            self._operations.sync()
            task = operation.start(outcome_of(hooks), contextvars.copy_context())
            try:
                await operation.wait_for_work()
            finally:
                operation.end_work()
            error = task.result().exception
            operation.record(ev.Observed(raised=record_exception(error) if error else None))
            if error:
                raise error


async def _wait_for_turn(group: CallGroup, call: PendingCall, cancel: asyncio.Future[None]) -> None:
    """A call that the agent's own hook has not started is not waited for, since it may never be."""
    for other in group.ahead_of(call):
        if other.turn_over and not other.turn_over.is_set():
            over: asyncio.Future[Any] = asyncio.ensure_future(other.turn_over.wait())
            try:
                await asyncio.wait([over, cancel], return_when=asyncio.FIRST_COMPLETED)
            finally:
                over.cancel()
