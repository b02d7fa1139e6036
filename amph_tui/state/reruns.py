"""Which of a wrapped program's tools run again when the program is replayed."""

from collections import Counter

from amph_tui.state.run_state import RunState

REPLY = "reply"
"""The name under which a reply that is only text is held."""


def tools_that_run_again(state: RunState, *, has_hook: bool = True) -> Counter[str]:
    """Those of the finished calls that the hook did not see. A call that was cut off is asked about on its own."""
    ran = (call for call in state.calls if call.started_at is not None and call.outcome) if state.is_wrapped else ()
    return Counter(
        call.tool
        for call in ran
        if call.outcome and not ((hooked := call.outcome.hooked) and (has_hook or hooked.outcome == "no_tool"))
    )
