"""Which files a checkpoint leaves alone: what the user's git would ignore, caches, and our own files."""

import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from amph_tui.rewind.git import Git, join_names
from amph_tui.rewind.objects import EMPTY_TREE, ObjectStore

REBUILT_FOLDERS = frozenset({".venv", "node_modules", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"})


@dataclass(frozen=True)
class IgnoreRules:
    top: Path
    """The highest folder whose `.gitignore` counts."""
    flags: Sequence[str]
    """For `git ls-files`."""
    tracked: Sequence[str] = ()
    """The files that the user's repository tracks although a rule matches them."""


def ignore_rules(folder: Path, ours: Sequence[Path]) -> IgnoreRules:
    git = Git(folder, {"GIT_OPTIONAL_LOCKS": 0})
    files = [git("config", "--path", "core.excludesFile").text(may_fail=True)]
    found = git("rev-parse", "--show-toplevel", "--git-path", "info/exclude").text(may_fail=True).split("\n")
    # A repository that ignores this whole folder, as one for dotfiles does, has nothing to say about it.
    in_repository = len(found) == 2 and (Path(found[0]) == folder or not git("check-ignore", ".").text(may_fail=True))
    top = Path(found[0]) if in_repository and folder.is_relative_to(found[0]) else folder
    files += found[1:] if in_repository else []
    patterns = [f"{name}/" for name in sorted(REBUILT_FOLDERS)]
    patterns += [_only(path.relative_to(top)) for path in ours if path.is_relative_to(folder)]
    for file in (folder / name for name in files if name):
        if file.is_file():  # read now, since a command may delete it
            patterns[:0] = [line for line in os.fsdecode(file.read_bytes()).splitlines() if line[:1] not in "#!"]
    flags = ["--exclude-standard", *(f"--exclude={pattern}" for pattern in patterns)]
    tracked = git("ls-files", "-z", "--cached", "--ignored", *flags).names(may_fail=True) if in_repository else []
    return IgnoreRules(top, flags, tracked)


def ignored_in(store: ObjectStore, tree: str, paths: list[str]) -> set[str]:
    """Those of the paths that the `.gitignore` files in this tree ignore."""
    files = [entry for entry in store.compare(EMPTY_TREE, tree) if Path(entry.path).name == ".gitignore"]
    with tempfile.TemporaryDirectory() as scratch:
        for entry, text in zip(files, store.blobs([entry.blob for entry in files]), strict=True):
            Path(scratch, entry.path).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, entry.path).write_bytes(text)
        git = store.git(Path(scratch), GIT_WORK_TREE=scratch, GIT_LITERAL_PATHSPECS=0)
        asked = join_names([f"./{path}" for path in paths])
        return {
            name[2:] for name in git("check-ignore", "--no-index", "-z", "--stdin", data=asked).names(may_fail=True)
        }


def _only(path: Path) -> str:
    return "/" + re.sub(r"[*?\[\\ ]", r"\\\g<0>", path.as_posix())
