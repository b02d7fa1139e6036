"""Start the child process that downloads and serves a local model, and follow its progress."""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import json
import os
import secrets
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path

from amph_tui.models.base import Listener, ModelError
from amph_tui.models.local.source import DEFAULT_WINDOW, INSTALL_HINT, Source, local_available, locate, models_folder

_KEPT_LOGS = 20
# Without -P, a file in the user's folder could shadow one of our modules.
_CHILD = ["-P", "-c", "import sys; sys.path += sys.argv[1:]; from amph_tui.models.local.child import main; main()"]

_lock = threading.Lock()
_servers: dict[tuple[Source, int], LocalServer] = {}


def shared_server(name: str, window: int | None) -> LocalServer:
    """This process's server for the model, shared by every `LLM` that names it with the same window."""
    if not local_available():
        raise ModelError(f"The local model needs the `local` extra: {INSTALL_HINT}.", "setup")
    key = (locate(name), window or DEFAULT_WINDOW)
    with _lock:
        if key not in _servers:
            _servers[key] = LocalServer(*key)
            atexit.register(_servers[key].stop)
        return _servers[key]


@dataclass
class _Child:
    process: subprocess.Popen[bytes]
    progress: tuple[str, float | None] = ("Starting the local model", None)
    address: str | None = None
    error: ModelError | None = None
    started_or_exited: threading.Event = field(default_factory=threading.Event)

    @property
    def has_exited(self) -> bool:
        return self.started_or_exited.is_set() and (self.address is None or self.process.poll() is not None)

    def read_status(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as lines:
            for line in lines:
                try:
                    status = json.loads(line)
                except ValueError:  # printed by something that Python runs at start-up
                    continue
                match status:
                    case {"progress": message, "fraction": fraction}:
                        self.progress = (message, fraction)
                    case {"error": message, "kind": kind}:
                        self.error = ModelError(message, kind)
                    case {"address": address}:
                        self.address = address
                        self.started_or_exited.set()
        self.process.wait()
        self.started_or_exited.set()


class LocalServer:
    def __init__(self, source: Source, window: int) -> None:
        self.source = source
        self.window = window
        self.key = secrets.token_urlsafe(32)
        self.log = models_folder() / "logs" / f"{source.path.stem}-{os.getpid()}.log"
        self._owner = os.getpid()
        self._child: _Child | None = None

    @property
    def pid(self) -> int | None:
        return self._child.process.pid if self._child else None

    async def ready(self, listener: Listener) -> str:
        """The base URL, starting the server if needed. If this is cancelled, the server keeps starting."""
        with _lock:
            if self._child is None or self._child.has_exited:
                self._child = self._start()
            child = self._child
        reported = None
        while not child.started_or_exited.is_set():
            if child.progress != reported:
                reported = child.progress
                listener.progress(*reported)
            await asyncio.sleep(0.05)
        if child.address is None:
            raise child.error or ModelError(
                f"The local model stopped while starting (status {child.process.returncode}): "
                f"check that there is free memory, and see {self.log}.",
                "setup",
            )
        return f"{child.address}/v1"

    def stop(self) -> None:
        if self._child is not None and os.getpid() == self._owner:
            self._child.process.kill()  # it holds nothing that needs saving
            self._child.process.wait()

    def _start(self) -> _Child:
        config = {
            "path": str(self.source.path),
            "repo": self.source.repo,
            "file": self.source.file,
            "window": self.window,
            "key": self.key,
            "log": str(self.log),
            "parent": os.getpid(),
        }
        try:
            self.log.parent.mkdir(parents=True, exist_ok=True)
            _drop_old_logs(self.log.parent)
            with open(self.log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
                process = subprocess.Popen(
                    [sys.executable, *_CHILD, str(Path(__file__).parents[3])],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    # In its own session the child does not get the terminal's Ctrl-C, which this process handles.
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )
        except OSError as error:
            raise ModelError(
                f"The local model cannot start ({error}): set AMPH_MODELS_DIR to a folder that you can write to.",
                "setup",
            ) from None
        assert process.stdin is not None
        with contextlib.suppress(OSError), process.stdin as stdin:  # a child that is already dead is reported later
            stdin.write(json.dumps(config).encode())
        child = _Child(process)
        threading.Thread(target=child.read_status, name="amph-local-model", daemon=True).start()
        return child


def _drop_old_logs(folder: Path) -> None:
    with contextlib.suppress(OSError):  # another process is doing the same
        for log in sorted(folder.glob("*.log"), key=lambda log: log.stat().st_mtime)[:-_KEPT_LOGS]:
            log.unlink()
