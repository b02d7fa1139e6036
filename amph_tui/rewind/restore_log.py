"""The restores of a run's files. Each is written down before it begins, so one that is cut off can be undone."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from amph_tui.formats.text_files import write_atomically
from amph_tui.protocol.stored_names import RESTORE_NOTE
from amph_tui.rewind.git import CheckpointError

_FILES_NAMED = 20


@dataclass
class Restore:
    number: int
    time: float
    aim: str
    """Such as "before step 3", or "before restore 1"."""
    before: str
    target: str
    after: str | None = None
    """None if it was cut off."""
    files: list[str] = field(default_factory=list)

    @property
    def note_id(self) -> str:
        """The id of the note that tells the model, by which it is told only once."""
        return f"{RESTORE_NOTE}{self.number}"

    def note(self, next_step: int) -> str:
        more = len(self.files) - _FILES_NAMED
        files = ", ".join(self.files[:_FILES_NAMED]) + (f" and {more} more" if more > 0 else "")
        how = "put these files back" if self.after else "began to put these files back, and was cut off part-way,"
        return (
            f"Before step {next_step}, the operator {how} as they were {self.aim}: {files}. "
            "Earlier results may not hold for them, so read one again before you rely on it."
        )


class RestoreLog:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "restores.json"

    def read(self) -> list[Restore]:
        try:
            return [Restore(**each) for each in json.loads(self._file.read_bytes())] if self._file.exists() else []
        except (OSError, ValueError, TypeError) as error:
            raise CheckpointError(f"{self._file} cannot be read: {error}") from None

    def write(self, restore: Restore) -> None:
        """Add it, or replace the one with its number."""
        restores = {each.number: each for each in (*self.read(), restore)}
        write_atomically(self._file, json.dumps([asdict(each) for each in restores.values()]).encode(), 0o600)
