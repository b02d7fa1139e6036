"""The shell tool. It is guarded by a person's approval and is not a sandbox."""

import os
import sys
from collections.abc import Iterable

from amph_tui.formats.redaction import is_provider_variable
from amph_tui.formats.user_files import Source
from amph_tui.toolkits.files.workspace import existing_folder
from amph_tui.toolkits.shell.background import BackgroundCommands
from amph_tui.toolkits.shell.process import Process
from amph_tui.toolkits.toolkit_tool import ToolkitTool
from amph_tui.tools.spec import Preview, ToolError, ToolOptions, ToolSpec, Turn, current_call

LONGEST_TIMEOUT = 3600

_DESCRIPTION = (
    "Run a shell command, and get its output. Each call starts anew in the workspace: only files last, and `cd`, "
    "variables and anything started with `&` end with the call. timeout is in seconds, {timeout:g} by default. "
    "With background=true, as for a server, it goes on until the run ends: read it with shell_output."
)
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",
    "PYTHONDONTWRITEBYTECODE": "1",  # an edit of the same size within one second would leave stale bytecode
}


def shell_tool(workspace: Source = ".", *, timeout: float = 120, hide_env: Iterable[str] = ()) -> ToolSpec:
    """A tool named `shell` that needs approval. `hide_env` names variables to withhold, besides providers' keys."""
    folder, usual, longest = existing_folder(workspace), timeout, max(timeout, LONGEST_TIMEOUT)
    hidden = {hide_env} if isinstance(hide_env, str) else set(hide_env)
    commands = BackgroundCommands()

    def preview(command: str, timeout: float | None = None, background: bool = False) -> Preview:
        _check(command, timeout, longest)
        return Preview(text=f"# in {folder}\n{command}", kind="command")

    async def shell(command: str, timeout: float | None = None, background: bool = False) -> str:
        def begin() -> Process:
            return Process(command, folder, _environment(hidden), current_call().stream)

        _check(command, timeout, longest)
        return await (commands.start(begin, timeout) if background else _finish(begin(), timeout or usual))

    # The command's timeout expires before the call's, so that the error can include the output so far.
    options = ToolOptions(needs_approval=True, timeout=longest + 15, preview=preview, command_argument="command")
    spec = _ShellTool(shell, tool_description=_DESCRIPTION.format(timeout=usual), options=options)
    output = _ShellTool(commands.shell_output, options=ToolOptions(read_only=True, timeout=None))
    output.turn, output.polls = "shared", True
    spec.folder = folder
    spec.companions = (output, _ShellTool(commands.shell_stop, options=ToolOptions(idempotent=True)))
    return spec


class _ShellTool(ToolkitTool):
    result_budget = 4000
    turn: Turn | None = "alone"


def _check(command: str, timeout: float | None, longest: float) -> None:
    if timeout and not 0 < timeout <= longest:
        raise ToolError(f"timeout is in seconds, and at most {longest:g}. For more, use background=true.")
    if not command.strip():
        raise ToolError("The command is empty.")
    if "\0" in command:
        raise ToolError("A command cannot hold a NUL character.")
    if sys.platform == "win32" and "\n" in command.strip():
        raise ToolError("cmd.exe runs one line only. Join the commands with &&.")


def _environment(hidden: set[str]) -> dict[str, str]:
    names = {name.upper() for name in hidden}
    withheld = {
        name: value for name, value in os.environ.items() if name.upper() in names or is_provider_variable(name)
    }
    copies = {value for value in withheld.values() if len(value) >= 16}
    kept = {name: value for name, value in os.environ.items() if name not in withheld and value not in copies}
    return kept | _UNATTENDED


async def _finish(process: Process, timeout: float) -> str:
    try:
        in_time = await process.wait(timeout)
    finally:
        process.stop()
    if not in_time:
        await process.wait(0)
        raise ToolError(f"Timed out after {timeout:g} s, and was stopped. Its output so far:\n{process.output.take()}")
    if process.status:
        raise ToolError(f"Exit status {process.status}.\n{process.output.take()}")
    return process.output.take()
