"""One process's part of a wrapped run: start the gateway and the program, and wait for the program's end."""

from __future__ import annotations

import asyncio
import contextlib
import signal
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from amph_tui.formats.values import as_text
from amph_tui.gateway.conversations import Conversations
from amph_tui.gateway.notices import NOTHING_ARRIVED, QUIET_SECONDS
from amph_tui.gateway.program import Command, running
from amph_tui.gateway.server import Server
from amph_tui.gateway.shared import Gateway
from amph_tui.models.table import listed_model
from amph_tui.protocol import events as ev
from amph_tui.runtime.failures import RunError
from amph_tui.state.run_state import RunState
from amph_tui.toolkits.log_pipe import LogPipe

_TAIL_BYTES, _TAIL_LINES = 8000, 20


async def run_program(
    gateway: Gateway, command: Command, started: ev.RunStarted, past: Sequence[ev.Event], secrets: Sequence[str]
) -> ev.RunFinished:
    seam = gateway.seam
    inputs = asyncio.Queue[ev.InputSent]()
    for event in past:
        if isinstance(event, ev.InputSent):
            inputs.put_nowait(seam.with_secrets(event))
    seam.watch(lambda event: inputs.put_nowait(event) if isinstance(event, ev.InputSent) else None)

    async def body() -> ev.RunFinished:
        conversations = Conversations(gateway)
        stack.callback(conversations.cancel)
        with _log(command.log, secrets) as log:
            server = Server(gateway, conversations, (seam.keep_secret, log.hide))
            address = await stack.enter_async_context(server.listening())
            logged_before = command.log.stat().st_size
            exited = await stack.enter_async_context(running(command, address, log.sink, inputs))
            # These two take a tenth of a second, which the program needs for its own start anyway.
            listed_model("")
            await stack.enter_async_context(gateway.provider.connected())
            ends: list[asyncio.Future[Any]] = [exited, conversations.failure]
            if not (await asyncio.wait(ends, timeout=QUIET_SECONDS, return_when=asyncio.FIRST_COMPLETED))[0]:
                warn_unless_asked(server)
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        if conversations.failure.done():
            conversations.failure.result()
        if status := exited.result():
            raise _failure(status, command.log, logged_before)
        warn_unless_asked(server)
        await conversations.end(is_checked=gateway.is_a_check)
        return ev.RunFinished(status="finished", answer=answer_of(seam.state))

    def warn_unless_asked(server: Server) -> None:
        if not server.has_been_asked:
            gateway.warn_once(NOTHING_ARRIVED, until_asked=not seam.state.requests)

    # It is closed only once the run has ended, so that what it cancels is not recorded as the agent's doing.
    async with contextlib.AsyncExitStack() as stack:
        return await seam.run(started, body)


@contextlib.contextmanager
def _log(file: Path, secrets: Sequence[str]) -> Iterator[LogPipe]:
    with contextlib.closing(LogPipe()) as log:
        log.hide(secrets)
        log.lead_to(file)
        yield log


def answer_of(state: RunState) -> str | None:
    """The model's last words. Where those were a call, as for typed output, its arguments."""
    answered = (context for context in state.contexts.values() if context.steps)
    if (latest := max(answered, key=lambda context: context.last_think or 0, default=None)) is None:
        return None
    last = state.history_of(latest).steps[-1]
    return as_text(last.data.calls[-1].arguments) if last.data.calls else last.data.content


def _failure(status: int, log: Path, start: int) -> RunError:
    names = {-number: f"was ended by {number.name}" for number in signal.Signals}
    failure = RunError(f"The program {names.get(status, f'exited with status {status}')}.")
    with log.open("rb") as file:
        file.seek(max(start, log.stat().st_size - _TAIL_BYTES))
        lines = file.read().decode(errors="replace").rstrip().splitlines()[-_TAIL_LINES:]
    # A traceback ends with its cause, which a small screen would otherwise not show.
    failure.detail = "\n".join([lines[-1], "", "The end of its output:", *lines] if len(lines) > 3 else lines)
    return failure
