"""One process's part of a wrapped run: start the gateway and the program, and wait for the program's end."""

from __future__ import annotations

import asyncio
import contextlib
import signal
from collections.abc import Iterable, Sequence
from pathlib import Path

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
    inputs = [seam.with_secrets(event) for event in past if isinstance(event, ev.InputSent)]
    # These are closed only once the run has ended, so that closing them is not recorded as the agent's doing.
    async with contextlib.AsyncExitStack() as stack:

        async def body() -> ev.RunFinished:
            stack.callback((conversations := Conversations(gateway)).cancel)
            log = LogPipe()

            def keep_secret(keys: Iterable[str]) -> None:
                seam.keep_secret(keys)
                log.hide(keys)

            server = Server(gateway, conversations, keep_secret)
            log.hide(secrets)
            log.lead_to(command.log)
            logged_before = command.log.stat().st_size
            seam.watch(lambda event: inputs.append(event) if isinstance(event, ev.InputSent) else None)
            try:
                address = await stack.enter_async_context(server.listening())
                program = await stack.enter_async_context(running(command, address, log.sink))
                for sent in inputs:
                    program.send(sent)
                seam.watch(lambda event: program.send(event) if isinstance(event, ev.InputSent) else None)
                ended = asyncio.ensure_future(program.status())
                stack.callback(ended.cancel)
                # These two take a tenth of a second, which the program needs for its own start anyway.
                listed_model("")
                await stack.enter_async_context(gateway.provider.connected())
                await _wait(gateway, server, [ended, conversations.failure])
            finally:
                log.close()
            if conversations.failure.done():
                conversations.failure.result()
            if status := ended.result():
                raise _failure(status, command.log, logged_before)
            await conversations.end(is_checked=gateway.is_a_check)
            return ev.RunFinished(status="finished", answer=answer_of(seam.state))

        return await seam.run(started, body)


async def _wait(gateway: Gateway, server: Server, ends: list[asyncio.Future[int] | asyncio.Future[None]]) -> None:
    for timeout in (QUIET_SECONDS, None):
        await asyncio.wait(ends, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        if not server.has_been_asked:
            gateway.warn_once(NOTHING_ARRIVED)


def answer_of(state: RunState) -> str | None:
    """The model's last words. Where those were a call, as for typed output, its arguments."""
    steps = (history.steps[-1] for history in state.histories.values() if history.steps)
    if (last := max(steps, key=lambda step: step.seq, default=None)) is None:
        return None
    return as_text(last.data.calls[-1].arguments) if last.data.calls else last.data.content


def _failure(status: int, log: Path, start: int) -> RunError:
    names = {-number: f"was ended by {number.name}" for number in signal.Signals}
    failure = RunError(f"The program {names.get(status, f'exited with status {status}')}.")
    with log.open("rb") as file:
        file.seek(max(start, log.stat().st_size - _TAIL_BYTES))
        failure.detail = "\n".join(file.read().decode(errors="replace").splitlines()[-_TAIL_LINES:])
    return failure
