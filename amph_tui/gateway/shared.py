"""What all the conversations of one wrapped run share."""

from __future__ import annotations

from dataclasses import dataclass, field

from amph_tui.engine.loop.history_numbers import HistoryNumbers
from amph_tui.gateway.hook_calls import HookCalls
from amph_tui.gateway.provider import Provider
from amph_tui.gateway.steps import GivenReplies
from amph_tui.gateway.stored_responses import StoredResponses
from amph_tui.protocol.events import HookReported, Warned
from amph_tui.runtime.program_seam import ProgramSeam


@dataclass
class Gateway:
    seam: ProgramSeam
    provider: Provider
    has_tiers: bool = False
    is_a_check: bool = False
    may_rerun_tools: bool = False
    """Whether a person has agreed that a replay runs tools whose results the hook cannot serve."""
    replies: GivenReplies = field(default_factory=GivenReplies)
    responses: StoredResponses = field(default_factory=StoredResponses)

    def __post_init__(self) -> None:
        state = self.seam.state
        self.hook = HookCalls(self.warn_once, self._report_hook)
        self.histories = HistoryNumbers(state)
        self.call_ids = {call.id for view in state.requests.values() if view.reply for call in view.reply.calls}
        self.recorded_end = state.finished
        self._said = {warning.text for warning in state.warnings}

    def warn_once(self, text: str, *, until_asked: bool = False) -> None:
        if text not in self._said and not self.seam.halting:
            self._said.add(text)
            self.seam.note(Warned(text=text, until_asked=until_asked))

    def _report_hook(self, framework: str, tool: str | None) -> None:
        if all((report.framework, report.tool) != (framework, tool) for report in self.seam.state.hook_reports):
            self.seam.note(HookReported(framework=framework, tool=tool))
