"""Running calls that have their verdicts, once each, and the agent's own recorded effects."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any

from amph_tui.formats.values import own_copy, to_json_or_text
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import CallKind
from amph_tui.runtime.failures import headline, like, note_of
from amph_tui.runtime.operation import Spot
from amph_tui.runtime.pending_calls import MAY_HAVE_HAPPENED, Batch, Outcome, Ticket, rejection_text
from amph_tui.runtime.replay.places import current_lane
from amph_tui.runtime.replay.results import CannotRebuildError, put_result, result_from
from amph_tui.tools.spec import CallChannel, OutcomeUnknownError, ToolError, ToolSpec, channel

if TYPE_CHECKING:
    from amph_tui.runtime.seam import Seam

_cleared: contextvars.ContextVar[Batch | None] = contextvars.ContextVar("cleared", default=None)


class ToolCalls:
    def __init__(self, seam: Seam) -> None:
        self._seam = seam

    @contextlib.contextmanager
    def offering(self, batch: Batch) -> Iterator[None]:
        """Let the hook that runs a batch use its verdicts: invoking a spec as it was cleared is not gated again."""
        token = _cleared.set(batch)
        try:
            yield
        finally:
            _cleared.reset(token)
            seam = self._seam
            if not seam.ending and seam.is_live:
                unused = [t.call for t in batch.tickets if not t.taken and t.call in seam.state.open_calls]
                seam.record(*(ev.Cancelled(call=call, place=None) for call in unused))

    async def invoke(self, spec: ToolSpec, arguments: dict[str, Any], kind: CallKind = "tool") -> Any:
        """A call from the agent's own code. It returns what the tool does, and raises if that fails."""
        return await self._seam.on_its_loop(self._invoke(spec, arguments, kind))

    async def _invoke(self, spec: ToolSpec, arguments: dict[str, Any], kind: CallKind) -> Any:
        batch = _cleared.get() or Batch([])
        matching = (t for t in batch.tickets if t.spec is spec and t.arguments == arguments)
        ticket = next((t for t in matching if not t.taken and not t.outcome), None)
        if ticket is None:
            ticket = Ticket(spec.tool_name, own_copy(arguments), spec)
            batch = Batch([ticket], kind, rehearsal_worker=self._seam.state.rehearsing)
            await self._seam.verdicts.clear(batch)
        outcome = await self.run(batch, ticket)
        if outcome.error is not None:
            raise outcome.exception or ToolError(outcome.error)
        return outcome.value

    async def run(self, batch: Batch, ticket: Ticket) -> Outcome:
        ticket.taken = True
        if ticket.outcome is None:
            doing, inside = f"runs {ticket.tool}", current_lane().inside
            with Spot(self._seam, ticket.place, doing, inside, takes_edits=True, of_code=True) as spot:
                ticket.outcome = await self._outcome(spot, batch, ticket)
        return ticket.outcome

    async def _outcome(self, spot: Spot, batch: Batch, ticket: Ticket) -> Outcome:
        seam, spec = self._seam, ticket.spec
        assert spec is not None
        cut_off: str | None = None
        while event := await spot.recorded():
            match event:
                case ev.ToolFinished():
                    ticket.outcome = self._served(ticket, spec, event)
                    if not seam.tapes[spot.tape].is_cancelled_at(spot.place):
                        return ticket.outcome
                case ev.ToolStarted():
                    ticket.started = True
                    cut_off = "The process ended while the call was running."
                case ev.OutcomeUnknown():
                    cut_off = event.reason
                case ev.ApprovalResolved() if event.verdict == "rejected":
                    return self._not_repeated(spot, ticket, cut_off, event)
                case ev.ApprovalResolved():
                    cut_off = None
                    ticket.take_verdict(event)
        spot.about = {"call": ticket.call}
        while True:
            if cut_off and not spec.options.safe_to_repeat:
                spot.record(
                    ev.OutcomeUnknown(
                        call=ticket.call, tool=ticket.tool, arguments=to_json_or_text(ticket.arguments), reason=cut_off
                    )
                )
                verdict = await seam.verdicts.may_repeat(spot, ticket)
                if verdict is None or verdict.verdict == "rejected":
                    return self._not_repeated(spot, ticket, cut_off, verdict)
            await seam.operator.admit(spot, batch.permit)
            rule = seam.verdicts.rule_for(spec, ticket.arguments) if batch.kind == "tool" else None
            if rule and rule.effect == "deny":
                denial = ev.ApprovalResolved(call=ticket.call, verdict="rejected", by="rule", rule=rule)
                return self._not_repeated(spot, ticket, None, spot.record(denial))
            outcome = await self._execute(spot, ticket, spec)
            if not isinstance(outcome, str):
                return outcome
            cut_off = outcome

    def _not_repeated(
        self, spot: Spot, ticket: Ticket, cut_off: str | None, verdict: ev.ApprovalResolved | None
    ) -> Outcome:
        if cut_off is None and verdict is not None:
            ticket.verdict = verdict
            return Outcome(error=rejection_text(verdict))
        error = f"{MAY_HAVE_HAPPENED} {cut_off}"
        if verdict is None:
            spot.record(ev.ToolFinished(call=ticket.call, success=False, error=error))
        elif verdict.reason:
            error += f" The operator says: {verdict.reason}"
        return Outcome(error=error)

    async def _execute(self, spot: Spot, ticket: Ticket, spec: ToolSpec) -> Outcome | str:
        """The outcome, or why it is unknown."""
        seam = self._seam
        seam.sync()
        if seam.recorder.fault:
            await seam.recorded_before_effect(spot)
        seam.raise_if_halted()
        spot.record(ev.ToolStarted(call=ticket.call, tool=ticket.tool, arguments=to_json_or_text(ticket.arguments)))
        await seam.recorded_before_effect(spot)

        began, context = time.monotonic(), contextvars.copy_context()
        context.run(channel.set, CallChannel(self._streamer(ticket.call), ticket.stamp))
        context.run(_cleared.set, None)
        ticket.started, arguments = True, own_copy(ticket.arguments)
        task = spot.start(_caught(lambda: spec.execute(spec.validate(arguments))), context)
        try:
            in_time = await spot.finish(spec.options.timeout)
        except asyncio.CancelledError:
            outcome, unknown = _as_it_ended(task, spec, "The call was cancelled by the agent's own code")
            # When the run is halting, a call that did not get there first is left open for the next process.
            if not seam.ending or outcome.error is None:
                spot.settle()
                outcome.error = f"{MAY_HAVE_HAPPENED} {outcome.error}" if unknown else outcome.error
                ticket.outcome = self._finish(spot, ticket, outcome, began)
            raise
        spot.settle()
        what = "The call was cancelled" if in_time else f"Timed out after {spec.options.timeout:g} s"
        outcome, unknown = _as_it_ended(task, spec, what)
        if task.cancelled() or not task.done():
            seam.raise_if_halted()
        return str(outcome.error) if unknown else self._finish(spot, ticket, outcome, began)

    def _finish(self, spot: Spot, ticket: Ticket, outcome: Outcome, began: float) -> Outcome:
        finished = ev.ToolFinished(call=ticket.call, success=outcome.error is None, error=outcome.error)
        finished.seconds = round(time.monotonic() - began, 4)
        finished.raised = note_of(outcome.exception) if outcome.exception else None
        outcome.value = own_copy(outcome.value)  # the tool may change it later, and the history must not follow
        put_result(finished, outcome.value)
        spot.record(finished)
        return outcome

    def _served(self, ticket: Ticket, spec: ToolSpec, event: ev.ToolFinished) -> Outcome:
        if not event.success:
            return Outcome(error=event.error, exception=like(event.raised) if event.raised else None)
        try:
            value = result_from(event, spec)
        except CannotRebuildError as what:
            self._seam.replay.mismatch(f"The recorded result of {ticket.tool} cannot be rebuilt: it was {what}")
        spec.replayed(ticket.arguments, value)
        return Outcome(value)

    def _streamer(self, call: str) -> Callable[[str], None]:
        loop = asyncio.get_running_loop()

        def stream(text: str) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(show, text)

        def show(text: str) -> None:
            if not self._seam.closed:
                self._seam.recorder.show(ev.ToolStreamed(call=call, text=text))

        return stream

    async def observe(self, hooks: Callable[[], Awaitable[None]]) -> None:
        """Run the observation hooks. A replay makes their changes to the context without running them."""
        with self._seam.at("observe", "observes", takes_edits=True, of_code=True) as spot:
            if isinstance(recorded := await spot.recorded(), ev.Observed):
                if recorded.raised:
                    raise like(recorded.raised)
                return
            self._seam.sync()
            task = spot.start(_caught(hooks), contextvars.copy_context())
            try:
                await spot.finish()
            finally:
                spot.settle()
            error = task.result().exception
            spot.record(ev.Observed(raised=note_of(error) if error else None))
            if error:
                raise error


def _as_it_ended(task: asyncio.Task[Outcome], spec: ToolSpec, if_cut_off: str) -> tuple[Outcome, bool]:
    """A call's outcome, and whether it may have had an effect that nobody knows of."""
    if task.done() and not task.cancelled():
        outcome = task.result()
        unknown = isinstance(outcome.exception, OutcomeUnknownError)
    else:
        unknown = not (task.done() and spec.stops_when_cancelled)
        outcome = Outcome(error=f"{if_cut_off}, and {'may still be running' if unknown else 'was stopped'}.")
    return outcome, unknown and not spec.options.safe_to_repeat


async def _caught(work: Callable[[], Awaitable[Any]]) -> Outcome:
    try:
        return Outcome(await work())
    except Exception as error:
        return Outcome(error=headline(error), exception=error)
    except SystemExit as leaving:
        return Outcome(error=headline(leaving), exception=RuntimeError(headline(leaving)))
