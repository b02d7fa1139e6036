"""The names in a workspace that match a glob and are not ignored."""

import os
from collections import deque
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from amph_tui.formats.user_files import UserFileError, read_text
from amph_tui.toolkits.files.workspace import Workspace
from amph_tui.tools.spec import ToolError

_MOST_GLOBS = 200
_SKIPPED_FOLDERS = {
    ".git",
    ".hg",
    ".svn",
    ".venv",
    "node_modules",
    "__pycache__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
}


def walk(workspace: Workspace, path: str, glob: str) -> Iterator[str]:
    """Names in the workspace, shallowest first. A folder's name ends in `/`, and linked folders are not entered."""
    top = workspace.resolve(path)
    if not os.path.exists(top):
        raise workspace.missing(top)
    if not top.is_dir():
        yield workspace.name_of(top)
        return
    above = [
        rule for folder in reversed(top.parents) if folder.is_relative_to(workspace.root) for rule in _ignores(folder)
    ]
    globs = _spellings(glob.removeprefix("./") or "*")
    queue = deque([(top, [] if _is_ignored(top.as_posix() + "/", above) else above)])
    while queue:
        folder, ignores = queue.popleft()
        ignores = ignores + _ignores(folder)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            if folder == top:
                raise ToolError(f"{path}: cannot be read: {error.strerror}.") from None
            continue
        for entry in entries:
            location, slash = Path(entry.path), "/" if os.path.isdir(entry) else ""
            if entry.name in _SKIPPED_FOLDERS or _is_ignored(location.as_posix() + slash, ignores):
                continue
            if slash and not entry.is_symlink() and Path(os.path.realpath(location)) == location:
                queue.append((location, ignores))
            names = (entry.name, location.relative_to(top).as_posix(), workspace.name_of(location))
            if any(fnmatchcase(name, each) for name in names for each in globs):
                yield names[-1] + slash


def _spellings(glob: str) -> set[str]:
    """The glob with its braces expanded, and as it is, since a name may hold braces."""
    import bracex

    try:
        globs = [glob, *bracex.expand(glob, limit=_MOST_GLOBS)]
    except bracex.ExpansionLimitException:
        raise ToolError(f"The braces in the glob make more than {_MOST_GLOBS} patterns.") from None
    return {each for given in globs for each in (given, given.replace("**/", ""))}


def _ignores(folder: Path) -> list[tuple[str, Any]]:
    from pathspec import GitIgnoreSpec

    try:
        lines = read_text(folder / ".gitignore").split("\n")
    except UserFileError:
        return []
    try:
        return [(folder.as_posix().rstrip("/") + "/", GitIgnoreSpec.from_lines(lines))]
    except ValueError:  # with an invalid pattern, it is safer to list too many files than too few
        return []


def _is_ignored(path: str, ignores: list[tuple[str, Any]]) -> bool:
    for base, spec in reversed(ignores):
        if (ignored := spec.check_file(path.removeprefix(base)).include) is not None:
            return bool(ignored)
    return False
