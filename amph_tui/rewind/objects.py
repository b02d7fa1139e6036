"""The git object store of one workspace. Its runs share it, so a file that does not change is kept once."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from amph_tui.rewind.git import CheckpointError, Git

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
ABSENT, LINK, EXECUTABLE = "000000", "120000", "100755"

_CONFIG = """[core]
repositoryformatversion = 0
sharedRepository = 0600
looseCompression = 1
protectNTFS = false
quotePath = false
[gc]
auto = 0
"""
_AS_THEY_ARE = "* -text -filter -ident -working-tree-encoding !eol !diff\n"


class Entry(NamedTuple):
    """A path that differs between two trees, with its mode in each and its blob in the second."""

    path: str
    old_mode: str
    mode: str
    blob: str


class ObjectStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = FileLock(folder.with_suffix(".lock"), mode=0o600, is_singleton=True)  # a thread may take it again

    @classmethod
    def of(cls, stores: Path, workspace: Path) -> "ObjectStore":
        return cls(stores / hashlib.sha256(os.fsencode(workspace)).hexdigest()[:16])

    def git(self, folder: Path | None = None, **variables: object) -> Git:
        own = {"GIT_DIR": self.folder, "GIT_CONFIG_NOSYSTEM": 1, "GIT_CONFIG_GLOBAL": os.devnull}
        return Git(folder or self.folder, own | {"GIT_LITERAL_PATHSPECS": 1} | variables)

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Until `keep` has named them, new objects could be lost to the deletion of another run."""
        try:
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._lock:
                if not (self.folder / "HEAD").exists():
                    self._create()
                yield
        except OSError as error:
            raise CheckpointError(str(error)) from None

    def keep(self, run: str, tree: str) -> None:
        """A reference is one small file, and writing it here saves starting git once more."""
        references = self.folder / "refs" / "runs" / run
        references.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (references / tree).exists():
            (partial := references / f"{tree}.lock").touch(0o600)
            partial.write_text(f"{tree}\n", encoding="ascii")
            partial.replace(references / tree)

    def release(self, runs: Sequence[str]) -> None:
        """Remove what only these runs needed."""
        with self.writing():
            for run in runs:
                shutil.rmtree(self.folder / "refs" / "runs" / run, ignore_errors=True)
            if any((self.folder / "refs" / "runs").glob("*")):
                self.git()("prune", "--expire=now").output()
            else:
                shutil.rmtree(self.folder)

    def compare(self, old: str, new: str) -> list[Entry]:
        fields = [] if old == new else self.git()("diff-tree", "-r", "-z", "--no-renames", old, new).names()
        described = zip((line.lstrip(":").split() for line in fields[::2]), fields[1::2], strict=True)
        return [Entry(path, old_mode, mode, blob) for (old_mode, mode, _, blob, _), path in described]

    def blobs(self, names: Sequence[str]) -> Iterator[bytes]:
        for start in range(0, len(names), 16):  # a few at a time, since they are held in memory
            some = names[start : start + 16]
            data, at = self.git()("cat-file", "--batch", data="\n".join(some).encode()).output(), 0
            for _ in some:
                heading = data[at : data.index(b"\n", at)]
                if b" blob " not in heading:
                    raise CheckpointError(f"the checkpoints in {self.folder} are damaged")
                at += len(heading) + 1
                yield data[at : (at := at + int(heading.rpartition(b" ")[2]))]
                at += 1

    def _create(self) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        for name in ("objects", "refs", "refs/runs", "info"):
            (self.folder / name).mkdir(mode=0o700, exist_ok=True)
        for name, text in (("config", _CONFIG), ("info/attributes", _AS_THEY_ARE), ("HEAD", "ref: refs/heads/none\n")):
            (self.folder / name).touch(0o600)
            (self.folder / name).write_text(text, encoding="ascii")
