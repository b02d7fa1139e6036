"""Giving a resumed, forked or checked run the skills and MCP tools that it had when it was recorded."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from amph_tui.config.options import LaunchError
from amph_tui.context.data import Skill
from amph_tui.context.skill_files import read_skill
from amph_tui.formats.user_files import UserFileError
from amph_tui.protocol.events import Event, ExposureChanged, RunForked, ToolsJoined
from amph_tui.protocol.records import Item


def restore_skills(files: dict[str, Path | None], past: Sequence[Event]) -> list[Skill]:
    """Load the skills that a run began with from their current files, or from the journal if a file is gone."""
    recorded = _first_recorded_skills(past) if files else {}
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


def recorded_mcp_tools(first_names: Sequence[str], past: Sequence[Event]) -> dict[str, Item]:
    """The definitions of the MCP tools that a run began with, or that joined it with no definition in their event.

    If a tool was recorded with several, the later one is from a fork or from accepted changes, and holds for all steps.
    """
    items: dict[str, Item] = {}
    unsettled = {*first_names, *joined_tool_names(past)}
    for event in past if unsettled else ():
        if isinstance(event, ExposureChanged) and event.field == "tools":
            items |= {item.name: item for item in event.items if item.name in unsettled}
        elif isinstance(event, ToolsJoined):
            defined = {item.name: item for item in event.definitions}
            items = defined | items
            unsettled -= {*defined, *event.removed}
    return items


def joined_tool_names(past: Sequence[Event]) -> list[str]:
    return [name for event in past if isinstance(event, ToolsJoined) for name in event.tools]


def keep_redacted(past: Sequence[Event]) -> None:
    """Keep a replay from putting secrets back. Whoever edited an export could have moved them to another call."""
    for event in past:
        earlier = event.finished_calls if isinstance(event, RunForked) else []
        for each in (event, *(inner for call in earlier for inner in (call.finished, *call.changes) if inner)):
            each.redacted = None


def _first_recorded_skills(past: Sequence[Event]) -> dict[str, Item]:
    items: dict[str, Item] = {}
    for event in past:
        if isinstance(event, ExposureChanged) and event.field == "skills":
            items = {item.name: item for item in event.items} | items
    return items
