"""Which of a run's files its checkpoints cover."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from amph_tui.config.folders import checkpoint_stores, data_folder, run_home
from amph_tui.rewind.checkpoints import Checkpoints, CheckpointTaker
from amph_tui.rewind.folder_index import MIB, Limits
from amph_tui.toolkits.toolkit_tool import ToolkitTool
from amph_tui.tools.spec import ToolSpec

JUST_IN_CASE = Limits(files=2000, bytes=50 * MIB)
"""For an agent that is not known to work on files, and so may have been started in any folder."""


def checkpoints_of(run: str) -> Checkpoints:
    return Checkpoints(run_home(run), checkpoint_stores())


def taker_for(run: str, workspace: Path, limits: Limits) -> CheckpointTaker:
    data, workspace = Path(os.path.realpath(data_folder())), Path(os.path.realpath(workspace))
    ours = [data / name for name in ("checkpoints", "journal", "models", "runs", "workers")]
    return CheckpointTaker(checkpoints_of(run), workspace, limits, ours if data == workspace else [data])


def folders_of(tools: Iterable[ToolSpec]) -> list[Path]:
    return list(dict.fromkeys(spec.folder for spec in tools if isinstance(spec, ToolkitTool) and spec.folder))


def covered_folder(workspace: Path, tool_folders: list[Path], warnings: list[str]) -> Path:
    """The workspace, unless the agent's code has made its file tools for another folder."""
    workspace = Path(os.path.realpath(workspace))
    outside = [folder for folder in tool_folders if not folder.is_relative_to(workspace)]
    covered = outside[0] if outside and outside == tool_folders else workspace
    warnings += [
        f"No checkpoint covers {each}, only {covered}." for each in outside if not each.is_relative_to(covered)
    ]
    return covered
