import json

import pytest

from amph_tui.toolkits import ServerConfig, read_mcp_file


def read(tmp_path, data):
    (tmp_path / "mcp.json").write_text(json.dumps(data, indent=1), encoding="utf-16")
    return read_mcp_file(tmp_path / "mcp.json")


@pytest.mark.parametrize("section", ["mcpServers", "servers"])
def test_files_of_other_clients_load(tmp_path, section):
    entries = {
        "a": {"command": " run ", "args": [8], "env": {"DEBUG": True}, "cwd": "sub", "autoApprove": ["x"]},
        "b": {"type": "streamable-http", "url": "http://localhost/mcp", "description": "B"},
        "off": {"command": "run", "disabled": True},
    }
    assert read(tmp_path, {section: entries}) == (
        [
            ServerConfig(name="a", command="run", args=["8"], env={"DEBUG": "true"}, cwd=str(tmp_path / "sub")),
            ServerConfig(name="b", type="http", url="http://localhost/mcp"),
        ],
        [],
    )


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"comand": "x"}, ":7: mcpServers.bad.comand: there is no such field. Did you mean 'command'?"),
        ({"command": "x", "args": "-v"}, ":8: mcpServers.bad.args: Input should be a valid list"),
        ({}, ":6: mcpServers.bad: give either command"),
        ({"url": "localhost"}, "must start with http"),
        ("x", ":6: mcpServers.bad: Input should be"),
    ],
)
def test_one_broken_server_leaves_the_others(tmp_path, entry, message):
    servers, [problem] = read(tmp_path, {"mcpServers": {"good": {"command": "x"}, "bad": entry}})
    assert [server.name for server in servers] == ["good"]
    assert message in str(problem)


@pytest.mark.parametrize("data", [[], {"mcpserver": {}}, {"mcpServers": []}])
def test_a_file_of_another_shape_is_reported(tmp_path, data):
    servers, [problem] = read(tmp_path, data)
    assert not servers and "mcpServers" in problem.cause


def test_a_description_shows_what_runs_and_no_secret(monkeypatch):
    monkeypatch.setenv("T", "private")
    program = ServerConfig(name="a", command="x", args=["a b"], env={"TOKEN": "private", "KEY": "${T}", "MODE": "1"})
    assert program.describe() == "a: runs x 'a b' with TOKEN=***, KEY=${T}, MODE=1"
    remote = ServerConfig(name="b", url="https://me:private@localhost/?key=private&token=${T}")
    assert remote.describe() == "b: connects to https://***@localhost/?key=***&token=${T}"
