"""A launched run whose MCP server changes its list, and is then resumed, forked and checked."""

import json

import pytest

from amph_tui.config.options import RunOptions
from amph_tui.journal.transfer import export_jsonl
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Approve
from amph_tui.testing import check_run
from tests.cli.driver import PAY, calls, finish
from tests.sessions.test_client import to_the_end
from tests.toolkits.mcp.scripted_server import entry

NUMBER = {"properties": {"count": {"type": "integer"}}}
FIRST, SECOND = {"open": {}, "old": {}, "grow": {}}, {"open": {}, "new": NUMBER, "grow": NUMBER}
OPEN, NEW, GROW = ("s__open", {}), ("s__new", {"count": "2"}), ("s__grow", {"count": None})


@pytest.fixture
def serve(project):
    def write(settings=None, **script):
        server = entry(project.folder, **{"tools": FIRST, "changes": {"open": SECOND}} | script) | (settings or {})
        return (project.write("mcp.json", json.dumps({"mcpServers": {"s": server}})),)

    return write


@pytest.fixture
def park(project, client):
    """Run until the call after the one that changes the list is held."""

    def start(mcp, *script):
        project.agent(calls(OPEN), *script, finish())
        (held,) = to_the_end(client.start(RunOptions("agent.py", mcp=mcp))).pending.calls
        link = client.resume("last", RunOptions())
        link.send(Approve(call=held))
        assert len(outcomes(client, to_the_end(link).run)) == 1

    return start


def outcomes(client, run):
    return [event.result or event.error for event in client.store.events(run) if isinstance(event, ev.ToolFinished)]


def assert_replays(project, client, run):
    check_run(project.write("run.jsonl", "\n".join(export_jsonl(client.store.events(run)))))
    for at in range(3):
        fork = to_the_end(client.fork(run, at, RunOptions(yes=True)))
        assert fork.status == "finished" and not [each for each in fork.warnings if "kept" in each.text]
        check_run(project.write("run.jsonl", "\n".join(export_jsonl(client.store.events(fork.run)))))


def test_the_very_next_request_has_the_change(project, client, serve):
    project.agent(calls(OPEN), calls(NEW, GROW), finish())
    state = to_the_end(client.start(RunOptions("agent.py", mcp=serve(), yes=True)))
    shown = [[text in request for text in ("s__old(", "s__new(", "s__grow(count")] for request in project.requests]
    assert shown == [[True, False, False], [False, True, True], [False, True, True]]
    assert sorted(outcomes(client, state.run)[1:]) == [
        '{"tool": "grow", "arguments": {}}',
        '{"tool": "new", "arguments": {"count": 2}}',
    ]
    (joined,) = [event for event in client.store.events(state.run) if isinstance(event, ev.ToolsJoined)]
    assert (joined.tools, joined.removed) == (["s__grow", "s__new"], ["s__old"])
    assert_replays(project, client, state.run)


def test_a_resume_where_the_server_kept_the_change(project, client, serve, park):
    park(serve(persists=True), calls(NEW))
    state = to_the_end(client.resume("last", RunOptions(yes=True)))
    assert state.status == "finished" and outcomes(client, state.run)[-1].endswith('{"count": 2}}')
    assert_replays(project, client, state.run)


def test_a_resume_where_the_server_has_its_first_list_again(project, client, serve, park):
    park(serve(), calls(GROW, NEW), calls(("s__old", {})), calls(OPEN), calls(NEW))
    state = to_the_end(client.resume("last", RunOptions(yes=True)))
    _, *held, old, _, new = outcomes(client, state.run)
    assert sorted(held) == [
        "The MCP server does not offer s__new now. The call was not sent.",
        '{"tool": "grow", "arguments": {}}',
    ]
    assert state.status == "finished" and '"old"' in old and '"new"' in new
    assert_replays(project, client, state.run)


@pytest.mark.parametrize("servers", [{}, {"s": {"command": "no-such-program"}}])
def test_a_resume_without_the_server(project, client, serve, park, servers):
    park(serve(), calls(NEW))
    project.write("mcp.json", json.dumps({"mcpServers": servers}))
    state = to_the_end(client.resume("last", RunOptions(yes=True)))
    assert state.status == "finished" and "is not connected" in outcomes(client, state.run)[-1]
    assert_replays(project, client, state.run)


def test_a_tool_that_is_excluded_since_is_not_called(project, client, serve):
    project.agent(calls(("s__old", {})), calls(PAY), finish())
    to_the_end(client.start(RunOptions("agent.py", mcp=serve())))
    serve({"excludeTools": ["old"]})
    state = to_the_end(client.resume("last", RunOptions(yes=True)))
    assert "was not sent" in outcomes(client, state.run)[0] and "- s__old(" not in project.requests[-1]


def test_the_workspace_folder_is_the_runs_and_what_is_ignored_is_a_warning(project, client, serve):
    workspace = project.write("shop/.env", "A=a").parent
    project.agent(calls(OPEN), finish())
    mcp = serve({"cwd": "${workspaceFolder}", "envFile": ".env", "dev": {"watch": "*"}}, shows=["A"])
    state = to_the_end(client.start(RunOptions("agent.py", mcp=mcp, workspace=workspace, yes=True)))
    assert json.loads(outcomes(client, state.run)[0]) == {"args": [], "cwd": str(workspace), "env": {"A": "a"}}
    assert "dev is not a setting" in state.warnings[0].text
    assert "note" in project.amph("doctor", "--offline", "--mcp", "mcp.json").stdout.split("dev is")[0].splitlines()[-1]
