"""Which files a checkpoint leaves alone: what the user's git would ignore, caches, and our own files."""

import contextlib
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from amph_tui.rewind.git import Git, join_names
from amph_tui.rewind.objects import EMPTY_TREE, ObjectStore

REBUILT_FOLDERS = frozenset({".venv", "node_modules", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"})


@dataclass(frozen=True)
class OuterRules:
    """The rules that a checkpoint was taken under, apart from the `.gitignore` files that it holds itself."""

    prefix: str = ""
    """The folder's path below the top of its repository."""
    patterns: list[str] = field(default_factory=list)
    above: dict[str, str] = field(default_factory=dict)
    """The `.gitignore` files between that top and the folder."""


@dataclass(frozen=True)
class IgnoreRules:
    top: Path
    """The highest folder whose `.gitignore` counts."""
    prefix: str
    patterns: list[str]
    tracked: Sequence[str] = ()
    """The files that the user's repository tracks although a rule matches them."""

    @property
    def flags(self) -> list[str]:
        """For `git ls-files`."""
        return ["--exclude-standard", *(f"--exclude={pattern}" for pattern in self.patterns)]

    def outer(self) -> OuterRules:
        above = {}
        for name in (str(folder / ".gitignore") for folder in Path(self.prefix).parents):
            with contextlib.suppress(OSError):
                above[name] = os.fsdecode((self.top / name).read_bytes())
        return OuterRules(self.prefix, self.patterns, above)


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
    rules = IgnoreRules(top, "".join(f"{part}/" for part in folder.relative_to(top).parts), patterns)
    if not in_repository:
        return rules
    return replace(rules, tracked=git("ls-files", "-z", "--cached", "--ignored", *rules.flags).names(may_fail=True))


def ignored_in(store: ObjectStore, tree: str, outer: OuterRules, paths: list[str]) -> set[str]:
    """Those of the paths that were ignored when this tree was taken."""
    if not paths:
        return set()
    own = [entry for entry in store.compare(EMPTY_TREE, tree) if Path(entry.path).name == ".gitignore"]
    texts = zip((outer.prefix + entry.path for entry in own), store.blobs([entry.blob for entry in own]), strict=True)
    with tempfile.TemporaryDirectory() as scratch:
        (top := Path(scratch, "top")).mkdir()
        (patterns := Path(scratch, "patterns")).write_bytes(os.fsencode("\n".join(outer.patterns)))
        for name, text in (*texts, *((name, os.fsencode(text)) for name, text in outer.above.items())):
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_bytes(text)
        git, start = store.git(top, GIT_WORK_TREE=top, GIT_LITERAL_PATHSPECS=0), f"./{outer.prefix}"
        asking = ("-c", f"core.excludesFile={patterns}", "check-ignore", "--no-index", "-z", "--stdin")
        found = git(*asking, data=join_names([start + path for path in paths])).names(may_fail=True)
    return {name.removeprefix(start) for name in found}


def _only(path: Path) -> str:
    return "/" + re.sub(r"[*?\[\\ ]", r"\\\g<0>", path.as_posix())
