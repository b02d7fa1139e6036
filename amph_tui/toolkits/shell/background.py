"""Commands that go on after their call, until they end, are stopped, or the run ends."""

import asyncio
import secrets
from collections.abc import Callable

from amph_tui.toolkits.shell.process import Process
from amph_tui.tools.spec import ToolError, current_call

MOST_RUNNING = 16
LONGEST_WAIT = 600
FIRST_WAIT = 1.0
"""A command that fails at once is reported by the call that starts it."""


class BackgroundCommands:
    def __init__(self) -> None:
        self._processes: dict[str, Process] = {}

    async def start(self, begin: Callable[[], Process], timeout: float | None) -> str:
        if len(running := self._running()) >= MOST_RUNNING:
            raise ToolError(f"{MOST_RUNNING} commands are in the background already. Stop one: {', '.join(running)}.")
        # The id is random, so that one from before a resume never names another command.
        name, process = f"bg-{secrets.token_hex(2)}", begin()
        self._processes[name] = process
        current_call().at_end(lambda: self._processes.pop(name, process).stop())
        if timeout:
            asyncio.get_running_loop().call_later(timeout, process.stop)
        try:
            return await self._report(name, FIRST_WAIT)
        except asyncio.CancelledError:
            process.stop()
            raise

    async def shell_output(self, id: str, wait: float = 0) -> str:
        """Get a background command's new output. `wait` is the most seconds to wait first for its end."""
        return await self._report(id, min(max(wait, 0), LONGEST_WAIT))

    async def shell_stop(self, id: str) -> str:
        """Stop a background command."""
        process = self._process(id)
        process.stop()
        await process.wait(0)
        return f"[{id} is stopped.]\n{process.output.take()}"

    async def _report(self, name: str, seconds: float) -> str:
        process = self._process(name)
        process.output.stream = current_call().stream
        try:
            has_ended = await process.wait(seconds)
        finally:
            process.output.stream = lambda text: None
        state = f"has ended with exit status {process.status}" if has_ended else "is running in the background"
        return f"[{name} {state}.]\n{process.output.take()}"

    def _process(self, name: str) -> Process:
        if process := self._processes.get(name.strip()):
            return process
        running = ", ".join(self._running()) or "none"
        raise ToolError(f"There is no background command {name}: none outlasts a resume. Running now: {running}.")

    def _running(self) -> list[str]:
        return [name for name, process in self._processes.items() if process.status is None]
