"""Tools that become available after a run has begun."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping

from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.tools.spec import ToolSpec

DecideOrReplay = Callable[[PlaceKind, Callable[[], ev.ToolsJoined | None]], Awaitable[ev.ToolsJoined | None]]


class OfferedTools:
    def __init__(self, decide_or_replay: DecideOrReplay) -> None:
        self._decide_or_replay = decide_or_replay
        self.waiting: dict[str, ToolSpec] = {}

    def offer(self, tools: Mapping[str, ToolSpec]) -> None:
        """Each tool joins the run at its next cycle. In a replay, it joins where it did before."""
        self.waiting.update(tools)

    async def take(self) -> list[ToolSpec]:
        if not (offered := self.waiting):
            return []
        joined = await self._decide_or_replay(
            PlaceKind.JOIN_TOOLS, lambda: ev.ToolsJoined(tools=list(offered)) if offered else None
        )
        return [offered.pop(name) for name in joined.tools] if joined else []
