"""The shell tool. It is guarded by a person's approval and is not a sandbox."""

import asyncio
import codecs
import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from amph_tui.formats.redaction import is_provider_variable
from amph_tui.formats.user_files import Source
from amph_tui.toolkits.files.workspace import existing_folder
from amph_tui.tools.functions import FunctionToolSpec
from amph_tui.tools.spec import Preview, ToolError, ToolOptions, ToolSpec, current_call
from amph_tui.tools.threads import call_off_loop

KEPT_AT_EACH_END = 30_000
MAX_STREAMED = 1_000_000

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
    folder = existing_folder(workspace)
    hidden = {hide_env} if isinstance(hide_env, str) else set(hide_env)

    def preview(command: str) -> Preview:
        _check(command)
        return Preview(text=f"# in {folder}\n{command}", kind="command")

    async def shell(command: str) -> str:
        """Run a shell command in the workspace, and get its output."""
        _check(command)
        return await _run(command, folder, _environment(hidden), timeout)

    # The command's timeout expires before the call's, so that the error can include the output so far.
    options = ToolOptions(needs_approval=True, timeout=timeout + 15, preview=preview, command_argument="command")
    return _ShellTool(shell, options=options)


class _ShellTool(FunctionToolSpec):
    result_budget = 4000


def _check(command: str) -> None:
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


def _shell_program() -> str:
    if sys.platform == "win32":
        return os.environ.get("COMSPEC", "cmd.exe")
    return shutil.which("bash", path=os.defpath) or "/bin/sh"  # models write bash syntax


async def _run(command: str, folder: Path, environment: dict[str, str], timeout: float) -> str:
    supervisor = [sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py"))]
    try:
        process = subprocess.Popen(
            [*supervisor, _shell_program(), command],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, ValueError) as error:
        raise ToolError(f"The command could not start: {getattr(error, 'strerror', None) or error}.") from None
    assert process.stdin
    output = _Output(current_call().stream)
    reading = asyncio.ensure_future(call_off_loop(output.drain, process))
    try:
        ended = asyncio.ensure_future(call_off_loop(process.wait))
        in_time, _ = await asyncio.wait([ended], timeout=timeout)
    finally:
        process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(2)  # blocks for milliseconds, so that a second cancel cannot interrupt it
    await asyncio.wait([reading], timeout=5)
    text = output.text()
    if not in_time:
        raise ToolError(f"Timed out after {timeout:g} s, and was stopped. Its output so far:\n{text}")
    if process.returncode:
        raise ToolError(f"Exit status {process.returncode}.\n{text}")
    return text


class _Output:
    """The start and the end of what a command prints, however much that is."""

    def __init__(self, stream: Callable[[str], None]) -> None:
        self._stream = stream
        self._head = self._tail = ""
        self._size = 0

    def drain(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout
        decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        with process.stdout as pipe:
            while chunk := os.read(pipe.fileno(), 65536):
                self._add(decoder.decode(chunk))
        self._add(decoder.decode(b"", final=True))

    def _add(self, text: str) -> None:
        if text and (room := MAX_STREAMED - self._size) > 0:
            self._stream(text if len(text) < room else text[:room] + "\n[More output is not shown as it comes.]\n")
        self._size += len(text)
        room = KEPT_AT_EACH_END - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-KEPT_AT_EACH_END:]

    def text(self) -> str:
        cut = self._size - len(self._head) - len(self._tail)
        gap = f"\n[... {cut:,} characters not kept ...]\n" if cut > 0 else ""
        return (self._head + gap + self._tail).replace("\r\n", "\n") or "(no output)"
