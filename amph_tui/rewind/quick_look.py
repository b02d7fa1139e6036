"""Seeing that a small folder has not changed, in far less time than it takes to start git."""

import os
import time
from collections.abc import Collection
from pathlib import Path

from amph_tui.rewind.ignoring import REBUILT_FOLDERS

MOST_ENTRIES = 200
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000
"""Two writes this close together may get the same time. Some file systems keep only whole seconds."""


def signature(folder: Path, left_out: Collection[str]) -> list[tuple[str, int, int, int]] | None:
    """It differs after any change. None if that cannot be promised, or the folder is too large."""
    found, folders, now = [], [str(folder)], time.time_ns()
    try:
        while folders:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if entry.name == ".git" or entry.name in REBUILT_FOLDERS or entry.path in left_out:
                        continue
                    status = entry.stat(follow_symlinks=False)
                    changed = max(status.st_ctime_ns, status.st_mtime_ns)
                    found.append((entry.path, changed, status.st_size, status.st_ino))
                    if len(found) > MOST_ENTRIES or now - changed < (_TICK_NS if changed % 10**9 else _COARSE_TICK_NS):
                        return None
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
    except OSError:
        return None
    return found
