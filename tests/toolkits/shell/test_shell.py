import asyncio
import contextlib
import os
import subprocess
import sys

import psutil
import pytest

from amph_tui.toolkits import shell_tool
from amph_tui.tools.spec import ToolError

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the commands are for a POSIX shell")

STUBBORN = "trap '' TERM HUP; sleep 600 & echo $!; wait"
DAEMON = "(setsid sleep 600 & echo $!); sleep 600"
COMMANDS = [STUBBORN, DAEMON] if sys.platform == "linux" else [STUBBORN]


def wait_until_gone(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(int(pid)).wait(30)
    assert not psutil.pid_exists(int(pid))


async def test_a_command_runs_in_the_workspace_and_streams(tmp_path, call):
    shell, streamed = shell_tool(tmp_path), []
    result = await call(shell, stream=streamed.append, command=r"pwd; printf 'é\377' >&2")
    assert result == "".join(streamed) == f"{tmp_path}\né\\xff"
    preview = await shell.preview({"command": "a\nb"})
    assert (preview.kind, preview.text, shell.options.needs_approval) == ("command", f"# in {tmp_path}\na\nb", True)


async def test_a_failure_gives_its_status_and_output(tmp_path):
    with pytest.raises(ToolError, match=r"Exit status 3\.\nwhy"):
        await shell_tool(tmp_path)(command="echo why; exit 3")


async def test_colours_are_taken_out_and_take_no_room(tmp_path):
    command = r"for n in $(seq 9000); do printf '\033[1;32m.\033[0m'; done; printf '\033[3'; sleep 0.1; printf 1mend"
    assert await shell_tool(tmp_path)(command=command) == "." * 9000 + "end"


async def test_there_is_no_input_and_no_terminal(tmp_path):
    assert await shell_tool(tmp_path)(command="cat; (: </dev/tty) 2>/dev/null || echo none") == "none\n"


async def test_keys_are_withheld(tmp_path, monkeypatch):
    names = ["API_KEY", "OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN", "AWS_SECRET_ACCESS_KEY", "AMPH_DATABASE_URL", "MINE"]
    for name in names:
        monkeypatch.setenv(name, f"withheld-value-{name}")
    monkeypatch.setenv("A_COPY", "withheld-value-API_KEY")
    monkeypatch.setenv("ORDINARY", "kept")
    command = "echo " + "".join(f"${name}" for name in (*names, "A_COPY", "ORDINARY"))
    assert await shell_tool(tmp_path, hide_env=["MINE"])(command=command) == "kept\n"


async def test_output_is_capped_and_keeps_both_ends(tmp_path, call):
    streamed = []
    result = await call(shell_tool(tmp_path), stream=streamed.append, command="echo first; seq 1000000; echo last")
    assert result.startswith("first\n") and result.endswith("last\n") and "not kept" in result
    assert len(result) < 61_000 and sum(map(len, streamed)) < 1_001_000


async def test_a_time_out_ends_everything(tmp_path):
    with pytest.raises(ToolError, match="Timed out after 2 s") as caught:
        await shell_tool(tmp_path, timeout=2)(command=STUBBORN)
    wait_until_gone(str(caught.value).split()[-1])


async def test_nothing_outlives_a_finished_command(tmp_path):
    wait_until_gone(await shell_tool(tmp_path)(command="sleep 600 & echo $!"))


@pytest.mark.parametrize("command", COMMANDS)
async def test_a_cancel_ends_everything(tmp_path, call, command):
    printed, loop = asyncio.Queue(), asyncio.get_running_loop()

    def stream(text):
        loop.call_soon_threadsafe(printed.put_nowait, text)

    task = asyncio.create_task(call(shell_tool(tmp_path), stream=stream, command=command))
    pid = await printed.get()
    task.cancel()
    await asyncio.wait([task])
    wait_until_gone(pid)


@pytest.mark.parametrize("command", COMMANDS)
def test_our_own_death_ends_everything(tmp_path, command):
    program = """
import asyncio, sys
from amph_tui.tools.spec import CallChannel, channel
from amph_tui.toolkits import shell_tool
channel.set(CallChannel(stream=lambda text: print(text, flush=True)))
asyncio.run(shell_tool(sys.argv[1])(command=sys.argv[2]))
"""
    with subprocess.Popen([sys.executable, "-c", program, tmp_path, command], stdout=subprocess.PIPE) as process:
        pid = process.stdout.readline()
        process.kill()
    wait_until_gone(pid)
