"""Turning a folder into a git tree, again and again, reading only the files that have changed."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from amph_tui.rewind.git import CheckpointError, Git, join_names, split_names
from amph_tui.rewind.ignoring import IgnoreRules, OuterRules, ignore_rules
from amph_tui.rewind.objects import EMPTY_TREE, ObjectStore
from amph_tui.rewind.quick_look import signature

MIB = 2**20
MAX_FILE_BYTES = 20 * MIB
_BYTES_A_NAME = 300
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


@dataclass(frozen=True)
class Limits:
    files: int = 100_000
    bytes: int = 1024 * MIB
    """For all the versions of files that one process stores."""


@dataclass(frozen=True)
class FolderState:
    tree: str = EMPTY_TREE
    uncovered: dict[str, str] = field(default_factory=dict)
    """The files that are neither ignored nor in the tree, each with the reason."""
    private: dict[str, int] = field(default_factory=dict)
    """The permissions of the files that others may not read. A tree keeps only whether a file is executable."""
    rules: OuterRules = field(default_factory=OuterRules)


class TooManyFilesError(CheckpointError):
    pass


class FolderIndex:
    def __init__(self, folder: Path, store: ObjectStore, index: Path, limits: Limits, ours: Sequence[Path]) -> None:
        """`ours` are the paths in the folder that this program itself writes to."""
        self._folder, self._store, self._index, self._limits, self._ours = folder, store, index, limits, ours
        self._left_out = set(map(str, ours))
        self._state = FolderState()
        self._signature: object = None
        self._stored = 0
        self._is_new = True
        self.also: Sequence[str] = ()
        """Files to cover even if they are ignored. They count from the first update."""

    def is_unchanged(self) -> bool:
        if not os.path.isdir(self._folder):
            return self._state.tree == EMPTY_TREE
        return self._signature is not None and self._signature == signature(self._folder, self._left_out)

    def update(self) -> FolderState:
        if self.is_unchanged():
            return self._state
        self._signature, looked = None, signature(self._folder, self._left_out)
        try:
            self._state = self._read() if self._folder.is_dir() else self._start_again()
        except TooManyFilesError:
            raise
        except CheckpointError:  # a file may have changed while git read it
            self._start_again()
            self._state = self._read()
        self._signature = looked
        return self._state

    @cached_property
    def _rules(self) -> IgnoreRules:
        return ignore_rules(self._folder, self._ours)

    @cached_property
    def _git(self) -> Git:
        return self._store.git(self._folder, GIT_WORK_TREE=self._rules.top, GIT_INDEX_FILE=self._index)

    def _start_again(self) -> FolderState:
        self._index.unlink(missing_ok=True)
        self._state, self._stored, self._is_new = FolderState(), 0, True
        return self._state

    def _read(self) -> FolderState:
        changed, gone = self._differences()
        private, uncovered, sizes = dict(self._state.private), {}, {}
        for name in gone:
            private.pop(name, None)
        for name in changed:
            private.pop(name, None)
            try:
                status = os.lstat(path := self._folder / name)
            except OSError:
                status = None
            if status is None or not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
                gone.append(name)
            elif status.st_size > MAX_FILE_BYTES:
                uncovered[name] = f"over {MAX_FILE_BYTES // MIB} MiB"
            elif stat.S_ISREG(status.st_mode) and not os.access(path, os.R_OK):
                uncovered[name] = "not readable"
            else:
                sizes[name] = status.st_size
                if not status.st_mode & stat.S_IROTH:
                    private[name] = stat.S_IMODE(status.st_mode)
        for name in sorted(sizes, key=sizes.__getitem__):
            if self._stored + sizes[name] > self._limits.bytes:
                uncovered[name] = f"past the total of {self._limits.bytes // MIB:,} MiB"
            else:
                self._stored += sizes[name]
        gone += uncovered.keys() - self._state.uncovered.keys()
        added = [name for name in sizes if name not in uncovered]
        if gone:
            self._git("update-index", "--force-remove", "-z", "--stdin", data=join_names(gone)).output()
        if added:
            self._git(
                "update-index", "--add", "--remove", "--replace", "-z", "--stdin", data=join_names(added)
            ).output()
        tree = self._write_tree() if gone or added else self._state.tree
        return FolderState(tree, uncovered, private, self._rules.outer())

    def _differences(self) -> tuple[list[str], list[str]]:
        """The files that are new or may have changed, and those that are gone."""
        listing = self._git("ls-files", "-z", "--others", *self._rules.flags)
        fields = self._git("diff-files", "-z", "--name-status", "--relative").names()
        known = list(zip(fields[::2], fields[1::2], strict=True))
        new = split_names(listed := listing.output(most_bytes=(most := self._limits.files * _BYTES_A_NAME)))
        if len(listed) > most or len(new) > self._limits.files:
            raise TooManyFilesError(f"it has over {self._limits.files:,} files that are not ignored")
        if repositories := [name for name in new if name.endswith("/")]:
            return self._enter(repositories)
        if self._is_new:
            self._is_new, new = False, [*new, *self._rules.tracked, *self.also]
        return new + [name for kind, name in known if kind != "D"], [name for kind, name in known if kind == "D"]

    def _enter(self, repositories: list[str]) -> tuple[list[str], list[str]]:
        """Git lists the files of a repository inside this one only if the index already has an entry in there."""
        entries = [f"100644 {_EMPTY_BLOB}\t{self._rules.prefix}{name}{os.urandom(8).hex()}" for name in repositories]
        self._git("update-index", "-z", "--index-info", data=join_names(entries)).output()
        changed, gone = self._differences()
        for name in repositories:  # what one of them tracks is covered, whatever the rules above it say
            tracked = Git(self._folder / name, {"GIT_OPTIONAL_LOCKS": 0})("ls-files", "-z").names(may_fail=True)
            changed += [name + path for path in tracked]
        return changed, gone

    def _write_tree(self) -> str:
        try:
            return self._git("write-tree", f"--prefix={self._rules.prefix}").text()
        except CheckpointError:
            if self._git("ls-files").output(most_bytes=1):
                raise
            return EMPTY_TREE
