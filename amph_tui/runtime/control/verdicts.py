"""Deciding whether calls may run: by rule, by flag, or by a person."""

from __future__ import annotations

import asyncio
import inspect
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from amph_tui.formats.values import as_text, one_line, to_json_or_text
from amph_tui.protocol import commands as cmd
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import CallData
from amph_tui.protocol.rules import Rule
from amph_tui.runtime.control.editing import RETHINK
from amph_tui.runtime.control.refusal import NotYet, RefusedError, echo
from amph_tui.runtime.control.rule_matching import judge, propose_rule
from amph_tui.runtime.failures import headline
from amph_tui.runtime.operation import Spot
from amph_tui.runtime.pending_calls import Batch, Outcome, Ticket
from amph_tui.runtime.replay.matching import calls_text
from amph_tui.tools.spec import ArgumentError, Preview, ToolError, ToolSpec

if TYPE_CHECKING:
    from amph_tui.runtime.seam import Seam

NO_APPROVER = (
    "it needs approval, and nobody is here to give it. "
    "Pass arun(approver=...) a function that takes the call and returns True, or run the agent with amph-tui."
)
PREVIEW_SECONDS = 30


@dataclass
class Hold:
    ticket: Ticket
    spot: Spot
    batch: Batch | None
    """None where the question is whether to repeat a call whose outcome is unknown."""
    verdict: ev.ApprovalResolved | None = None


class Verdicts:
    def __init__(self, seam: Seam) -> None:
        self._seam = seam
        self._holds: dict[str, Hold] = {}

    async def clear(self, batch: Batch) -> bool:
        """Get a verdict for every call of a batch. False if the decision behind it was dropped instead."""
        calls = [CallData(tool=ticket.tool, arguments=to_json_or_text(ticket.arguments)) for ticket in batch.tickets]
        with self._seam.at("calls", calls_text(calls), takes_edits=True) as spot:
            proposed = await spot.recorded() or await self._propose(spot, batch, calls)
            if not isinstance(proposed, ev.CallsProposed):
                return False
            self._match(batch, calls, proposed)
            by_id = {ticket.call: ticket for ticket in batch.tickets}
            # Whatever else the journal holds, the run did not go past a call that is still held.
            while event := await spot.recorded(optional=not any(ticket.held for ticket in batch.tickets)):
                match event:
                    case ev.ApprovalRequested():
                        by_id[event.call].request = event
                    case ev.ApprovalResolved():
                        by_id[event.call].take_verdict(event)
                    case ev.ToolFinished():
                        by_id[event.call].outcome = Outcome(error=event.error)
                    case ev.DecisionDropped():
                        return False
            if spot.live and batch.kind == "tool":
                await self._decide(spot, batch)
            return not batch.dropped

    async def _propose(self, spot: Spot, batch: Batch, calls: list[CallData]) -> ev.Event:
        seam = self._seam
        seam.sync()

        def stale() -> bool:
            return seam.editing.dropped_since(batch.revision) is not None

        if batch.kind == "tool" and not stale():
            any(seam.breakpoints.meet("tool", c.tool, f"next it {one_line(calls_text([c]), 160)}") for c in calls)
        await seam.operator.admit(spot, batch.permit, unless=stale)
        for number, call in enumerate(calls, len(seam.state.calls) + 1):
            call.call = f"c{number}"
        return spot.record(seam.editing.dropped_since(batch.revision) or ev.CallsProposed(calls=calls, kind=batch.kind))

    def _match(self, batch: Batch, calls: list[CallData], proposed: ev.CallsProposed) -> None:
        if proposed.calls is not calls:
            recorded, today = (self._seam.recorder.scrub(calls_text(each)) for each in (proposed.calls, calls))
            if recorded != today:
                self._seam.replay.diverged(recorded, today)
        for index, (ticket, call) in enumerate(zip(batch.tickets, proposed.calls, strict=True)):
            ticket.call, ticket.place = call.call, f"{proposed.place}#{index}"

    async def _decide(self, spot: Spot, batch: Batch) -> None:
        undecided = [ticket for ticket in batch.tickets if not ticket.verdict and not ticket.outcome]
        requests = [(ticket, await self._screen(spot, batch, ticket)) for ticket in undecided]
        held = [Hold(ticket, spot, batch) for ticket, request in requests if request]
        if not held:
            return
        try:
            for ticket, request in requests:
                if request and ticket.request:
                    self._seam.record(request.model_copy(update={"place": None}))
                elif request:
                    ticket.request = spot.record(request)
            self._holds |= {hold.ticket.call: hold for hold in held}
            self._settle_by_standing_orders()
            await self._await_verdicts(spot, batch, held)
        finally:
            for hold in held:
                self._holds.pop(hold.ticket.call, None)
        if batch.dropped:
            spot.record(ev.DecisionDropped(reason=RETHINK))

    async def _await_verdicts(self, spot: Spot, batch: Batch, held: list[Hold]) -> None:
        if not self._seam.wiring.attended:
            for hold in held:
                await self._ask_approver(hold)

        def needs() -> str:
            waiting = ", ".join(f"{hold.ticket.tool} ({hold.ticket.call})" for hold in held if not hold.verdict)
            return f"Waiting for approval of {waiting}."

        await self._seam.operator.until(spot, lambda: batch.dropped or all(hold.verdict for hold in held), needs)

    async def _screen(self, spot: Spot, batch: Batch, ticket: Ticket) -> ev.ApprovalRequested | None:
        """Settle a call that needs no person, or say what to ask one."""
        if ticket.request:
            return ticket.request
        spec = ticket.spec
        fault = _argument_fault(spec, ticket.arguments) if spec else ticket.fault
        if spec is None or fault:
            self._fail(spot, ticket, fault or "There is no such tool.")
            return None
        rule = self.rule_for(spec, ticket.arguments)
        why = self._why_held(spec, batch, rule)
        if verdict := self._standing_verdict(ticket, rule, would_hold=why is not None):
            ticket.take_verdict(spot.record(verdict))
        if verdict or why is None:
            return None
        try:
            preview = await self._preview(spot, spec, ticket.arguments)
        except ToolError as error:
            self._fail(spot, ticket, str(error))
            return None
        arguments = to_json_or_text(ticket.arguments)
        return ev.ApprovalRequested(
            call=ticket.call,
            tool=ticket.tool,
            arguments=arguments,
            why=why,
            preview=preview,
            rehearsal=batch.rehearsal,
            reflection=batch.reflection,
            parameters=spec.tool_parameters,
            proposed_rule=propose_rule(spec, arguments),
        )

    async def _preview(self, spot: Spot, spec: ToolSpec, arguments: dict[str, Any]) -> Preview | None:
        task = spot.start(spec.preview(arguments), self._seam.detached_context())
        try:
            return task.result() if await spot.finish(PREVIEW_SECONDS) else Preview(text="The preview took too long.")
        except ToolError:
            raise
        except Exception as error:
            return Preview(text=f"The preview failed: {headline(error)}")
        finally:
            spot.work = None

    def _fail(self, spot: Spot, ticket: Ticket, error: str) -> None:
        ticket.outcome = Outcome(error=error)
        spot.record(ev.ToolFinished(call=ticket.call, success=False, error=error))

    def _why_held(self, spec: ToolSpec, batch: Batch, rule: Rule | None) -> str | None:
        if rule and rule.effect == "ask":
            return f"a rule says to ask ({rule})"
        if spec.options.needs_approval:
            return "the tool needs approval"
        rehearse = self._seam.state.controls.rehearse
        rehearsing = batch.rehearsal_worker and self._seam.wiring.attended if rehearse is None else rehearse
        return "rehearsal mode is on" if rehearsing and not spec.options.read_only else None

    def _standing_verdict(self, ticket: Ticket, rule: Rule | None, *, would_hold: bool) -> ev.ApprovalResolved | None:
        if rule and rule.effect == "deny":
            return ev.ApprovalResolved(call=ticket.call, verdict="rejected", by="rule", rule=rule)
        if would_hold and rule and rule.effect == "allow":
            return ev.ApprovalResolved(call=ticket.call, verdict="approved", by="rule", rule=rule)
        if would_hold and self._seam.state.controls.yes:
            return ev.ApprovalResolved(call=ticket.call, verdict="approved", by="flag")
        return None

    def _settle_by_standing_orders(self) -> None:
        for hold in list(self._holds.values()):
            if hold.batch and hold.ticket.spec:
                rule = self.rule_for(hold.ticket.spec, hold.ticket.arguments)
                if verdict := self._standing_verdict(hold.ticket, rule, would_hold=True):
                    self._resolve(hold, verdict)

    async def _ask_approver(self, hold: Hold) -> None:
        approver, call = self._seam.wiring.approver, hold.ticket.call
        if hold.verdict or hold.ticket.request is None:
            return None
        if approver is None:
            return self._resolve(
                hold, ev.ApprovalResolved(call=call, verdict="rejected", by="rule", reason=NO_APPROVER)
            )
        ruling: Any = approver(hold.ticket.request)
        ruling = await asyncio.ensure_future(ruling) if inspect.isawaitable(ruling) else ruling
        try:
            if ruling is True or isinstance(ruling, dict):
                return self._rule_on(cmd.Approve(call=call, arguments=None if ruling is True else ruling))
        except RefusedError as refusal:
            ruling = str(refusal)
        self._rule_on(cmd.Reject(call=call, reason=ruling if isinstance(ruling, str) else None))

    async def may_repeat(self, spot: Spot, ticket: Ticket) -> ev.ApprovalResolved | None:
        """A person's word on a call whose outcome is unknown. No flag and no rule stands in for it."""
        if not self._seam.wiring.attended:
            return None
        hold = self._holds[ticket.call] = Hold(ticket, spot, None)
        needs = f"{ticket.tool} ({ticket.call}) was cut off and may have happened: a person must decide."
        try:
            await self._seam.operator.until(spot, lambda: hold.verdict is not None, lambda: needs)
        finally:
            self._holds.pop(ticket.call, None)
        return hold.verdict

    def carry_out(self, command: cmd.Approve | cmd.Reject | cmd.AddRule | cmd.RemoveRule) -> None:
        if isinstance(command, cmd.Approve | cmd.Reject):
            return self._rule_on(command)
        run_rules, book = list(self._seam.state.rules.run), self._seam.wiring.project_rules
        adding = isinstance(command, cmd.AddRule)
        if not adding and command.rule not in (run_rules if command.scope == "run" else self._project_rules()):
            raise RefusedError(f"This {command.scope} has no such rule: {command.rule}")
        if command.scope == "run":
            run_rules = [rule for rule in run_rules if rule != command.rule] + [command.rule] * adding
        elif book is None:
            raise RefusedError("This run has no project to keep rules for.")
        else:
            try:
                (book.add if adding else book.remove)(command.rule)
            except (ValueError, OSError) as error:
                raise RefusedError(str(error)) from None
        self._seam.record(ev.RulesChanged(run_rules=run_rules, project_rules=self._project_rules(), **echo(command)))
        return self._settle_by_standing_orders()

    def _rule_on(self, command: cmd.Approve | cmd.Reject) -> None:
        hold = self._holds.get(command.call) or self._refuse_unheld(command.call)
        verdict = ev.ApprovalResolved(call=command.call, verdict="approved", by="operator", **echo(command))
        ticket = hold.ticket
        if isinstance(command, cmd.Reject):
            verdict.verdict, verdict.reason = "rejected", (command.reason or "").strip() or None
        elif ticket.spec:
            arguments = ticket.arguments if command.arguments is None else command.arguments
            if fault := _argument_fault(ticket.spec, arguments):
                raise RefusedError(fault)
            if (rule := self.rule_for(ticket.spec, arguments)) and rule.effect == "deny":
                raise RefusedError(f"A rule forbids this call ({rule}).")
            if as_text(sorted(arguments.items())) != as_text(sorted(ticket.arguments.items())):
                verdict.verdict, verdict.arguments = "modified", arguments
        self._resolve(hold, verdict)

    def _refuse_unheld(self, call: str) -> Hold:
        view = self._seam.state.calls_by_id.get(call)
        cut_off = view and view.state == "running" and not any(s.about.get("call") == call for s in self._seam.spots)
        if view and (view.state in ("held", "unknown") or cut_off):
            raise NotYet  # it comes from an earlier process, and the replay has not reached it
        if view and view.verdict:
            by = view.verdict.who or {"operator": "the operator", "rule": "a rule", "flag": "--yes"}[view.verdict.by]
            raise RefusedError(f"Call {call} was already {view.verdict.verdict} by {by}.")
        held = f" Held now: {', '.join(self._holds)}." if self._holds else ""
        raise RefusedError(f"No call {call!r} is waiting for a verdict.{held}")

    def _resolve(self, hold: Hold, verdict: ev.ApprovalResolved) -> None:
        del self._holds[hold.ticket.call]
        hold.verdict = hold.spot.record(verdict)
        if hold.batch or verdict.verdict == "modified":
            hold.ticket.take_verdict(verdict)

    def awaits_replay(self) -> bool:
        return any(view.call not in self._holds for view in self._seam.state.held)

    def drop_held(self) -> bool:
        dropped = [hold for hold in self._holds.values() if hold.batch and hold.batch.revision is not None]
        for hold in dropped:
            assert hold.batch is not None
            hold.batch.dropped = True
            del self._holds[hold.ticket.call]
        return bool(dropped)

    def rule_for(self, spec: ToolSpec, arguments: dict[str, Any]) -> Rule | None:
        rules = self._seam.state.rules.run + self._project_rules()
        return judge(rules, spec, to_json_or_text(arguments)) if rules else None

    def announce_rules(self) -> None:
        known = self._seam.state.rules
        if self._project_rules() != known.project:
            self._seam.record(ev.RulesChanged(run_rules=known.run, project_rules=self._project_rules()))

    def _project_rules(self) -> list[Rule]:
        book = self._seam.wiring.project_rules
        return list(book.rules()) if book else []


def _argument_fault(spec: ToolSpec, arguments: dict[str, Any]) -> str | None:
    try:
        spec.validate(arguments)
    except Exception as error:
        return f"Bad arguments for {spec.tool_name}: {error if isinstance(error, ArgumentError) else headline(error)}"
    return None
