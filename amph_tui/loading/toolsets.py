"""The tools and skills that a launch adds to those in the agent's own code."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amph_tui.config.options import LaunchError
from amph_tui.context.data import Skill
from amph_tui.context.skill_files import find_skills, read_skill
from amph_tui.formats.user_files import UserFileError
from amph_tui.protocol.events import Event, ExposureChanged, ToolsJoined
from amph_tui.protocol.records import Item
from amph_tui.tools.spec import ToolError, ToolOptions, ToolSpec

if TYPE_CHECKING:
    from amph_tui.toolkits import ServerConfig

TOOLKITS = ("files", "shell")


def toolkit_tools(names: Iterable[str], workspace: Path, hide_env: Sequence[str] = ()) -> list[ToolSpec]:
    from amph_tui import toolkits

    tools: list[ToolSpec] = []
    for name in names:
        if name == "files":
            tools += toolkits.file_tools(workspace)
        else:
            tools.append(toolkits.shell_tool(workspace, hide_env=hide_env))
    return tools


def default_skill_folders(*projects: Path) -> list[Path]:
    folders = dict.fromkeys(base / ".agents" / "skills" for base in (*projects, Path(os.path.expanduser("~"))))
    return [folder for folder in folders if os.path.isdir(folder)]


def load_skills(folders: Iterable[Path], warnings: list[str]) -> list[Skill]:
    """Of two skills with one name, the one in the earlier folder counts."""
    skills: dict[str, Skill] = {}
    for folder in folders:
        found, problems = find_skills(folder)
        warnings += [f"Skipped a skill: {problem}" for problem in problems]
        for skill in found:
            skills.setdefault(skill.name, skill)
    return list(skills.values())


def restore_skills(files: dict[str, Path | None], past: Sequence[Event]) -> list[Skill]:
    """The skills that a run began with: from their files as they are today, or as recorded where a file is gone."""
    recorded = _first_recorded_items(past, "skills") if files else {}
    skills = []
    for name, file in files.items():
        if file and os.path.lexists(file):
            try:
                skills.append(read_skill(file))
            except UserFileError as error:
                raise LaunchError(f"A skill of this run no longer loads: {error}") from None
        elif item := recorded.get(name):
            skills.append(Skill(name=name, description=item.description, content=item.content))
    return skills


def load_servers(files: Iterable[Path], warnings: list[str], *, named: bool = False) -> list[ServerConfig]:
    """A file that the user has just `named` and that gives nothing but faults is refused."""
    servers: list[ServerConfig] = []
    for file in files:
        from amph_tui.toolkits import read_mcp_file

        found, problems = read_mcp_file(file)
        if named and problems and not found:
            raise LaunchError("\n".join(map(str, problems)))
        servers += found
        warnings += [f"Skipped an MCP server: {problem}" for problem in problems]
    return servers


class AbsentTool(ToolSpec):
    """An MCP tool as a run recorded it, for a replay in which its server is not there."""

    def __init__(self, item: Item) -> None:
        try:
            parameters = dict(json.loads(item.content))
        except (ValueError, TypeError):
            parameters = {"type": "object", "properties": {}}
        super().__init__(item.name, item.description, parameters, ToolOptions(needs_approval=True))

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return arguments

    async def execute(self, arguments: dict[str, Any]) -> Any:
        raise ToolError(f"The MCP server that had {self.tool_name} is not connected.")


def restore_mcp_tools(
    names: Sequence[str], connected: Sequence[ToolSpec], past: Sequence[Event]
) -> tuple[list[ToolSpec], dict[str, ToolSpec]]:
    """The MCP tools that a run began with, and those that joined it or are new. So no server strands it."""
    tools = {tool.tool_name: tool for tool in connected}
    if absent := [name for name in (*names, *joined_tool_names(past)) if name not in tools]:
        recorded = _first_recorded_items(past, "tools")
        tools |= {name: AbsentTool(recorded.get(name) or Item(name=name)) for name in absent}
    return [tools.pop(name) for name in dict.fromkeys(names)], tools


def joined_tool_names(past: Sequence[Event]) -> list[str]:
    return [name for event in past if isinstance(event, ToolsJoined) for name in event.tools]


def _first_recorded_items(past: Sequence[Event], field: str) -> dict[str, Item]:
    items: dict[str, Item] = {}
    for event in past:
        if isinstance(event, ExposureChanged) and event.field == field:
            items = {item.name: item for item in event.items} | items
    return items
