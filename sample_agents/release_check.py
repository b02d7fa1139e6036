"""Checks and packs a Python project with no model; given one, it repairs a step that fails.

The goal is "Check the release of PROJECT": `tallis-tides`, which passes, `quenby-meter`, whose changelog is not where
the workflow looks, or the path of a folder of yours.
"""

import ast
import hashlib
import os
import re
import tomllib
import zipfile
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Any

from amph_tui import (
    ActionCall,
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveWorker,
    Launch,
    ToolError,
    run_folder,
    think_unit,
    tool,
)

BUNDLED = {path.name: path for path in (Path(__file__).parent / "data" / "releases").iterdir()}


def folder_of(project: str) -> Path:
    folder = BUNDLED.get(project) or Path(project).expanduser()
    if not (folder / "pyproject.toml").is_file():
        raise ToolError(f"{project} has no pyproject.toml. Check the release of a folder, or of {', '.join(BUNDLED)}.")
    return folder


@tool(read_only=True)
def list_files(project: str) -> list[str]:
    """The project's files, without hidden ones, links, caches and environments."""
    root, found = folder_of(project), list[Path]()
    for parent, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__", "venv", "node_modules"))]
        found += [Path(parent, name) for name in files if not name.startswith(".")]
    return sorted(path.relative_to(root).as_posix() for path in found if not path.is_symlink())


@tool(read_only=True)
def read_version(project: str) -> str:
    """The version in the project's pyproject.toml."""
    settings = tomllib.loads((folder_of(project) / "pyproject.toml").read_text(encoding="utf-8"))
    if "version" not in settings.get("project", {}):
        raise ToolError("pyproject.toml gives no project.version.")
    return str(settings["project"]["version"])


@tool(read_only=True)
def read_changes(project: str, path: str, version: str) -> list[str]:
    """The changes that a changelog lists for a version."""
    if path not in list_files(project):
        raise ToolError(f"{project} has no file {path}. If its changelog is elsewhere, list_files will show it.")
    text = (folder_of(project) / path).read_text(encoding="utf-8")
    section = re.search(rf"^## \[?v?{re.escape(version)}(?![\w.]).*?(?=^## |\Z)", text, re.MULTILINE | re.DOTALL)
    if not section:
        raise ToolError(f"{path} has no section for {version}.")
    return re.findall(r"^[-*] (.+)", section[0], re.MULTILINE)


@tool(read_only=True)
def check_syntax(project: str) -> int:
    """Parse every Python file, without running it, and count them."""
    sources = [name for name in list_files(project) if name.endswith(".py")]
    for name in sources:
        ast.parse((folder_of(project) / name).read_bytes(), name)
    return len(sources)


@tool(idempotent=True)
def pack(project: str) -> dict[str, str]:
    """Zip the project into the run's own folder, and give the archive's path and SHA-256."""
    path, names = run_folder() / "release.zip", list_files(project)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in names:
            archive.write(folder_of(project) / name, name)
    return {"path": str(path), "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


class ReleaseCheck(AmphibiousAutoma[CognitiveContext]):
    explain = think_unit(CognitiveWorker.inline("The release check failed. Find out why, and say."), max_attempts=5)

    async def on_workflow(self, ctx: CognitiveContext) -> AsyncGenerator[Any, Any]:
        project = ctx.goal.rpartition("release of ")[2].strip()
        [version] = yield ActionCall("read_version", description="Read the version", project=project)
        [changes] = yield ActionCall(
            "read_changes", description="Find its changes", project=project, path="CHANGELOG.md", version=version.result
        )
        [sources] = yield ActionCall("check_syntax", description="Parse the sources", project=project)
        # A step that the model could not repair comes back as it failed.
        if errors := [step.error for step in (version, changes, sources) if not step.success]:
            raise RuntimeError(f"Not ready to release: {errors[0]}")
        [archive] = yield ActionCall("pack", description="Pack the release", project=project)
        listed = "".join(f"- {change}\n" for change in changes.result)
        self.set_final_answer(
            f"# {project} {version.result} is ready\n\n{listed}\nPython files parsed: {sources.result}. "
            f"The archive is `{archive.result['path']}`, with SHA-256 `{archive.result['sha256']}`."
        )

    async def on_agent(self, ctx: CognitiveContext) -> None:
        """Takes over when the workflow raises, or two steps in a row fail."""
        await self.explain


launch = Launch(
    ReleaseCheck,
    goal="Check the release of tallis-tides",
    tools=[list_files, read_version, read_changes, check_syntax, pack],
    max_consecutive_fallbacks=2,
)
