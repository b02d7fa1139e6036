"""A tool call on its way from the model's decision, through the gate, to its result."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from amph_tui.formats.values import as_text, own_copy, to_json_or_text
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import CallKind
from amph_tui.runtime.permit import Permit
from amph_tui.tools.arguments import converted, differences, json_form, same_value, unconverted
from amph_tui.tools.spec import HookedCall, ToolError, ToolSpec

MAY_HAVE_HAPPENED = "Outcome unknown: this call may have happened, and was not run again."


@dataclass
class Outcome:
    value: Any = None
    error: str | None = None
    exception: BaseException | None = None
    kind: Literal["ended", "not_run", "unknown"] = "ended"
    """Whether the call came to a result or an error, was kept from running, or may or may not have had its effect."""


@dataclass(eq=False)
class PendingCall:
    tool: str
    arguments: dict[str, Any]
    """What hooks, rules, people and the history see: once converted, the validated values in JSON form."""
    spec: ToolSpec | None
    id: str = ""
    """`call_N` while `before_action` looks at it, and the run-wide `cN` once it is recorded."""
    error: str | None = None
    """Why the call cannot run, where that is known beforehand."""
    place: str = ""
    request: ev.ApprovalRequested | None = None
    verdict: ev.ApprovalResolved | None = None
    proposed: dict[str, Any] | None = None
    """The arguments before the operator modified them."""
    outcome: Outcome | None = None
    claimed: bool = False
    """Whether the hook that runs the group has asked to run this call."""
    started: bool = False
    turn_over: asyncio.Event | None = None
    """None until the call is claimed. It is set when the call has ended."""
    streamed: str = ""
    """The end of what it has shown while running."""
    is_converted: bool = False
    is_changed: bool = False
    """Whether a hook changed arguments that had been converted."""
    is_pinned: bool = False
    """Whether `arguments` are what the tool must get. Format 1 recorded them before validation."""
    values: dict[str, Any] | None = None
    """What `arguments` is the JSON form of, if this process validated them."""
    recorded_values: Callable[[dict[str, Any]], dict[str, Any]] | None = None
    """If an earlier one did, this makes them again. It takes today's, whose classes it may need."""
    exact_text: str | None = None
    """All that the agent's code passed, where `arguments` only sums it up."""
    earlier: int | None = None
    """In a fork, the position of the parent's call that stands in for this one."""
    hooked: HookedCall | None = None

    def __post_init__(self) -> None:
        self.given = self.arguments
        """The arguments before validation. The tool's are made from these, so that no validator is applied twice."""

    def change_arguments(self, arguments: dict[str, Any]) -> None:
        if not same_value(arguments, self.arguments):
            self.given, self.arguments = self.given_for(arguments), arguments
            self.is_converted, self.is_changed, self.values = False, bool(self.is_converted), None

    def given_for(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return dict(unconverted(arguments, self.arguments, self.given))

    @property
    def input(self) -> dict[str, Any]:
        """What to validate. Where "now" has become a time, the time stands in, if validation leaves that alone."""
        if self.given is self.arguments or self.spec is None or self._is_shown(converted(self.spec, self.given)):
            return self.given
        return self.arguments if self._is_shown(converted(self.spec, self.arguments)) else self.given

    def approved_values(self, spec: ToolSpec) -> dict[str, Any]:
        """The values for the tool. A validator that reads a clock or a rate must not change what was approved."""
        given = self.input
        values = spec.validate(own_copy(given))
        if not self.is_pinned or self._is_shown(today := json_form(values, given)):
            return values
        if self.values is not None:
            return self.values
        values |= self.recorded_values(values) if self.recorded_values else {}
        if not self._is_shown(json_form(values, given)):
            changes = differences(self.arguments, today)
            raise ToolError(f"Not run: since this call was made, the tool's validators have turned {changes}.")
        return values

    def _is_shown(self, arguments: dict[str, Any]) -> bool:
        return same_value(to_json_or_text(arguments), to_json_or_text(self.arguments))

    def apply_verdict(self, verdict: ev.ApprovalResolved) -> None:
        self.verdict = verdict
        if verdict.verdict == "rejected":
            self.outcome = rejection(verdict)
        elif verdict.arguments is not None:
            self.given = self.given_for(verdict.arguments) | (verdict.given or {})
            self.proposed, self.arguments, self.values = self.arguments, verdict.arguments, None

    def covers(self, spec: ToolSpec, arguments: dict[str, Any]) -> bool:
        """A verdict is good for one run of exactly this tool with exactly these arguments."""
        return not (self.claimed or self.outcome) and self.spec is spec and self.arguments == arguments

    @property
    def held(self) -> bool:
        return self.request is not None and self.verdict is None

    @property
    def rejected(self) -> bool:
        return self.verdict is not None and self.verdict.verdict == "rejected"

    @property
    def final_outcome(self) -> Outcome:
        """The outcome, or why there is none once the hook that runs the group has ended."""
        if self.outcome:
            return self.outcome
        if self.started:
            return Outcome(error=MAY_HAVE_HAPPENED, kind="unknown")
        return Outcome(error="Not run: the agent's own code failed or gave up first.", kind="not_run")

    @property
    def stamp(self) -> str | None:
        """The approved preview's stamp, unless the operator has since pointed the call at another file."""
        if not (self.spec and self.request and self.request.preview):
            return None
        before = self.proposed or self.arguments
        same_files = all(before.get(name) == self.arguments.get(name) for name in self.spec.options.path_arguments)
        return self.request.preview.stamp if same_files else None

    @property
    def modification(self) -> str | None:
        """What the operator changed, in words for the model."""
        if self.proposed is None:
            return None

        def shown(arguments: dict[str, Any], name: str) -> str:
            return as_text([arguments[name]])[1:-1] if name in arguments else "nothing"

        changes = [
            f"{name} from {shown(self.proposed, name)} to {shown(self.arguments, name)}"
            for name in self.proposed | self.arguments
            if shown(self.proposed, name) != shown(self.arguments, name)
        ]
        return f"The operator changed this call to {self.tool} before it ran: {'; '.join(changes)}."


@dataclass
class CallGroup:
    """The calls of one decision. None of them starts until all have verdicts."""

    calls: list[PendingCall]
    kind: CallKind = "tool"
    revision: int | None = None
    """The revision that the model decided at. None if no decision is behind the calls, so an edit cannot drop them."""
    rehearsal_enabled: bool = False
    rehearsal: str | None = None
    reflection: str | None = None
    permit: Permit = field(default_factory=Permit)
    dropped: bool = False
    checkpoint: str | None = None
    """The files as they were before its calls that may write, from the first of those until all have ended."""
    changes_since: str | None = None
    """The same, unless an earlier process had already begun the group."""
    room: int | None = None
    """How many characters of each result the model will be shown."""

    def ahead_of(self, call: PendingCall) -> list[PendingCall]:
        """The calls that must have ended before this one starts."""
        turn = call.spec and call.spec.turn
        earlier = self.calls[: self.calls.index(call)] if turn else []
        return [other for other in earlier if other.spec and other.spec.turn and "alone" in (turn, other.spec.turn)]

    def changes_before(self, call: PendingCall) -> list[tuple[ToolSpec, dict[str, Any]]]:
        """Those of them that may change something, unless they were kept from running."""
        ahead = (other for other in self.ahead_of(call) if other.started or not other.outcome)
        return [(other.spec, other.arguments) for other in ahead if other.spec and not other.spec.options.read_only]

    def most_like(self, changed: PendingCall) -> PendingCall | None:
        """The call that a hook most probably made this one from."""

        def shared(call: PendingCall) -> int:
            return sum(same_value(value, call.arguments.get(name)) for name, value in changed.arguments.items())

        return max((call for call in self.calls if call.spec is changed.spec), key=shared, default=None)


def rejection(verdict: ev.ApprovalResolved) -> Outcome:
    if verdict.rule is not None:
        why = f"a rule forbids it ({verdict.rule})."
    elif verdict.by == "rule":
        why = str(verdict.reason)
    else:
        why = "the operator rejected this call." + (f" Reason: {verdict.reason}" if verdict.reason else "")
    return Outcome(error=f"Not run: {why}", kind="not_run")
