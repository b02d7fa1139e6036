"""What a run records of how it was launched, so that another process can launch it again."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from amph_tui.config.model_options import OptionTable
from amph_tui.config.options import LaunchError
from amph_tui.formats.values import explain
from amph_tui.loading.sources import AgentSource, find_agent, refuse_unless_agent
from amph_tui.models.reply_styles import ReplyStyle
from amph_tui.protocol.events import Event, RunResumed, RunStarted
from amph_tui.protocol.programs import Program
from amph_tui.protocol.stored_names import FORMAT
from amph_tui.protocol.trials import Trial


class Origin(BaseModel):
    """This is stored, so it never holds a key. Paths inside the project are relative, to work in another checkout."""

    model_config = ConfigDict(defer_build=True)

    project: str = ""
    agent: str | None = None
    script: bool = False
    code: str | None = None
    """A hash of the agent's files, by which a replay tells changed code from changed data."""
    sources: dict[str, str] = {}
    """A hash of each of those files, by which the console tells which one has been edited."""
    folder: str = ""
    workspace: str = "."
    goal: str | None = None
    """The goal that the operator gave in place of the agent file's, if any."""
    images: list[str] = []
    """The markers of the images that are shown with the goal."""
    fields: dict[str, Any] = {}
    model: str | None = None
    """The model, unless it came from the agent's own code."""
    base_url: str | None = None
    local_repo: str | None = None
    """The model that `local` stands for in this run. Release 0.1.0 did not record it."""
    model_by_flag: bool = False
    model_options: list[OptionTable] = []
    """The options that flags gave, in one table for each model that the run has been launched with."""
    settings_options: list[OptionTable] = []
    """The same for the options that the settings gave."""
    reply_style: ReplyStyle | None = None
    skills: dict[str, str | None] = {}
    """The skills that were found outside the agent's code, each with its file."""
    mcp: list[str] = []
    mcp_tools: list[str] = []
    conversation: bool = False
    no_checkpoints: bool = False
    program: Program | None = None
    """Set in place of `agent` for a wrapped program."""
    trial: Trial | None = None
    """Set for a run of an eval, which is scored, and which works on its own copy of `workspace`."""

    @classmethod
    def of(cls, recorded: dict[str, Any]) -> Origin:
        try:
            return cls.model_validate(recorded)
        except ValidationError as error:
            raise LaunchError(f"The run's record of how it was launched is damaged: {explain(error)}") from None

    @property
    def workspace_path(self) -> Path:
        return Path(os.path.abspath(Path(self.project, self.workspace)))

    def name_agent(self, source: AgentSource | None) -> None:
        self.agent, self.script = None, False
        if source:
            self.agent = source.sample or self.relative(source.path) + (f":{source.name}" if source.name else "")
            self.script = source.as_script

    def relative(self, path: Path) -> str:
        path = Path(os.path.abspath(path))
        return path.relative_to(self.project).as_posix() if path.is_relative_to(self.project) else str(path)

    def find(self, projects: Sequence[Path]) -> tuple[AgentSource, Path]:
        """Return the agent's file, and the first of `projects` that has it."""
        if not self.agent:
            raise LaunchError("This run does not say which file its agent is in. Name it with --agent FILE.")
        for project in projects:
            try:
                source = find_agent(self.agent, project)
            except LaunchError:
                continue
            return AgentSource(source.path, source.name, source.sample, self.script), project
        raise LaunchError(
            f"This run's agent, {self.agent}, is not in {projects[0]}. Say where it is now with --agent FILE."
        )

    def locate(self, here: Path, imported: bool) -> AgentSource:
        """Return the agent's file. If the project has moved to `here`, update `project` to match."""
        source, project = self.find([Path(self.project), here])
        if imported:
            refuse_unless_agent(source, project, "This imported run")
        self.project = str(project)
        return source


def format_of(events: Sequence[Event]) -> int:
    """The format in which a run began."""
    return events[0].version if events and isinstance(events[0], RunStarted) else FORMAT


def recorded_origin(events: Sequence[Event], here: Path, imported: bool) -> Origin:
    """Return a run's latest origin.

    An imported one is untrusted, so it loses its command, folders, servers and base URL, and its riskier model options.
    """
    starts = (event for event in reversed(events) if isinstance(event, RunStarted | RunResumed) and event.origin)
    origin = Origin.of(next((event.origin for event in starts), {}))
    if imported or not os.path.isdir(origin.project):
        origin.project = str(here)
    if imported:
        origin.workspace, origin.mcp, origin.base_url, origin.trial = ".", [], None, None
        origin.skills = dict.fromkeys(origin.skills)
        if origin.program:
            origin.program, origin.model = Program(command=[], tiers=origin.program.tiers), None
        origin.model_options = [table.harmless() for table in origin.model_options]
        origin.settings_options = [table.harmless() for table in origin.settings_options]
    return origin
