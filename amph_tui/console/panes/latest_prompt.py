"""The latest request: whether it is under way, and how it fills the model's window."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual.content import Content

if TYPE_CHECKING:
    from amph_tui.protocol.events import ModelRequested
    from amph_tui.state.run_state import RunState
    from amph_tui.state.views import RequestView

_TIERS = {"long_term": "$tier-long", "short_term": "$tier-short", "working": "$tier-working"}


def reply_under_way(state: RunState) -> RequestView | None:
    """The think request that awaits a reply now. One that an earlier process left unanswered does not count."""
    if state.last_think is None or state.finished:
        return None
    request = state.requests[state.last_think]
    return None if request.reply or request.failure or request.asked.time < state.began_at else request


class LatestPrompt:
    """Token estimates by section, worked out once for each request."""

    def __init__(self) -> None:
        self._asked: ModelRequested | None = None
        self._tokens: dict[str, int] = {}

    def tokens(self, state: RunState) -> dict[str, int]:
        from amph_tui.protocol.prompts import tokens_by_section

        if state.last_think is None:
            return {}
        if (asked := state.requests[state.last_think].asked) is not self._asked:
            self._asked, self._tokens = asked, tokens_by_section(state.prompt(state.last_think))
        return self._tokens

    def gauge(self, state: RunState, width: int) -> Content:
        if state.last_think is None:
            return Content()
        asked, sections = state.requests[state.last_think].asked, self.tokens(state)
        if not asked.window:
            return Content(f"prompt ~{asked.tokens:,} tokens")
        figures = f" ~{asked.tokens:,} of {asked.window:,}"
        cells = max(4, min(28, width - len(figures) - 11))
        filled = max(1, min(cells, round(cells * asked.tokens / asked.window)))
        total = sum(sections.values()) or 1
        shares = [(total - sum(sections.get(name, 0) for name in _TIERS), "$foreground")]
        shares += [(sections.get(name, 0), color) for name, color in _TIERS.items()]
        bar, drawn, counted = [], 0, 0
        for tokens, color in shares:
            counted += tokens
            upto = round(filled * counted / total)
            bar.append(("━" * (upto - drawn), color))
            drawn = upto
        tight = "$warning" if asked.tokens > 0.8 * asked.window else ""
        return Content.assemble("prompt ", *bar, ("·" * (cells - filled), "$muted"), (figures, tight))
