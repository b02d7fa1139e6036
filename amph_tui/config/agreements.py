"""Records of the folders and agent files that the user has agreed to, each with a digest of what was agreed."""

from __future__ import annotations

import hashlib
import json
import os
import re
from pathlib import Path

from amph_tui.config.folders import config_folder
from amph_tui.formats.user_files import UserFileError, read_bytes, read_json, write_atomically


def digest(*contents: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in contents)).hexdigest()


def file_digest(path: Path) -> str:
    return digest(contents_of(path))


def has_agreed(subject: Path, contents: str) -> bool:
    try:
        return bool(read_json(_record_path(subject))["contents"] == contents)
    except (UserFileError, KeyError, TypeError):
        return False


def agree(subject: Path, contents: str) -> None:
    record = json.dumps({"path": str(subject), "contents": contents}, indent=2)
    write_atomically(_record_path(subject), record.encode(), 0o600)


def revoke(subject: Path) -> bool:
    record = _record_path(subject)
    had = record.exists()
    record.unlink(missing_ok=True)
    return had


def file_name_for(subject: Path) -> str:
    """Return a readable file name that is unique to this path."""
    real = os.path.realpath(subject)
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", os.path.basename(real))[:40].strip("-") or "root"
    return f"{readable}-{digest(os.fsencode(os.path.normcase(real)))[:16]}"


def _record_path(subject: Path) -> Path:
    return config_folder() / "trusted" / f"{file_name_for(subject)}.json"


def contents_of(path: Path) -> bytes:
    try:
        return read_bytes(path)
    except UserFileError:
        return b""
