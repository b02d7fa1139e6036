"""The wrapped program's process: its environment, its input and its output."""

from __future__ import annotations

import asyncio
import contextlib
import os
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from amph_tui.gateway.addresses import VARIABLES
from amph_tui.gateway.server import HOOK
from amph_tui.protocol.events import InputSent
from amph_tui.runtime.failures import RunError

HOOK_FOLDER = Path(__file__).with_name("hook")
_STOP_SECONDS = 0.7
_UNLESS_SET = {
    "PYTHONUNBUFFERED": "1",
    # LangChain gives up on a stream that has had no chunk for two minutes, whatever else arrives.
    "LANGCHAIN_OPENAI_STREAM_CHUNK_TIMEOUT_S": "0",
    "LANGCHAIN_ANTHROPIC_STREAM_CHUNK_TIMEOUT_S": "0",
}


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    folder: Path
    log: Path
    has_hook: bool = True
    process_file: Path | None = None
    """Where to note the process, for a later replay to tell whether it has outlived this one."""
    variables: Mapping[str, str] = field(default_factory=dict)

    def environment(self, gateway: str) -> dict[str, str]:
        own = _UNLESS_SET | dict(os.environ) | dict(self.variables)
        own |= {variable: f"{gateway}/{variable.lower()}" for variable in VARIABLES}
        if any(name.lower() in ("http_proxy", "all_proxy") for name in own):
            exempt = own.get("no_proxy") or own.get("NO_PROXY")
            own["no_proxy"] = own["NO_PROXY"] = (
                exempt if exempt == "*" else ",".join(filter(None, [exempt, "127.0.0.1"]))
            )
        if self.has_hook:
            own["PYTHONPATH"] = os.pathsep.join(filter(None, [str(HOOK_FOLDER), own.get("PYTHONPATH")]))
            own["AMPH_HOOK_URL"] = f"{gateway}/{HOOK}"
        return own


@contextlib.asynccontextmanager
async def running(
    command: Command, gateway: str, output: int, inputs: asyncio.Queue[InputSent]
) -> AsyncIterator[asyncio.Future[int]]:
    """Yields its exit status to come. In a session of its own, it can neither draw on the terminal nor read keys."""
    try:
        process = await asyncio.create_subprocess_exec(
            *command.words,
            cwd=command.folder,
            env=command.environment(gateway),
            stdin=asyncio.subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise RunError(
            f"{command.words[0]} could not be started: {getattr(error, 'strerror', None) or error}."
        ) from None
    assert process.stdin is not None
    if command.process_file:
        with contextlib.suppress(psutil.Error, OSError):
            command.process_file.write_text(f"{process.pid} {psutil.Process(process.pid).create_time()}")
    exited, feeding = asyncio.create_task(process.wait()), asyncio.create_task(_feed(process.stdin, inputs))
    try:
        yield exited
    finally:
        feeding.cancel()
        if not exited.done():
            await _stop(process.pid, exited)
        process.stdin.close()


async def _feed(pipe: asyncio.StreamWriter, inputs: asyncio.Queue[InputSent]) -> None:
    while not pipe.is_closing():
        pipe.write((sent := await inputs.get()).text.encode())
        if sent.end:
            pipe.close()


async def _stop(group: int, exited: asyncio.Future[int]) -> None:
    """End the program, with the processes that it started."""
    for number in (signal.SIGTERM, getattr(signal, "SIGKILL", signal.SIGTERM)):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            getattr(os, "killpg", os.kill)(group, number)
        await asyncio.wait([exited], timeout=_STOP_SECONDS)


def still_running(process_file: Path) -> int | None:
    """The id of the process that was noted there, if it has not ended."""
    with contextlib.suppress(psutil.Error, OSError, ValueError):
        number, began = process_file.read_text().split()
        process = psutil.Process(int(number))
        if process.create_time() == float(began) and process.status() != psutil.STATUS_ZOMBIE:
            return process.pid
    return None
