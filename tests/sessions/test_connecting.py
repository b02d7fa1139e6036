import json
import sys

import pytest

from amph_tui.config.options import RunOptions
from amph_tui.journal.transfer import export_jsonl
from amph_tui.protocol import events as ev
from amph_tui.sessions import connecting
from amph_tui.testing import check_run
from tests.cli.driver import APPEND, PAY, calls, finish
from tests.sessions.test_client import to_the_end

# A server in a few lines, which starts at once. It answers only when the file that it is given exists.
SERVER = """
    import json, os, sys, time
    print("token:", os.environ.get("TICKET"), os.environ.get("DESK_TOKEN"), file=sys.stderr, flush=True)
    while not os.path.exists(sys.argv[1]):
        time.sleep(0.01)
    if open(sys.argv[1]).read() == "die":
        sys.exit()
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}
        },
        "tools/list": {"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "pong"}]},
    }
    for line in sys.stdin:
        if "id" in (asked := json.loads(line)):
            known = asked["method"] in results
            answer = {"result": results[asked["method"]]} if known else {"error": {"code": -32601, "message": "no"}}
            print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""
RELEASE = """
    async def release(word: str) -> str:
        "Let the slow server answer, and wait until it has."
        from amph_tui.runtime.interface import current_seam
        seam = current_seam()
        Path("word").write_text(word), Path("word").rename("go")
        while not (all(source.tools for source in seam.offered_tools.sources) or len(seam.state.warnings) > 1):
            await asyncio.sleep(0.01)
        return "released"
    TOOLS.append(release)
"""


@pytest.fixture
def servers(project, monkeypatch):
    monkeypatch.setattr(connecting, "STRAGGLER_SECONDS", 0)
    monkeypatch.setattr(connecting, "START_SECONDS", 120)
    project.write("server.py", SERVER)

    def write(settings=None, **awaited):
        named = {name: {"command": sys.executable, "args": ["server.py", file]} for name, file in awaited.items()}
        listed = {name: server | (settings or {}) for name, server in named.items()}
        return (project.write("mcp.json", json.dumps({"mcpServers": listed})),)

    return write


def test_a_slow_server_holds_up_nothing_and_joins_in_the_same_place_in_a_replay(project, client, servers):
    project.agent(calls(("release", {"word": "go"})), calls(("slow__ping", {})), finish(), more=RELEASE)
    state = to_the_end(client.start(RunOptions("agent.py", mcp=servers(quick="server.py", slow="go"))))
    assert "slow has not answered yet" in state.warnings[0].text
    assert [("quick__ping" in text, "slow__ping" in text) for text in project.requests] == [(True, False), (True, True)]
    check_run(project.write("run.jsonl", "\n".join(export_jsonl(client.store.events(state.run)))))
    assert to_the_end(client.resume("last", RunOptions(yes=True))).status == "finished"
    assert "pong" in project.requests[-1]
    assert [event.tools for event in client.store.events(state.run) if isinstance(event, ev.ToolsJoined)] == [
        ["slow__ping"]
    ]


def test_a_slow_server_that_then_dies_is_reported(project, client, servers):
    project.agent(calls(("release", {"word": "die"})), finish(), more=RELEASE)
    state = to_the_end(client.start(RunOptions("agent.py", mcp=servers(quick="server.py", slow="go"))))
    assert state.status == "finished"
    assert "slow: it closed the connection" in state.warnings[1].text


def test_a_resume_takes_on_a_new_server(project, client, servers):
    project.agent(calls(APPEND), calls(PAY), calls(("new__ping", {})), finish())
    to_the_end(client.start(RunOptions("agent.py")))
    assert to_the_end(client.resume("last", RunOptions(yes=True, mcp=servers(new="server.py")))).status == "finished"
    assert "pong" in project.requests[-1]


def test_what_a_server_prints_reaches_the_log_without_keys(project, client, servers, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    project.agent(finish())
    mcp = servers({"env": {"TICKET": "${OPENAI_API_KEY}", "DESK_TOKEN": "typed-in-the-file"}}, chatty="server.py")
    run = to_the_end(client.start(RunOptions("agent.py", mcp=mcp))).run
    assert client.log_path(run).read_text(encoding="utf-8").strip() == "token: *** ***"


def test_late_tools_wait_out_a_phase_that_has_its_own(project, client, servers):
    project.agent(calls(PAY), finish(), finish())
    narrowed = "async with self.snapshot(tools=[pay]):\n            await self.work\n        await self.work"
    project.change("await self.work", narrowed)
    to_the_end(client.start(RunOptions("agent.py")))
    to_the_end(client.resume("last", RunOptions(yes=True, mcp=servers(new="server.py"))))
    assert ["new__ping" in text for text in project.requests] == [False, False, True]
