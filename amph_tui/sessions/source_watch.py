"""Noticing that the files of a run's agent have been edited since it was loaded."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def file_hash(file: Path) -> str:
    """Empty if the file cannot be read."""
    try:
        return hashlib.blake2s(file.read_bytes(), digest_size=8).hexdigest()
    except OSError:
        return ""


class SourceWatch:
    def __init__(self) -> None:
        self._hashes: dict[Path, tuple[tuple[int, int], str]] = {}

    def changed(self, origin: Mapping[str, Any]) -> list[str]:
        """The names of the edited files. A file is read again only once its time or its size has changed."""
        names = []
        for name, recorded in origin.get("sources", {}).items():
            file = Path(origin["project"], name)
            try:
                stat = file.stat()
            except OSError:  # An editor may be replacing it, or the run is from another machine.
                continue
            stamp = stat.st_mtime_ns, stat.st_size
            if file not in self._hashes or self._hashes[file][0] != stamp:
                self._hashes[file] = stamp, file_hash(file)
            names += [file.name] if self._hashes[file][1] != recorded else []
        return names
