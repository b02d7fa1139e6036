"""What a wrapped program does a second time when it is replayed."""

from collections import Counter

from amph_tui.state.run_state import RunState
from amph_tui.state.views import CallView
from amph_tui.state.way_on import tally

REPLY = "reply"
"""The name under which a reply that is only text is held."""


def what_runs_again(state: RunState, *, has_hook: bool = True) -> str | None:
    """In sentences, or None if nothing is known to. A call that was cut off is asked about on its own."""
    if not state.is_wrapped:
        return None
    ran = [call for call in state.calls if call.started_at is not None and call.outcome]
    replies = [call for call in ran if call.tool == REPLY and not _runs_again(call, has_hook)]
    tools = Counter(call.tool for call in ran if _runs_again(call, has_hook))
    tools.update({report.tool for report in state.hook_reports if report.tool} - set(tools))
    said = [f"These tools will run again, with all that they do: {tally(tools)}."] if tools else []
    if replies or (not state.hook_reports and _may_act_on_text(state)):
        said.append("Whatever the program did with the model's text, such as running it as code, it will do again.")
    return " ".join(said) or None


def _runs_again(call: CallView, has_hook: bool) -> bool:
    hooked = call.outcome.hooked if call.outcome else None
    return not (hooked and (hooked.outcome == "no_tool" or (hooked.is_served and has_hook)))


def _may_act_on_text(state: RunState) -> bool:
    """Beside an agent with tools, a single question with none is taken to be only that."""
    without_tools = (context for context in state.contexts.values() if not context.exposures.get("tools"))
    return any(context.steps > bool(state.calls) for context in without_tools)
