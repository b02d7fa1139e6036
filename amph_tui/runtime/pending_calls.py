"""Calls on their way through the gate."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from amph_tui.formats.values import as_text
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import CallKind
from amph_tui.runtime.control.operator import Permit
from amph_tui.tools.spec import ToolSpec

MAY_HAVE_HAPPENED = "Outcome unknown: this call may have happened, and was not run again."


@dataclass
class Outcome:
    value: Any = None
    error: str | None = None
    exception: BaseException | None = None


@dataclass
class Ticket:
    tool: str
    arguments: dict[str, Any]
    spec: ToolSpec | None
    fault: str | None = None
    """Why the call cannot run, where that is known beforehand."""
    call: str = ""
    place: str = ""
    request: ev.ApprovalRequested | None = None
    verdict: ev.ApprovalResolved | None = None
    proposed: dict[str, Any] | None = None
    """The arguments before the operator modified them."""
    outcome: Outcome | None = None
    taken: bool = False
    started: bool = False

    def take_verdict(self, verdict: ev.ApprovalResolved) -> None:
        self.verdict = verdict
        if verdict.verdict == "rejected":
            self.outcome = Outcome(error=rejection_text(verdict))
        elif verdict.arguments is not None:
            self.proposed, self.arguments = self.arguments, verdict.arguments

    @property
    def held(self) -> bool:
        return self.request is not None and self.verdict is None

    @property
    def rejected(self) -> bool:
        return self.verdict is not None and self.verdict.verdict == "rejected"

    @property
    def stamp(self) -> str | None:
        """Of the preview, unless the operator has since pointed the call at another file."""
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
class Batch:
    tickets: list[Ticket]
    kind: CallKind = "tool"
    revision: int | None = None
    """Of the context that the model decided on. None where no decision is behind the calls, so none can be dropped."""
    rehearsal_worker: bool = False
    rehearsal: str | None = None
    reflection: str | None = None
    permit: Permit = field(default_factory=Permit)
    dropped: bool = False


def rejection_text(verdict: ev.ApprovalResolved) -> str:
    if verdict.rule is not None:
        return f"Not run: a rule forbids it ({verdict.rule})."
    if verdict.by == "rule":
        return f"Not run: {verdict.reason}"
    return "Not run: the operator rejected this call." + (f" Reason: {verdict.reason}" if verdict.reason else "")
