"""What an agent with file or shell tools is told about where it works."""

from __future__ import annotations

import datetime
import os
import platform
import subprocess
from collections.abc import Callable
from pathlib import Path

from amph_tui.formats.user_files import UserFileError, read_text
from amph_tui.formats.values import storable

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
MOST_CHARACTERS = 40_000
"""Of one file of instructions."""
_MOST_CHANGES = 30
_GIT_SECONDS = 5


def survey(workspace: Path, warn: Callable[[str], None]) -> dict[str, str]:
    """Texts for the prompt, by the name of their section."""
    folder = Path(os.path.realpath(workspace))
    root = next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)
    now = datetime.datetime.now().astimezone()
    facts = [
        f"Workspace: {folder}. Write paths relative to it.",
        f"System: {platform.system()} {platform.machine()}",
        f"The run began on {now:%A, %Y-%m-%d}.",
    ]
    sections = {
        "environment": "\n".join(facts),
        "git": _git_state(folder, root) if root else "The workspace is not in a git repository.",
    }
    for each in (each for each in (*reversed(folder.parents), folder) if each.is_relative_to(root or folder)):
        for file in filter(os.path.lexists, (each / name for name in INSTRUCTION_FILES)):
            try:
                if text := _instructions(file, root or folder, warn):
                    name = file.relative_to(root or folder).as_posix()
                    sections[name] = f"The project's instructions, from {name}:\n{text}"
                    break
            except UserFileError as error:
                warn(f"Skipped the instructions in {error}")
    return {storable(name): storable(text) for name, text in sections.items()}


def _instructions(file: Path, root: Path, warn: Callable[[str], None]) -> str:
    if not Path(os.path.realpath(file)).is_relative_to(root):  # a cloned link could send any file to the model
        raise UserFileError(file, f"it is a link that leads out of {root}")
    if len(text := read_text(file).strip()) <= MOST_CHARACTERS:
        return text
    warn(f"The model is given only the first {MOST_CHARACTERS:,} characters of {file}.")
    return f"{text[:MOST_CHARACTERS]}\n[The file goes on.]"


def _git_state(folder: Path, root: Path) -> str:
    try:
        # Without this, `git status` would run the filters that the repository's own settings name.
        filters = _git(folder, "config", "--name-only", "--get-regexp", r"^filter\.").stdout.splitlines()
        off = [word for name in filters for word in ("-c", f"{name}=")]
        status = _git(folder, *off, "status", "--short", "--branch", "--ignore-submodules=all")
        commits = _git(folder, "log", "--oneline", "--no-show-signature", "-5").stdout.splitlines()
        status.check_returncode()
    except (OSError, subprocess.SubprocessError):
        return f"The workspace is in the git repository {root}, whose state could not be read."
    branch, *changes = status.stdout.splitlines()
    more = [f"and {len(changes) - _MOST_CHANGES:,} more"] if changes[_MOST_CHANGES:] else []
    lines = [f"The git repository {root}, when the run began:", f"Branch: {branch.removeprefix('## ')}"]
    lines += ["Uncommitted changes:", *changes[:_MOST_CHANGES], *more] if changes else ["No uncommitted changes."]
    return "\n".join([*lines, *(["Latest commits:", *(line[:120] for line in commits)] if commits else [])])


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    settings = ["-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-c", "color.ui=false"]
    return subprocess.run(
        ["git", "--no-optional-locks", *settings, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_GIT_SECONDS,
        check=False,
    )
