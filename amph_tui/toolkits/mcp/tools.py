"""An MCP server's tools as `ToolSpec`s, kept up to date with its list."""

from __future__ import annotations

import hashlib
import re
from fnmatch import fnmatchcase
from typing import Any

from mcp import types

from amph_tui.formats.run_format import began_before
from amph_tui.formats.values import suggest
from amph_tui.toolkits.mcp.arguments import ArgumentChecker
from amph_tui.toolkits.mcp.connection import Connection
from amph_tui.toolkits.mcp.results import result_text
from amph_tui.tools.schemas import as_one_object
from amph_tui.tools.sources import SourcedTool
from amph_tui.tools.spec import ToolError, ToolOptions

MAX_NAME = 64
MAX_INSTRUCTIONS = 4000
_SUFFIX = 7
_EMPTY_SCHEMA = {"type": "object", "properties": {}}


class ServerTools:
    """The `ToolSource` for one server. `taken` has the names in use, and is shared by all the servers of a run."""

    def __init__(self, connection: Connection, taken: set[str]) -> None:
        self.connection, self._taken = connection, taken
        self.prefix = _spelt_safely(f"{connection.config.name}__")[: MAX_NAME - _SUFFIX]
        self.tools: dict[str, McpTool] | None = None
        self.keeps_old_definitions = began_before(3)
        self._names: dict[str, str] = {}

    @property
    def guidance(self) -> str:
        text = self.connection.instructions.strip()
        if not text or self.keeps_old_definitions:
            return ""
        text = text if len(text) <= MAX_INSTRUCTIONS else f"{text[:MAX_INSTRUCTIONS]} [the rest is left out]"
        return f"The MCP server {self.connection.config.name} says this about its tools ({self.prefix}*):\n{text}"

    def update(self) -> None:
        """Take the connection's latest list. A tool that has not changed stays the same object."""
        before, tools, guidance = self.tools or {}, {}, self.guidance
        for listed in filter(self._is_chosen, self.connection.tools):
            old = before.get(name := self._name_of(listed.name))
            is_same = old and (old.listed, old.guidance) == (listed, guidance)
            tools[name] = old if old and is_same else McpTool(name, listed, self)
        self.tools = tools

    def stand_in(self, name: str, description: str, parameters: dict[str, Any]) -> RecordedTool:
        return RecordedTool(name, description, parameters, self)

    def unmatched_filters(self) -> list[str]:
        config, names = self.connection.config, [listed.name for listed in self.connection.tools]
        return [
            f"MCP server {config.name}: {pattern!r}, in the tools to {verb}, is none of its tools."
            + suggest(pattern, names)
            for verb, patterns in (("include", config.include_tools or ()), ("exclude", config.exclude_tools))
            for pattern in patterns
            if pattern != "*" and not any(self._matches(name, pattern) for name in names)
        ]

    def _is_chosen(self, listed: types.Tool) -> bool:
        config = self.connection.config
        if any(self._matches(listed.name, pattern) for pattern in config.exclude_tools):
            return False
        return config.include_tools is None or any(self._matches(listed.name, each) for each in config.include_tools)

    def _matches(self, name: str, pattern: str) -> bool:
        return name == pattern or fnmatchcase(name, pattern.removeprefix(self.prefix))

    def _name_of(self, tool: str) -> str:
        """A tool's name always includes its server's, so that a rule matches the same tool whichever servers are up."""
        if tool not in self._names:
            whole = f"{self.connection.config.name}__{tool}"
            name = _spelt_safely(whole)
            while len(name) > MAX_NAME or name in self._taken:
                whole = hashlib.sha256(whole.encode(errors="replace")).hexdigest()
                name = f"{name[: MAX_NAME - _SUFFIX]}_{whole[: _SUFFIX - 1]}"
            self._taken.add(name)
            self._names[tool] = name
        return self._names[tool]


class _ServerTool(SourcedTool):
    stops_when_cancelled = False
    turn = "shared"

    def __init__(
        self, name: str, description: str, parameters: dict[str, Any], checker: ArgumentChecker, server: ServerTools
    ) -> None:
        self.source = self._server = server
        self.guidance, self._checker = server.guidance, checker
        # A server's hints, such as readOnlyHint, cannot be verified, so every call needs approval.
        options = ToolOptions(needs_approval=True, timeout=server.connection.config.timeout)
        super().__init__(name, description, parameters, options)

    def rule_views(self, arguments: dict[str, Any]) -> list[dict[str, Any]]:
        """A null that is not sent gets its default, and that is what a rule must see."""
        return [self._checker.converted(arguments)]


class McpTool(_ServerTool):
    def __init__(self, name: str, listed: types.Tool, server: ServerTools) -> None:
        self.listed = listed
        checker = ArgumentChecker(_EMPTY_SCHEMA | listed.input_schema)
        schema = _EMPTY_SCHEMA | checker.schema
        parameters = schema if server.keeps_old_definitions else as_one_object(schema)
        super().__init__(name, (listed.description or listed.title or "").strip(), parameters, checker, server)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return self._checker.checked(arguments, self.tool_parameters["properties"])

    async def execute(self, arguments: dict[str, Any]) -> Any:
        result = await self._server.connection.call(self.listed.name, arguments)
        text = result_text(result)
        if result.is_error:
            raise ToolError(text or "The server reported an error, with no message.")
        return text or "(no output)"


class RecordedTool(_ServerTool):
    """A tool as a stored run had it, where its server now defines it differently, lacks it, or has not answered."""

    def __init__(self, name: str, description: str, parameters: dict[str, Any], server: ServerTools) -> None:
        super().__init__(name, description, parameters, ArgumentChecker(parameters), server)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return self._checker.checked(arguments, self.tool_parameters.get("properties", ()))

    async def execute(self, arguments: dict[str, Any]) -> Any:
        await self._server.connection.wait_until_open()
        if self._server.tools is None:
            raise ToolError(f"The MCP server that had {self.tool_name} is not connected.")
        if (live := self._server.tools.get(self.tool_name)) is None:
            raise ToolError(f"The MCP server does not offer {self.tool_name} now. The call was not sent.")
        return await live.execute(arguments)


def _spelt_safely(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)
