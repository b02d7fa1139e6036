"""The folder that file tools may touch, and what the model has seen of it."""

import hashlib
import os
import re
import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from amph_tui.formats.text_files import Encoding, decode
from amph_tui.formats.user_files import Source, UserFileError, read_bytes
from amph_tui.formats.values import suggest
from amph_tui.tools.spec import ToolError

MAX_FILE_BYTES = 32 * 1024 * 1024

_VERSION = re.compile(r"\[(?:Created |Changed )?(.+), [^,]+, version ([0-9a-f]{10})\]$", re.M)

relocation: ContextVar[Callable[[Path], Path] | None] = ContextVar("relocation", default=None)
"""Set in a run that works on a copy of its workspace, so that tools which are made for the original get the copy."""


@dataclass(frozen=True)
class TextFile:
    path: Path
    name: str
    text: str
    encoding: Encoding
    version: str
    exists: bool


def version_of(name: str, data: bytes | None) -> str:
    # The name is hashed too, so that an approval cannot apply to another file after a link is changed.
    return hashlib.sha256(os.fsencode(name) + (b"" if data is None else b"\0" + data)).hexdigest()[:10]


def existing_folder(folder: Source) -> Path:
    root = Path(os.path.realpath(os.path.expanduser(folder)))
    if not root.is_dir():
        raise UserFileError(folder, "the workspace must be a folder that exists")
    return relocate(root) if (relocate := relocation.get()) else root


class Workspace:
    def __init__(self, folder: Source) -> None:
        self.root = existing_folder(folder)
        self.lock = threading.Lock()
        self.seen: dict[str, str] = {}
        """The version of each file that the model last read or wrote."""
        self.edited_from: dict[str, set[str]] = {}
        """Each file's earlier versions that differ from the one in `seen` only by the model's own edits."""

    def resolve(self, path: str) -> Path:
        try:
            real = Path(os.path.realpath(self.root / path))
        except (ValueError, OSError):
            raise ToolError(f"{path!r} is not a valid path.") from None
        if path.startswith("~/") or not real.is_relative_to(self.root):
            raise ToolError(f"{path} is outside the workspace. {self._way_in(real)}")
        if any(map(os.path.islink, (real, *real.parents))):  # `realpath` leaves a loop of links unresolved
            raise ToolError(f"{path} goes through a loop of links.")
        return real

    def _way_in(self, outside: Path) -> str:
        """A model that copies the workspace's own path wrongly often has the end of it right."""
        ends = (Path(*outside.parts[start:]) for start in range(1, len(outside.parts)))
        meant = next((end for end in ends if os.path.lexists(self.root / end)), None)
        return f"Did you mean {meant.as_posix()}?" if meant else "Give a path relative to the workspace."

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def path_forms(self, path: str) -> list[str]:
        """A path as given and with links resolved, each relative to the workspace if it is inside."""
        try:
            forms = [Path(os.path.abspath(self.root / path)), Path(os.path.realpath(self.root / path))]
        except (ValueError, OSError):
            return [path]
        inside = [self.name_of(form) for form in forms if form.is_relative_to(self.root)]
        return list(dict.fromkeys(inside if forms[1].is_relative_to(self.root) else [*inside, forms[1].as_posix()]))

    def load(self, path: str, *, missing_ok: bool = False) -> TextFile:
        try:
            return self.read(path, missing_ok=missing_ok)
        except UserFileError as error:
            raise ToolError(f"{self.name_of(Path(error.path))}: {error.cause}.") from None

    def read(self, path: str, *, missing_ok: bool = False) -> TextFile:
        """Like `load`, but a file that cannot be read as text raises `UserFileError`, whose `kind` says why."""
        real = self.resolve(path)
        name = self.name_of(real)
        if not os.path.exists(real):
            if not missing_ok:
                raise self.missing(real)
            return TextFile(real, name, "", Encoding(), version_of(name, None), exists=False)
        data = read_bytes(real, MAX_FILE_BYTES)
        return TextFile(real, name, *decode(data, real), version_of(name, data), exists=True)

    def missing(self, real: Path) -> ToolError:
        try:
            neighbours = [self.name_of(other) for other in real.parent.iterdir()]
        except (OSError, ValueError):
            neighbours = []
        name = self.name_of(real)
        return ToolError(f"{name} does not exist.{suggest(name, neighbours) or ' Use list_files to see what does.'}")

    def remember(self, name: str, version: str, *, edited: bool = False) -> None:
        """Record the version of a file that the model has just read or written."""
        if edited and name in self.seen:
            self.edited_from.setdefault(name, set()).add(self.seen[name])
        elif self.seen.get(name) != version:
            self.edited_from.pop(name, None)
        self.seen[name] = version

    def remember_replayed(self, result: str, *, edited: bool) -> None:
        """A stored run has only the text of each result, so a resume reads the version from its first line."""
        if found := _VERSION.match(result):
            self.remember(found[1], found[2], edited=edited)
