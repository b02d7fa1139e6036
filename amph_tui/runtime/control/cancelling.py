"""The operator's `cancel`, which ends one call and lets the run go on."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from amph_tui.protocol import commands as cmd
from amph_tui.protocol import events as ev
from amph_tui.runtime.control.refusal import RefusedError, echo
from amph_tui.runtime.recorder import Recorder


class Cancelling:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._signals: dict[str, asyncio.Future[None]] = {}

    @contextmanager
    def signal(self, call: str) -> Iterator[asyncio.Future[None]]:
        """A future that is done once the operator has cancelled this call."""
        signal = self._signals[call] = asyncio.get_running_loop().create_future()
        try:
            yield signal
        finally:
            del self._signals[call]

    def cancel(self, command: cmd.Cancel) -> None:
        state = self._recorder.state
        view, signal = state.calls_by_id.get(command.call), self._signals.get(command.call)
        if view and view.state in ("held", "unknown"):
            raise RefusedError(f"Call {command.call} is not running: it waits for a verdict. Reject it.")
        if signal is None:
            running = f" Running now: {', '.join(self._signals)}." if self._signals else ""
            raise RefusedError(f"No call {command.call!r} is running.{running}")
        if not signal.done():
            signal.set_result(None)
        self._recorder.record(ev.Accepted(command="cancel", **echo(command)))
