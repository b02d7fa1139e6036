import asyncio
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from amph_tui.formats.images import find_images
from amph_tui.toolkits import ServerConfig, connect_servers
from amph_tui.tools.spec import ArgumentError, OutcomeUnknownError, ToolError

AWKWARD = str(Path(__file__).with_name("awkward_server.py"))


def python(name, *args, **settings):
    return ServerConfig(name=name, command=sys.executable, args=list(args), **settings)


def by_name(connected):
    return {tool.tool_name: tool for tool in connected.tools}


@pytest.fixture
def url():
    with subprocess.Popen([sys.executable, AWKWARD, "http"], stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
        finally:
            process.kill()


async def test_the_git_server_of_the_mcp_project(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / "new.txt").write_text("x", encoding="utf-8")
    async with connect_servers([python("git", "-m", "mcp_server_git")], deadline=120) as connected:
        tools = by_name(connected)
        assert connected.problems == []
        await tools["git__git_add"](repo_path=str(tmp_path), files=["new.txt"])
        assert "new file:   new.txt" in await tools["git__git_status"](repo_path=str(tmp_path))
        with pytest.raises(ToolError):
            await tools["git__git_checkout"](repo_path=str(tmp_path), branch_name="absent")


async def test_pages_names_and_results(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("OPENAI_API_KEY", "withheld")
    monkeypatch.setenv("WHO", "you")
    server = python("a", AWKWARD, env={"GREETING": "${UNSET_HERE:-hello}-${WHO}"})
    async with connect_servers([server], tmp_path / "log", taken_names=["a__remote"], deadline=120) as connected:
        tools = by_name(connected)
        *names, renamed = tools
        assert names == ["a__about_me", "a__broken", "a__die", "a__double", "a__fail", "a__picture"]
        assert renamed.startswith("a__remote_") and tools[renamed].validate({"n": 1}) == {"n": 1}
        assert connected.problems == [] and tools["a__broken"].tool_parameters["properties"] == {"n": {}}
        assert all(t.options.needs_approval and not t.options.safe_to_repeat for t in connected.tools)
        assert await tools["a__double"](n="4") == '{"twice": 8}'
        lines = (await tools["a__picture"]()).splitlines()
        ((marker, image),) = find_images(lines).items()
        assert (image.data, image.media_type) == (b"GIF89a, a small one", "image/gif")
        assert lines[:2] == ["The page:", marker] and lines[4:] == ["[file:///a.gif]", marker]
        assert lines[2].startswith("[image, image/png, 3 bytes; not shown: this is not a PNG, JPEG, GIF or WebP image")
        assert lines[3] == "[image, image/png; not shown: its data is not valid base64]"
        with pytest.raises(ArgumentError, match="n: 'four' is not of type"):
            await tools["a__double"](n="four")
        with pytest.raises(ToolError, match="no luck"):
            await tools["a__fail"]()
        pid, *environment = (await tools["a__about_me"]()).split()
    assert environment == ["hello-you", "None"]
    assert not psutil.pid_exists(int(pid))
    assert "noise" in (tmp_path / "log").read_text(encoding="utf-8") and "noise" not in capfd.readouterr().err


async def test_a_death_in_mid_call_is_an_unknown_outcome_and_the_next_call_connects_again():
    async with connect_servers([python("a", AWKWARD)], deadline=120) as connected:
        tools = by_name(connected)
        with pytest.raises(OutcomeUnknownError):
            await tools["a__die"]()
        assert await tools["a__double"](n=1) == '{"twice": 2}'


async def test_http_among_broken_servers(url, monkeypatch):
    monkeypatch.setenv("TOKEN", "sesame")
    servers = [
        ServerConfig(name="web", url=url, headers={"Authorization": "Bearer ${TOKEN}"}),
        ServerConfig(name="locked", url=url),
        ServerConfig(name="absent", command="no-such-program --flag"),
        python("dead", "-c", "pass"),
        python("unset", "${UNSET_HERE}"),
    ]
    async with connect_servers(servers, deadline=120) as connected:
        tools, problems = by_name(connected), "\n".join(connected.problems)
        for cause in ("put its arguments in args", "dead: it closed", "locked: it refused access", "UNSET_HERE is not"):
            assert cause in problems
        assert await tools["web__double"](n=2) == '{"twice": 4}'
        with pytest.raises(OutcomeUnknownError):
            await tools["web__die"]()
        with pytest.raises(ToolError, match="was not sent"):
            await tools["web__double"](n=2)


async def test_a_silent_server_is_given_up_and_ended():
    before = psutil.Process().children()
    async with connect_servers([python("mute", "-c", "import time; time.sleep(600)")], deadline=0.2) as connected:
        assert connected.problems == ["MCP server mute: no answer within 0.2 s."]
    assert set(psutil.Process().children()) <= set(before)


async def test_a_cancel_while_connecting_leaves_no_server(tmp_path):
    async def connect():
        program = "import os, sys; print(os.getpid(), file=sys.stderr); sys.stdin.read()"
        async with connect_servers([python("mute", "-c", program)], log, deadline=120):
            pass

    log = tmp_path / "log"
    log.touch()
    task = asyncio.create_task(connect())
    while not log.read_bytes().endswith(b"\n"):
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled() and not psutil.pid_exists(int(log.read_bytes()))
