"""Tools whose list can change while a run goes on, as those of an MCP server do."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol

from amph_tui.tools.spec import ToolSpec


class ToolSource(Protocol):
    @property
    def prefix(self) -> str:
        """How the names of its tools begin."""

    @property
    def tools(self) -> Mapping[str, ToolSpec] | None:
        """What it offers now, by name. None until it has answered."""

    def stand_in(self, name: str, description: str, parameters: dict[str, Any]) -> ToolSpec:
        """A tool with a recorded definition, whose calls go to the tool that has its name when they are made."""


class SourcedTool(ToolSpec):
    source: ToolSource
