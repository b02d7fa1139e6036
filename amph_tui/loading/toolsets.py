"""The tools and skills that a launch adds to those in the agent's own code."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from amph_tui.config.options import LaunchError
from amph_tui.context.data import Skill
from amph_tui.context.skill_files import find_skills
from amph_tui.tools.spec import ToolSpec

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
    bases = (*projects, Path(os.path.expanduser("~")))
    folders = dict.fromkeys(base / tool / "skills" for base in bases for tool in (".agents", ".claude"))
    return [folder for folder in folders if os.path.isdir(folder)]


def load_skills(folders: Iterable[Path], warnings: list[str]) -> list[Skill]:
    """If two skills have the same name, the one in the earlier folder is used."""
    skills: dict[str, Skill] = {}
    for folder in folders:
        found, problems = find_skills(folder)
        warnings += [f"Skipped a skill: {problem}" for problem in problems]
        for skill in found:
            warnings += name_clash(skills.setdefault(skill.name, skill), skill)
    return list(skills.values())


def name_clash(used: Skill, other: Skill) -> list[str]:
    """The warning about two skills of one name. A copy or a link, as people keep for several programs, gets none."""
    if (used.description, used.content) == (other.description, other.content):
        return []
    first, second = (skill.metadata.get("path", "the agent's code") for skill in (used, other))
    return [f"Two skills are called {used.name!r}. The one in {first} is used, and not the one in {second}."]


def load_servers(files: Iterable[Path], warnings: list[str], *, named: bool = False) -> list[ServerConfig]:
    """If the files were `named` on the command line, one that has errors and no valid server raises `LaunchError`."""
    servers: list[ServerConfig] = []
    for file in files:
        from amph_tui.toolkits import read_mcp_file

        found, problems = read_mcp_file(file)
        if named and problems and not found:
            raise LaunchError("\n".join(map(str, problems)))
        servers += found
        warnings += [f"Skipped an MCP server: {problem}" for problem in problems]
    return servers
