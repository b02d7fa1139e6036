"""What to tell a person about going on with a run whose replay has stopped."""

from collections import Counter
from collections.abc import Mapping

from amph_tui.formats.display import counted
from amph_tui.protocol.events import RunFinished
from amph_tui.protocol.records import WayOn

WHEN: dict[WayOn, str] = {
    "accept_changes": "If only a time or the wording differs",
    "keep_results": "If it is the same work, and only a time, a key or a temporary name differs",
    "fork": "If the agent now has other items to work through",
}
"""How to choose, where there are two ways."""


def tally(tools: Mapping[str, int]) -> str:
    return ", ".join(tool if times == 1 else f"{tool} ×{times:,}" for tool, times in Counter(tools).most_common())


def what_it_does(way: WayOn, end: RunFinished) -> str:
    if way != "fork":
        risk = " With other items, one could be left out and another done twice." * (len(end.ways_on) > 1)
        again = "some finished work may be done again" if end.reruns_tools else "nothing that has finished runs again"
        return f"It goes on from the current step, and {again}.{risk}"
    kept = f"It makes a fork that keeps {counted(end.fork_at or 0, 'step')}."
    if not end.ran_since:
        return kept
    return (
        f"{kept} These ran after that: {tally(end.ran_since)}. The same call gets its stored result, "
        "but a call with other arguments runs the tool again."
    )
