"""Putting files back. Only what a checkpoint of the present holds is ever overwritten or removed."""

from __future__ import annotations

import contextlib
import itertools
import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from amph_tui.formats.text_files import write_atomically
from amph_tui.formats.values import storable
from amph_tui.protocol.records import Area, FileChange
from amph_tui.rewind.checkpoints import Checkpoint, Checkpoints, change_of
from amph_tui.rewind.objects import ABSENT, EXECUTABLE, LINK, Entry


@dataclass
class Plan:
    now: str
    target: str
    entries: dict[Area, list[Entry]] = field(default_factory=dict)
    left: dict[str, str] = field(default_factory=dict)
    """The files that stay as they are although they may differ, each with the reason."""
    ignored_now: dict[Area, list[str]] = field(default_factory=dict)
    """Those of them that could be put back, if the present's checkpoint held them."""

    @property
    def changes(self) -> list[FileChange]:
        return [change_of(area, entry) for area, entries in self.entries.items() for entry in entries]

    def leave(self, area: Area, path: str, why: str) -> None:
        self.left[FileChange(path=storable(path), area=area).label] = why

    def leave_out(self, changes: Iterable[FileChange], why: str) -> None:
        keys = {change.key for change in changes}
        for area, entries in self.entries.items():
            for entry in [entry for entry in entries if change_of(area, entry).key in keys]:
                self.leave(area, entry.path, why)
                entries.remove(entry)


def make_plan(checkpoints: Checkpoints, now: str, target: str) -> Plan:
    present, then, plan = checkpoints.load(now), checkpoints.load(target), Plan(now, target)
    compared = checkpoints.compare(present, then)
    if "workspace" not in compared:
        plan.left[then.workspace] = "it has too many files"
    for area, entries in compared.items():
        for path, why in (then.areas[area].uncovered | present.areas[area].uncovered).items():
            plan.leave(area, path, why)
        # What was ignored then is not in that checkpoint, and must not be taken for a file that came later.
        ignored = checkpoints.ignored(then, area, [entry.path for entry in entries if entry.mode == ABSENT])
        root = _root(checkpoints, then, area)
        plan.entries[area] = []
        for entry in entries:
            if entry.old_mode == ABSENT and os.path.lexists(file := root / entry.path) and not _may_go(file):
                plan.leave(area, entry.path, "it is ignored now")
                plan.ignored_now.setdefault(area, []).append(entry.path)
            elif entry.path not in ignored:
                plan.entries[area].append(entry)
    return plan


def carry_out(checkpoints: Checkpoints, plan: Plan, copies: Mapping[Area, Path] | None = None) -> None:
    """Each file is replaced atomically. One that cannot be is added to `plan.left`, and the others go on.

    With `copies`, the files are written in those folders, and the originals stay as they are.
    """
    then = checkpoints.load(plan.target)
    for area, entries in plan.entries.items():
        root = _root(checkpoints, then, area) if copies is None else copies[area]
        writes = [entry for entry in entries if entry.mode != ABSENT]
        removals = [(entry, b"") for entry in entries if entry.mode == ABSENT]
        contents = zip(writes, checkpoints.store(then.workspace).blobs([entry.blob for entry in writes]), strict=True)
        for entry, data in itertools.chain(removals, contents):
            try:
                _put_back(root, entry, data, then.areas[area].private.get(entry.path))
            except OSError as error:
                plan.leave(area, entry.path, error.strerror or str(error))
                entries.remove(entry)


def _root(checkpoints: Checkpoints, checkpoint: Checkpoint, area: Area) -> Path:
    return Path(checkpoint.workspace if area == "workspace" else os.path.realpath(checkpoints.run_folder))


def _may_go(file: Path) -> bool:
    """Whether this is a folder, or behind a link, that the restore may first remove."""
    return (file.is_dir() and not file.is_symlink()) or Path(os.path.realpath(file.parent)) != file.parent


def _put_back(root: Path, entry: Entry, data: bytes, private: int | None) -> None:
    file = root / entry.path
    if Path(os.path.realpath(file.parent)) != file.parent:
        raise OSError("its folder is now a link")
    if entry.mode == ABSENT:
        file.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            for folder in file.relative_to(root).parents[:-1]:
                (root / folder).rmdir()
        return
    if entry.old_mode == ABSENT and os.path.lexists(file):
        for folder in [*([] if file.is_symlink() else sorted(file.rglob("*"), reverse=True)), file]:
            folder.rmdir()  # anything but empty folders is something that no checkpoint holds
    elif LINK in (entry.old_mode, entry.mode):
        file.unlink(missing_ok=True)
    if entry.mode == LINK:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.symlink_to(os.fsdecode(data))
        return
    write_atomically(file, data, private)
    mode = stat.S_IMODE(file.stat().st_mode)
    if bool(mode & stat.S_IXUSR) != (entry.mode == EXECUTABLE):
        file.chmod(mode | (mode & 0o444) >> 2 if entry.mode == EXECUTABLE else mode & ~0o111)
