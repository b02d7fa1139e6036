"""A run's own copy of its workspace, which each run of an eval works on."""

from __future__ import annotations

import contextlib
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from amph_tui.config.folders import data_folder, workspace_copy
from amph_tui.config.options import LaunchError
from amph_tui.rewind.ignoring import REBUILT_FOLDERS
from amph_tui.toolkits.files.workspace import relocation

MOST_FILES, MOST_BYTES = 20_000, 500 * 2**20


class WorkspaceCopy:
    """The copy is made when it is first needed, since many agents touch no file."""

    def __init__(self, run: str, original: Path) -> None:
        self.path, self.original = Path(os.path.realpath(workspace_copy(run))), Path(os.path.realpath(original))
        self._lock = threading.Lock()

    def folder(self, source: Path | None = None, adjust: Callable[[Path], object] = lambda folder: None) -> Path:
        """A new copy is of `source`, if given, and `adjust` may change it. A kill leaves no half of one behind."""
        with self._lock:
            if not self.path.is_dir():
                draft = self.path.with_name("workspace-draft")
                shutil.rmtree(draft, ignore_errors=True)
                try:
                    _copy(source or self.original, draft)
                    adjust(draft)
                    draft.rename(self.path)
                except OSError as error:
                    shutil.rmtree(draft, ignore_errors=True)
                    raise LaunchError(f"The workspace could not be copied: {error}") from None
        return self.path

    @contextlib.contextmanager
    def relocating_tools(self) -> Iterator[None]:
        token = relocation.set(self._relocate)
        try:
            yield
        finally:
            relocation.reset(token)

    def _relocate(self, folder: Path) -> Path:
        if folder.is_relative_to(self.path.parent) or not folder.is_relative_to(self.original):
            return folder
        return self.folder() / folder.relative_to(self.original)


def size_of(folder: Path) -> int:
    """The bytes that a copy takes. Raises `LaunchError` as soon as a limit is passed."""
    return sum(entry.stat(follow_symlinks=False).st_size for entry in _entries(folder))


def _copy(source: Path, draft: Path) -> None:
    entries = list(_entries(source))
    draft.mkdir(parents=True)
    for entry in entries:
        target = draft / os.path.relpath(entry.path, source)
        if entry.is_symlink():  # One that leads into the original must lead into the copy.
            leads_to = Path(os.path.realpath(entry.path))
            inside = os.path.relpath(leads_to, os.path.dirname(entry.path))
            target.symlink_to(inside if leads_to.is_relative_to(source) else leads_to)
        elif entry.is_dir():
            target.mkdir()
        elif entry.is_file():
            shutil.copy2(entry.path, target)


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Parents come first. A `.git` that is a file is left out, since it stands for a repository somewhere else."""
    data, folders, files, size = os.path.realpath(data_folder()), [str(folder)], 0, 0
    ours = {data, *(os.path.join(data, name) for name in ("checkpoints", "journal", "models", "runs", "workers"))}
    while folders:
        with os.scandir(folders.pop()) as listing:
            for entry in listing:
                if entry.name in REBUILT_FOLDERS or entry.path in ours or (entry.name == ".git" and entry.is_file()):
                    continue
                files, size = files + 1, size + entry.stat(follow_symlinks=False).st_size
                if files > MOST_FILES or size > MOST_BYTES:
                    limit = f"{MOST_FILES:,} files" if files > MOST_FILES else f"{MOST_BYTES // 2**20} MiB"
                    raise LaunchError(
                        f"The workspace {folder} has more than {limit}, and each run would need a copy. "
                        "Give a smaller folder with --workspace."
                    )
                folders += [entry.path] if entry.is_dir(follow_symlinks=False) else []
                yield entry
