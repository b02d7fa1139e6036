"""Start the child that fetches and serves a local model, and hear how it is getting on."""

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
from amph_tui.models.local.source import INSTALL_HINT, Source, local_available, locate, models_folder

_DEFAULT_WINDOW = 8192
_KEPT_LOGS = 20
# -P, or a file in the user's folder could stand in for a module of ours.
_CHILD = ["-P", "-c", "import sys; sys.path += sys.argv[1:]; from amph_tui.models.local.child import main; main()"]

_lock = threading.Lock()
_servers: dict[tuple[Source, int], LocalServer] = {}


def shared_server(name: str, window: int | None) -> LocalServer:
    """The one server of this process for that model."""
    if not local_available():
        raise ModelError(f"The local model needs the `local` extra: {INSTALL_HINT}.", "setup")
    key = (locate(name), window or _DEFAULT_WINDOW)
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
    settled: threading.Event = field(default_factory=threading.Event)

    @property
    def is_over(self) -> bool:
        return self.settled.is_set() and (self.address is None or self.process.poll() is not None)

    def listen(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as lines:
            for line in lines:
                try:
                    news = json.loads(line)
                except ValueError:  # printed by something that Python runs at start-up
                    continue
                match news:
                    case {"progress": message, "fraction": fraction}:
                        self.progress = (message, fraction)
                    case {"error": message, "kind": kind}:
                        self.error = ModelError(message, kind)
                    case {"address": address}:
                        self.address = address
                        self.settled.set()
        self.process.wait()
        self.settled.set()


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
        """The base URL, starting the server if need be. Cancelling leaves it to get ready for the next call."""
        with _lock:
            if self._child is None or self._child.is_over:
                self._child = self._start()
            child = self._child
        told = None
        while not child.settled.is_set():
            if child.progress != told:
                told = child.progress
                listener.progress(*told)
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
        order = {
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
                    # Out of reach of the terminal's Ctrl-C, which is ours to act on.
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )
        except OSError as error:
            raise ModelError(
                f"The local model cannot start ({error}): set AMPH_MODELS_DIR to a folder that you can write to.",
                "setup",
            ) from None
        assert process.stdin is not None
        with contextlib.suppress(OSError), process.stdin as orders:  # a child that is already dead is reported later
            orders.write(json.dumps(order).encode())
        child = _Child(process)
        threading.Thread(target=child.listen, name="amph-local-model", daemon=True).start()
        return child


def _drop_old_logs(folder: Path) -> None:
    with contextlib.suppress(OSError):  # another process is doing the same
        for log in sorted(folder.glob("*.log"), key=lambda log: log.stat().st_mtime)[:-_KEPT_LOGS]:
            log.unlink()
