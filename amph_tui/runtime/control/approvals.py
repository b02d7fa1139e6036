"""Getting a verdict for each tool call: from a rule, from `--yes`, or from a person."""

from __future__ import annotations

import asyncio
import inspect
from dataclasses import dataclass
from typing import Any, NoReturn

from amph_tui.formats.display import one_line
from amph_tui.formats.values import as_text, to_json_or_text
from amph_tui.protocol import commands as cmd
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import ProposedCall
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.config import Approver, RunConfig
from amph_tui.runtime.control.breakpoints import Breakpoints
from amph_tui.runtime.control.call_checks import approval_request, argument_error, automatic_verdict, reason_to_hold
from amph_tui.runtime.control.earlier_calls import EarlierCalls
from amph_tui.runtime.control.pausing import Pausing
from amph_tui.runtime.control.proposals import Proposals
from amph_tui.runtime.control.refusal import NotYet, RefusedError, echo
from amph_tui.runtime.control.rules import Rules
from amph_tui.runtime.live_contexts import RETHINK
from amph_tui.runtime.operation import Operation, Operations
from amph_tui.runtime.pending_calls import CallGroup, Outcome, PendingCall
from amph_tui.runtime.redacting import refill
from amph_tui.runtime.replay.matching import calls_text
from amph_tui.tools.arguments import differences, json_form, same_value, validated
from amph_tui.tools.spec import ToolError

NO_APPROVER = (
    "it needs approval, and nobody is here to give it. "
    "Pass arun(approver=...) a function that takes the call and returns True, or run the agent with amph-tui."
)


@dataclass
class _Hold:
    """A call that is waiting for a person."""

    call: PendingCall
    operation: Operation
    group: CallGroup | None
    """None if the call's outcome is unknown, and the person decides whether to repeat it."""
    verdict: ev.ApprovalResolved | None = None
    shown: dict[str, Any] | None = None
    """The modified arguments of which the operator has been told what validation makes."""


class Approvals:
    def __init__(
        self,
        config: RunConfig,
        approver: Approver | None,
        operations: Operations,
        pausing: Pausing,
        breakpoints: Breakpoints,
        rules: Rules,
        proposals: Proposals,
        earlier: EarlierCalls,
    ) -> None:
        self._proposals, self._earlier = proposals, earlier
        self._attended, self._approver = config.attended, approver
        self._operations, self._pausing, self._breakpoints, self._rules = operations, pausing, breakpoints, rules
        self._recorder, self._state = operations.recorder, operations.recorder.state
        self._holds: dict[str, _Hold] = {}

    async def get_verdicts(self, group: CallGroup) -> bool:
        if group.kind == "tool":
            await self._proposals.convert(group.calls)
        data = [self._proposals.as_data(call) for call in group.calls]
        with self._operations.at(PlaceKind.CALLS, calls_text(data), takes_edits=True) as operation:
            proposed = await operation.recorded() or await self._propose(operation, group, data)
            if not isinstance(proposed, ev.CallsProposed):
                return False
            if proposed.calls is not data:
                self._proposals.compare(proposed.calls, group.calls)
            for index, (call, recorded) in enumerate(zip(group.calls, proposed.calls, strict=True)):
                call.id, call.place = recorded.call, f"{proposed.place}#{index}"
            if not await self._replay_verdicts(operation, group):
                return False
            if operation.live and group.kind == "tool":
                await self._screen_and_hold(operation, group)
            return not group.dropped

    async def may_repeat(self, operation: Operation, call: PendingCall) -> ev.ApprovalResolved | None:
        """A person's verdict on a call whose outcome is unknown. No flag or rule can give it."""
        if not self._attended:
            return None
        hold = self._holds[call.id] = _Hold(call, operation, None)
        what = "was cut off and may have happened" if call.earlier is None else "was made before, with no stored result"
        needs = f"{call.tool} ({call.id}) {what}: a person must decide."
        try:
            await self._pausing.wait_until(operation, lambda: hold.verdict is not None, lambda: needs)
        finally:
            self._holds.pop(call.id, None)
        return hold.verdict

    def take_verdict(self, command: cmd.Approve | cmd.Reject) -> None:
        hold = self._open_holds().get(command.call) or self._refuse_unheld(command.call)
        verdict = ev.ApprovalResolved(call=command.call, verdict="approved", by="operator", **echo(command))
        call, values = hold.call, hold.call.values
        if isinstance(command, cmd.Reject):
            verdict.verdict, verdict.reason = "rejected", (command.reason or "").strip() or None
        elif call.spec:
            typed = call.arguments if command.arguments is None else self._refilled(command.arguments, call)
            given, arguments = call.input, call.arguments
            if not same_value(typed, arguments):
                values = validated(call.spec, given := call.given_for(typed))
                arguments = json_form(values, given)
            if error := argument_error(call.spec, given) or self._operations.replay.redaction_error(arguments):
                raise RefusedError(error)
            if (rule := self._rules.rule_for(call.spec, arguments, given)) and rule.effect == "deny":
                raise RefusedError(f"A rule forbids this call ({rule}).")
            if (changes := differences(typed, arguments)) and not command.confirm:
                self._recorder.record(ev.Warned(text=f"The validators of {call.tool} turned {changes}."))
            elif changes and hold.shown != typed:
                hold.shown = typed
                raise RefusedError(f"The tool's validators turn {changes}. To run that, approve the same values again.")
            if as_text(sorted(arguments.items())) != as_text(sorted(call.arguments.items())):
                verdict.verdict, verdict.arguments = "modified", to_json_or_text(arguments)
                assumed = call.given_for(arguments)
                verdict.given = {
                    k: value for k, value in given.items() if not same_value(value, assumed.get(k))
                } or None
        self._resolve(hold, verdict)
        call.values = values

    def change_rules(self, command: cmd.AddRule | cmd.RemoveRule) -> None:
        self._rules.change(command)
        self._resolve_automatically()

    def awaits_replay(self) -> bool:
        """Whether a call that an earlier process held has not been reached again yet."""
        return any(view.call not in self._holds for view in self._state.held)

    def drop_held(self) -> bool:
        """Drop the held calls that a model decided on, and say whether there were any."""
        dropped = False
        for hold in list(self._holds.values()):
            if hold.group and hold.group.revision is not None:
                hold.group.dropped = dropped = True
                del self._holds[hold.call.id]
        return dropped

    async def _propose(self, operation: Operation, group: CallGroup, data: list[ProposedCall]) -> ev.Event:
        contexts = self._operations.contexts
        self._operations.sync()

        def is_stale() -> bool:
            return contexts.dropped_since(group.revision) is not None

        if group.kind == "tool" and self._state.controls.breakpoints and not is_stale():
            for call in data:
                doing = one_line(calls_text([call]), 160)
                if self._breakpoints.check("tool", call.tool, f"next it {doing}", operation.context, doing):
                    break
        await self._pausing.admit(operation, group.permit, unless=is_stale)
        for number, call in enumerate(data, len(self._state.calls) + 1):
            call.call = f"c{number}"
        return operation.record(contexts.dropped_since(group.revision) or ev.CallsProposed(calls=data, kind=group.kind))

    async def _replay_verdicts(self, operation: Operation, group: CallGroup) -> bool:
        """False if the recorded decision was dropped."""
        by_id = {call.id: call for call in group.calls}
        # While a call is held its verdict is not optional: the recorded run cannot have gone on without one.
        while event := await operation.recorded(optional=not any(call.held for call in group.calls)):
            match event:
                case ev.ApprovalRequested():
                    by_id[event.call].request = event
                case ev.ApprovalResolved():
                    by_id[event.call].apply_verdict(event)
                case ev.ToolFinished():
                    by_id[event.call].outcome = Outcome(error=event.error)
                case ev.DecisionDropped():
                    return False
        return True

    async def _screen_and_hold(self, operation: Operation, group: CallGroup) -> None:
        undecided = [call for call in group.calls if not call.verdict and not call.outcome]
        requests = [(call, call.request or await self._screen(operation, group, call)) for call in undecided]
        held = [_Hold(call, operation, group) for call, request in requests if request]
        if not held:
            return
        try:
            for call, request in requests:
                if request and call.request:  # shown again for this process, with no place, so that no replay serves it
                    self._recorder.record(request.model_copy(update={"place": None}))
                elif request:
                    call.request = operation.record(request)
            self._holds |= {hold.call.id: hold for hold in held}
            self._resolve_automatically()
            await self._wait_for_verdicts(operation, group, held)
        finally:
            for hold in held:
                self._holds.pop(hold.call.id, None)
        if group.dropped:
            operation.record(ev.DecisionDropped(reason=RETHINK))

    async def _screen(self, operation: Operation, group: CallGroup, call: PendingCall) -> ev.ApprovalRequested | None:
        """Settle a call that needs no person, or return what to ask one."""
        spec, controls = call.spec, self._state.controls
        if spec and self._earlier.claim(call):
            return None
        error = argument_error(spec, call.input) if spec else call.error
        error = error or self._operations.replay.redaction_error(call.arguments)
        if spec is None or error:
            _fail(operation, call, error or "There is no such tool.")
            return None
        rule = self._rules.rule_for(spec, call.arguments, call.given)
        rehearsing = group.rehearsal_enabled and self._attended if controls.rehearse is None else controls.rehearse
        why = reason_to_hold(spec, rule, rehearsing=rehearsing)
        if verdict := automatic_verdict(call, rule, controls, would_hold=why is not None):
            call.apply_verdict(operation.record(verdict))
        elif why is not None:
            try:
                request = await approval_request(operation, group, call, spec, why)
                request.agent = operation.sub_agent
                if self._recorder.redactor.secrets_in(str(request.proposed_rule)):
                    request.proposed_rule = None  # the operator would get it redacted, and save a rule for other calls
                return request
            except ToolError as refusal:
                _fail(operation, call, str(refusal))
        return None

    async def _wait_for_verdicts(self, operation: Operation, group: CallGroup, held: list[_Hold]) -> None:
        if not self._attended:
            for hold in held:
                if not hold.verdict:
                    await self._ask_approver(hold)

        def needs() -> str:
            waiting = ", ".join(f"{hold.call.tool} ({hold.call.id})" for hold in held if not hold.verdict)
            return f"Waiting for approval of {waiting}."

        await self._pausing.wait_until(operation, lambda: group.dropped or all(hold.verdict for hold in held), needs)

    async def _ask_approver(self, hold: _Hold) -> None:
        call = hold.call.id
        if self._approver is None or hold.call.request is None:
            self._resolve(hold, ev.ApprovalResolved(call=call, verdict="rejected", by="rule", reason=NO_APPROVER))
            return
        answer: Any = self._approver(hold.call.request)
        answer = await asyncio.ensure_future(answer) if inspect.isawaitable(answer) else answer
        try:
            if answer is True or isinstance(answer, dict):
                self.take_verdict(cmd.Approve(call=call, arguments=None if answer is True else answer))
                return
        except RefusedError as refusal:
            answer = str(refusal)
        self.take_verdict(cmd.Reject(call=call, reason=answer if isinstance(answer, str) else None))

    def _open_holds(self) -> dict[str, _Hold]:
        """A tool may end and leave the agent inside it waiting. That agent's calls take no verdict."""
        return {call: hold for call, hold in self._holds.items() if call in self._state.pending.calls}

    def _resolve_automatically(self) -> None:
        for hold in self._open_holds().values():
            if hold.group and hold.call.spec:
                rule = self._rules.rule_for(hold.call.spec, hold.call.arguments, hold.call.given)
                if verdict := automatic_verdict(hold.call, rule, self._state.controls, would_hold=True):
                    self._resolve(hold, verdict)

    def _resolve(self, hold: _Hold, verdict: ev.ApprovalResolved) -> None:
        del self._holds[hold.call.id]
        hold.verdict = hold.operation.record(verdict)
        if hold.group or verdict.verdict == "modified":
            hold.call.apply_verdict(verdict)

    def _refilled(self, arguments: dict[str, Any], call: PendingCall) -> dict[str, Any]:
        """The operator modified the arguments as the card shows them, which is redacted."""
        try:
            return dict(refill(arguments, to_json_or_text(call.arguments), self._recorder.redactor))
        except ValueError as error:
            raise RefusedError(str(error)) from None

    def _refuse_unheld(self, call: str) -> NoReturn:
        view = self._state.calls_by_id.get(call)
        runs_here = any(operation.about.get("call") == call for operation in self._operations.open)
        if view and (view.state in ("held", "unknown") or (view.state == "running" and not runs_here)):
            raise NotYet  # the call comes from an earlier process, and the replay has not reached it
        if view and view.verdict:
            by = view.verdict.who or {"operator": "the operator", "rule": "a rule", "flag": "--yes"}[view.verdict.by]
            raise RefusedError(f"Call {call} was already {view.verdict.verdict} by {by}.")
        held = f" Held now: {', '.join(holds)}." if (holds := self._open_holds()) else ""
        raise RefusedError(f"No call {call!r} is waiting for a verdict.{held}")


def _fail(operation: Operation, call: PendingCall, error: str) -> None:
    call.outcome = Outcome(error=error)
    operation.record(ev.ToolFinished(call=call.id, success=False, error=error))
