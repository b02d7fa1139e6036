"""The exit status for a run's end, and the message that says how to continue."""

from __future__ import annotations

from typing import TYPE_CHECKING

from amph_tui.config.options import LaunchError
from amph_tui.state.agent_tree import steps_taken

if TYPE_CHECKING:
    from amph_tui.client import RunClient
    from amph_tui.protocol.events import RunFinished
    from amph_tui.state.run_state import RunState

EXIT_STATUS = {"finished": 0, "failed": 1, "stopped": 1, "parked": 3, "exhausted": 4, "interrupted": 130}


def attached_status(client: RunClient, run: str) -> tuple[int, str]:
    """For a run that was followed in another process, return the exit status and a message if it needs a person."""
    try:
        status = client.info(run).status
    except LaunchError:  # The run was deleted in the meantime.
        return 1, ""
    if status in ("waiting", "paused"):
        return EXIT_STATUS["parked"], f"Run {run} needs a person. Attach, on a terminal, with: amph-tui open {run}"
    return 1 if status == "crashed" else EXIT_STATUS.get(status, 0), ""


def next_steps(end: RunFinished) -> str:
    resume = f"amph-tui resume {end.run}"
    if not end.seq:  # it ended before anything was recorded
        return ""
    if end.fork_at is not None:
        return _ways_on(end)
    if end.limit == "price":
        return f"Add those options to: {resume}"
    if end.status == "exhausted":
        if end.limit == "budget":
            return f"Go on with a higher budget: {resume} --max-steps N (or --max-tokens, --max-cost)"
        return f'Give it more to do: {resume} --follow-up "GOAL"'
    return {
        "parked": f"It needs a person. Go on, on a terminal, with: {resume}",
        "interrupted": f"Go on with: {resume}",
        "failed": f"Try again from there with: {resume}",
    }.get(end.status, "")


def _ways_on(end: RunFinished) -> str:
    from amph_tui.state.way_on import WHEN, what_it_does

    commands = {
        "accept_changes": f"amph-tui resume {end.run} --accept-changes",
        "keep_results": f"amph-tui resume {end.run} --keep-results",
        "fork": f"amph-tui fork {end.run} --at {end.fork_at} --skip-finished",
    }
    lead = "Undo the change and resume, or go on with things as they are now"
    if len(ways := end.ways_on) == 1:
        return f"{lead}: {commands[ways[0]]}\n{what_it_does(ways[0], end)}"
    return "\n".join([f"{lead}.", *(f"{WHEN[way]}: {commands[way]}\n  {what_it_does(way, end)}" for way in ways)])


def totals(state: RunState) -> str:
    spending = state.spending
    tokens = f"{spending.tokens:,} tokens"
    if spending.cached_tokens:
        tokens += f" ({max(spending.cached_share, 0.01):.0%} of input from cache)"
    if state.saved_tokens:
        tokens += f", ~{state.saved_tokens:,} saved by the tiers"
    return f"{steps_taken(state)}, {tokens}, {spending.cost_text}, {state.elapsed():.1f} s"


def summary(end: RunFinished) -> str:
    verb = {
        "exhausted": "is exhausted",
        "parked": "is parked",
        "stopped": "was stopped",
        "interrupted": "was interrupted",
    }
    first = f"Run {end.run} {verb.get(end.status, end.status)}." + (f" {end.reason}" if end.reason else "")
    return "\n".join(filter(None, [first, end.detail.rstrip(), next_steps(end)]))
