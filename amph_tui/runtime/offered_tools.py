"""Tools that join a run, change or leave it after it has begun."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any

from amph_tui.protocol import events as ev
from amph_tui.protocol.records import Item
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.tools.sources import SourcedTool, ToolSource
from amph_tui.tools.spec import ToolError, ToolOptions, ToolSpec

DecideOrReplay = Callable[[PlaceKind, Callable[[], ev.ToolsJoined | None]], Awaitable[ev.ToolsJoined | None]]


class AbsentTool(ToolSpec):
    """A stand-in for a recorded MCP tool whose server is not configured."""

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return arguments

    async def execute(self, arguments: dict[str, Any]) -> Any:
        raise ToolError(f"The MCP server that had {self.tool_name} is not connected.")


class OfferedTools:
    """A replay has the tools that were recorded. From its first live cycle, a run has those that are offered now."""

    def __init__(self, decide_or_replay: DecideOrReplay, redact: Callable[[str], str]) -> None:
        self._decide_or_replay, self._redact = decide_or_replay, redact
        self.sources: dict[ToolSource, bool] = {}
        """For each source, whether the run takes its new tools."""
        self._recorded: Mapping[str, Item] = {}
        self._had: set[str] = set()
        """A tool that the agent's own code took out of its context must not come back."""
        self._withdrawn: set[str] = set()

    def follow(self, sources: Iterable[ToolSource]) -> None:
        self.sources |= dict.fromkeys(sources, True)

    def begin_with(self, names: Sequence[str], recorded: Mapping[str, Item]) -> list[ToolSpec]:
        """The run's first tools. `recorded` has the definitions of a stored run, also for the tools that join it."""
        self._recorded = recorded
        self._had.update(names)
        return [self._tool(name, recorded.get(name)) for name in dict.fromkeys(names)]

    async def updated(self, held: Iterable[ToolSpec]) -> list[ToolSpec] | None:
        """What a context's tools become in this cycle, or None if they stay as they are."""
        self._notice(held)
        if not (self.sources or self._recorded):
            return None
        joined = await self._decide_or_replay(PlaceKind.JOIN_TOOLS, lambda: self._changes(held))
        if joined is None:
            return None
        self._withdrawn = (self._withdrawn | set(joined.removed)) - set(joined.tools)
        self._had.update(joined.tools)
        defined = {**self._recorded, **{item.name: item for item in joined.definitions}}
        kept = {spec.tool_name: spec for spec in held if spec.tool_name not in joined.removed}
        return list((kept | {name: self._tool(name, defined.get(name)) for name in joined.tools}).values())

    def _notice(self, held: Iterable[ToolSpec]) -> None:
        """Follow the servers that the agent's own code connected. If it chose among their tools, it gets no others."""
        self._had.update(spec.tool_name for spec in held)
        for spec in held:
            if isinstance(spec, SourcedTool) and spec.source not in self.sources:
                self.sources[spec.source] = self._had.issuperset(spec.source.tools or ())

    def _changes(self, held: Iterable[ToolSpec]) -> ev.ToolsJoined | None:
        have = {spec.tool_name: spec for spec in held}
        joined: dict[str, ToolSpec] = {}
        removed: list[str] = []
        for source, takes_new in self.sources.items():
            if (offered := source.tools) is None:
                continue
            own = {name: spec for name, spec in have.items() if isinstance(spec, SourcedTool) and spec.source is source}
            removed += [name for name in own if name not in offered]
            for name, spec in offered.items():
                is_wanted = name in self._withdrawn or (takes_new and name not in self._had)
                if _differs(own[name], spec) if name in own else is_wanted and name not in have:
                    joined[name] = spec
        if not (joined or removed):
            return None
        return ev.ToolsJoined(tools=list(joined), removed=removed, definitions=list(map(_item, joined.values())))

    def _tool(self, name: str, recorded: Item | None) -> ToolSpec:
        sources = [source for source in reversed(self.sources) if name.startswith(source.prefix)]
        source = max(sources, key=lambda each: (name in (each.tools or ()), len(each.prefix)), default=None)
        live = (source.tools or {}).get(name) if source else None
        if live and (recorded is None or self._as_stored(_item(live)) == self._as_stored(recorded)):
            return live
        item = recorded or Item(name=name)
        try:
            parameters = dict(json.loads(item.content))
        except (ValueError, TypeError):
            parameters = {"type": "object", "properties": {}}
        if source:
            return source.stand_in(name, item.description, parameters)
        return AbsentTool(name, item.description, parameters, ToolOptions(needs_approval=True))

    def _as_stored(self, item: Item) -> tuple[str, str]:
        return self._redact(item.description), self._redact(item.content)


def _item(spec: ToolSpec) -> Item:
    return Item(name=spec.tool_name, description=spec.tool_description, content=json.dumps(spec.tool_parameters))


def _differs(held: ToolSpec, offered: ToolSpec) -> bool:
    return (held.fingerprinted(), held.guidance) != (offered.fingerprinted(), offered.guidance)
