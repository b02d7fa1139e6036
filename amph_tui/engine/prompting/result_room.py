"""How much of a result or another long text the model is shown, which follows from its window."""

from collections.abc import Sequence

from amph_tui.context.memory import Memory
from amph_tui.formats.run_format import began_before
from amph_tui.tools.spec import ToolSpec

MOST_RESULT_CHARACTERS = 40_000
ASSUMED_WINDOW = 64_000
_LEAST_CHARACTERS, _LEAST_SHARE = 1000, 200
_AROUND_A_PAGE = 600
"""For a page's heading, and the line that says how to get more."""


def page_room(memory: Memory, window: int | None, pages: int = 1) -> int | None:
    """In characters. One page may take an eighth of the window, and those of one reply a third.

    None if the window is not known, or the user has chosen a budget.
    """
    if not window or memory.shape.is_chosen("result_budget") or began_before(3):
        return None
    share = window * 4 // 3 // max(pages, 1) - _AROUND_A_PAGE
    return max(_LEAST_CHARACTERS, min(MOST_RESULT_CHARACTERS, window // 2, share))


def tool_budgets(tools: Sequence[ToolSpec], memory: Memory, window: int | None) -> dict[str, int]:
    room = (page_room(memory, window) or 0) + _AROUND_A_PAGE
    return {spec.tool_name: max(own, room) for spec in tools if (own := getattr(spec, "result_budget", None))}


def fair_share(sizes: Sequence[int], room: int) -> int | None:
    """The most characters for each text, if together they would take more than `room`. Short ones stay whole."""
    for nth, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - nth)):
            return max(share, _LEAST_SHARE)
        room -= size
    return None
