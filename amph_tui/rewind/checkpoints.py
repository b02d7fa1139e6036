"""One run's checkpoints. Each is a small manifest in the run's home, which names trees in the workspace's store."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from amph_tui.formats.text_files import write_atomically
from amph_tui.formats.values import storable
from amph_tui.protocol.records import Area, FileChange
from amph_tui.rewind.folder_index import FolderIndex, FolderState, Limits, TooManyFilesError
from amph_tui.rewind.git import CheckpointError
from amph_tui.rewind.ignoring import OuterRules, ignored_in
from amph_tui.rewind.objects import ABSENT, Entry, ObjectStore

MOST_DIFF_BYTES = 2_000_000
_NAMED = 3


@dataclass(frozen=True)
class Checkpoint:
    workspace: str
    areas: dict[Area, FolderState]
    """The workspace is missing if it was not covered."""

    def dump(self) -> bytes:
        return json.dumps(asdict(self), sort_keys=True).encode()


class Checkpoints:
    """Reads them. The methods block, and raise `CheckpointError`."""

    def __init__(self, home: Path, stores: Path) -> None:
        self.run, self.folder, self.run_folder, self._stores = home.name, home / "checkpoints", home / "files", stores

    def load(self, name: str) -> Checkpoint:
        try:
            data = json.loads((self.folder / f"{int(name, 16):016x}.json").read_bytes())  # an import chooses the name
            areas = {
                area: FolderState(**each | {"rules": OuterRules(**each["rules"])})
                for area, each in data["areas"].items()
            }
            return Checkpoint(data["workspace"], areas)
        except (OSError, ValueError, LookupError, TypeError):
            raise CheckpointError("the checkpoint is not on this machine; they are never exported") from None

    def save(self, checkpoint: Checkpoint) -> str:
        data, store = checkpoint.dump(), self.store(checkpoint.workspace)
        name = hashlib.sha256(data).hexdigest()[:16]
        with store.writing():
            if not (file := self.folder / f"{name}.json").exists():
                for state in checkpoint.areas.values():
                    store.keep(self.run, state.tree)
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomically(file, data, 0o600)
        return name

    def store(self, workspace: str | Path) -> ObjectStore:
        return ObjectStore.of(self._stores, Path(workspace))

    def compare(self, old: Checkpoint, new: Checkpoint) -> dict[Area, list[Entry]]:
        """A file that either checkpoint does not cover is left out."""
        if old.workspace != new.workspace:
            raise CheckpointError(f"the run's workspace was {old.workspace}, and then {new.workspace}")
        store, found = self.store(old.workspace), {}
        for area in sorted(old.areas.keys() & new.areas.keys(), reverse=True):
            was, now = old.areas[area], new.areas[area]
            entries = store.compare(was.tree, now.tree)
            found[area] = [
                each for each in entries if each.path not in was.uncovered and each.path not in now.uncovered
            ]
        return found

    def ignored(self, checkpoint: Checkpoint, area: Area, paths: list[str]) -> set[str]:
        """Those of the paths that a rule matched when it was taken."""
        state = checkpoint.areas.get(area, FolderState())
        return ignored_in(self.store(checkpoint.workspace), state.tree, state.rules, paths)

    def changes(self, old: str, new: str) -> list[FileChange]:
        compared = self.compare(self.load(old), self.load(new)) if old != new else {}
        return [change_of(area, entry) for area, entries in compared.items() for entry in entries]

    def diff(self, old: str, new: str, only: Collection[FileChange] | None = None) -> str:
        was, now = self.load(old), self.load(new)
        git, text = self.store(was.workspace).git(), b""
        wanted = None if only is None else {change.key for change in only}
        for area, entries in self.compare(was, now).items():
            paths = [each.path for each in entries if wanted is None or change_of(area, each).key in wanted]
            where = "" if area == "workspace" else FileChange(path="", area=area).label
            flags = ["-r", "-p", "--no-renames", f"--src-prefix=a/{where}", f"--dst-prefix=b/{where}"]
            for start in range(0, len(paths), 200):  # a command line holds only so many
                if (room := MOST_DIFF_BYTES - len(text)) > 0:
                    trees, some = (was.areas[area].tree, now.areas[area].tree), paths[start : start + 200]
                    text += git("diff-tree", *flags, *trees, "--", *some).output(most_bytes=room)
        return text.decode(errors="replace") + "\n[The rest is not shown.]" * (len(text) > MOST_DIFF_BYTES)

    def copy_from(self, other: Checkpoints, names: Sequence[str]) -> None:
        for name in dict.fromkeys(names):
            with contextlib.suppress(CheckpointError):
                self.save(other.load(name))


class CheckpointTaker:
    """Takes a run's checkpoints in this process."""

    def __init__(self, checkpoints: Checkpoints, workspace: Path, limits: Limits, ours: Sequence[Path]) -> None:
        self._checkpoints, self._workspace, self._limits, self._ours = checkpoints, workspace, limits, ours
        self._store = checkpoints.store(workspace)
        self._indexes: dict[Area, FolderIndex] = {}
        self._scratch: Path | None = None
        self._latest: str | None = None
        self._reported: set[tuple[Area, str]] = set()
        self._notices: list[str] = []
        self.changes = checkpoints.changes

    def if_unchanged(self) -> str | None:
        """The latest checkpoint, if a quick look shows that it still holds."""
        return self._latest if all(index.is_unchanged() for index in self._indexes.values()) else None

    def take(self, also: Mapping[Area, Sequence[str]] | None = None) -> str:
        """The first time, `also` may name files to cover although they are ignored."""
        with self._store.writing():
            if self._scratch is None:
                self._open()
                for area, names in (also or {}).items():
                    self._indexes[area].also = names
            self._latest, areas = None, {}
            for area, index in list(self._indexes.items()):
                try:
                    areas[area] = index.update()
                except TooManyFilesError as error:
                    del self._indexes[area]
                    folder = self._workspace if area == "workspace" else self._checkpoints.run_folder
                    self._notices.append(f"No checkpoint covers {folder}: {error}.")
            self._note_uncovered(areas)
            self._latest = self._checkpoints.save(Checkpoint(str(self._workspace), areas))
        return self._latest

    def take_notices(self) -> list[str]:
        """What has been found not to be covered since the last call."""
        notices, self._notices = self._notices, []
        return notices

    def close(self) -> None:
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _open(self) -> None:
        folder, run_folder = self._checkpoints.folder, Path(os.path.realpath(self._checkpoints.run_folder))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._scratch = scratch = Path(tempfile.mkdtemp(prefix="indexes-", dir=folder))
        ours = [*self._ours, *_output_files()]
        self._indexes = {
            "workspace": FolderIndex(self._workspace, self._store, scratch / "workspace", self._limits, ours),
            "run_folder": FolderIndex(run_folder, self._store, scratch / "run_folder", Limits(), ()),
        }

    def _note_uncovered(self, areas: dict[Area, FolderState]) -> None:
        new = {(area, path): why for area, state in areas.items() for path, why in state.uncovered.items()}
        named = [f"{storable(key[1])} ({why})" for key, why in new.items() if key not in self._reported]
        self._reported |= new.keys()
        if named:
            more = f", and {len(named) - _NAMED:,} more" if named[_NAMED:] else ""
            self._notices.append(f"No checkpoint covers {', '.join(named[:_NAMED])}{more}.")


def change_of(area: Area, entry: Entry) -> FileChange:
    if entry.old_mode == ABSENT:
        return FileChange(path=storable(entry.path), area=area, kind="added")
    return FileChange(path=storable(entry.path), area=area, kind="deleted" if entry.mode == ABSENT else "changed")


def release_checkpoints(stores: Path, runs: Sequence[str]) -> None:
    """Free what only these runs needed, in the stores of all their workspaces."""
    for folder in sorted({found.parents[2] for run in runs for found in stores.glob(f"*/refs/runs/{run}")}):
        ObjectStore(folder).release(runs)


def _output_files() -> list[Path]:
    """The files that this process's output has been sent to, as with `--json > events.jsonl`."""
    import psutil

    with contextlib.suppress(psutil.Error, OSError):
        return [Path(file.path) for file in psutil.Process().open_files() if getattr(file, "mode", "") in ("w", "a")]
    return []
