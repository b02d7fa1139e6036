"""Running git, with none of the settings that would make it run other programs or alter a file's bytes."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path


class CheckpointError(Exception):
    """A checkpoint cannot be taken, read or restored. The message says why."""


class Git:
    """Each call starts git at once, so that two can work side by side."""

    def __init__(self, folder: Path, variables: Mapping[str, object] | None = None) -> None:
        self._folder = folder
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        self._environment = inherited | {name: str(value) for name, value in (variables or {}).items()}

    def __call__(self, *arguments: str, data: bytes = b"") -> "Command":
        return Command(["git", "-c", "core.fsmonitor=false", *arguments], self._folder, self._environment, data)


class Command:
    def __init__(self, words: list[str], folder: Path, environment: dict[str, str], data: bytes) -> None:
        # With files in place of two of the pipes, neither side can block the other.
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        with tempfile.TemporaryFile() as source:
            source.write(data)
            source.seek(0)
            try:
                self._process = subprocess.Popen(
                    words,
                    cwd=folder,
                    env=environment,
                    stdin=source,
                    stdout=subprocess.PIPE,
                    stderr=self._errors,
                    start_new_session=True,  # Ctrl-C is for this program to handle
                )
            except OSError as error:
                self._errors.close()
                is_missing = isinstance(error, FileNotFoundError) and folder.is_dir()
                raise CheckpointError("git is not installed" if is_missing else str(error)) from None

    def output(self, *, most_bytes: int | None = None, may_fail: bool = False) -> bytes:
        """Past `most_bytes`, git is stopped and one byte more than that is returned."""
        assert self._process.stdout
        with self._errors, self._process as process:
            data: bytes = self._process.stdout.read(-1 if most_bytes is None else most_bytes + 1)
            if most_bytes is not None and len(data) > most_bytes:
                process.kill()
            elif process.wait() and not may_fail:
                self._errors.seek(0)
                said = self._errors.read(400).decode(errors="replace").strip().partition("\n")[0]
                raise CheckpointError(f"git failed: {said or f'exit status {process.returncode}'}")
        return data

    def text(self, *, may_fail: bool = False) -> str:
        return os.fsdecode(self.output(may_fail=may_fail)).removesuffix("\n")

    def names(self, *, may_fail: bool = False) -> list[str]:
        return split_names(self.output(may_fail=may_fail))


def split_names(data: bytes) -> list[str]:
    return os.fsdecode(data).split("\0")[:-1]


def join_names(names: list[str]) -> bytes:
    return os.fsencode("".join(f"{name}\0" for name in names))
