import json
import os

import pytest

from amph_tui.toolkits import connect_servers, read_mcp_file
from tests.toolkits.mcp.scripted_server import entry


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return entry(tmp_path, tools={"read": {}, "read_all": {}, "wipe": {}}, shows=["A", "B", "C"])


async def use(data):
    """The names of the tools, what the server was started with, and all that was reported."""
    with open("mcp.json", "w", encoding="utf-8") as file:
        json.dump(data, file)
    servers, problems = read_mcp_file("mcp.json")
    async with connect_servers(servers, deadline=120) as connected:
        started = json.loads(await connected.tools[0]()) if connected.tools else None
        said = "\n".join([*map(str, problems), *connected.problems])
        return [tool.tool_name.removeprefix("s__") for tool in connected.tools], started, said


async def test_the_variables_of_editors(server, tmp_path, monkeypatch):
    monkeypatch.setenv("AMPH_INPUT_DESK_PIN", "heron-41")
    monkeypatch.setenv("WHO", "you")
    server["args"] += ["${workspaceFolder}${/}${workspaceFolderBasename}", "${userHome}${pathSeparator}"]
    server["env"] = {"A": "${input:desk-pin}", "B": "${input:region}", "C": "$WHO"}
    inputs = [{"id": "desk-pin", "type": "promptString", "password": True}, {"id": "region", "default": "north"}]
    _, started, said = await use({"inputs": inputs, "servers": {"s": server}})
    assert started["args"] == [str(tmp_path / tmp_path.name), os.path.expanduser("~") + os.sep]
    assert (started["env"], said) == ({"A": "heron-41", "B": "north", "C": "you"}, "")
    assert read_mcp_file("mcp.json")[0][0].secrets() == ["heron-41"]


async def test_an_env_file(server, tmp_path):
    (tmp_path / ".env").write_text('# note\r\nexport A="a b"\r\nB=file\r\nMY_TOKEN=heron-41\r\n', encoding="utf-8-sig")
    _, started, said = await use({"servers": {"s": server | {"envFile": "${workspaceFolder}/.env", "env": {"B": "b"}}}})
    assert (started["env"], said) == ({"A": "a b", "B": "b", "C": None}, "")
    assert read_mcp_file("mcp.json")[0][0].secrets() == ["heron-41"]
    (tmp_path / ".env").write_text("A=1\nno such line\n", encoding="utf-8")
    assert ".env:2: this is not NAME=VALUE" in (await use({"servers": {"s": server | {"envFile": ".env"}}}))[2]


@pytest.mark.parametrize("nest", [lambda servers: servers, lambda servers: {"servers": servers}])
async def test_the_form_of_opencode(server, monkeypatch, nest):
    monkeypatch.setenv("WHO", "you")
    local = {"type": "local", "command": [server["command"], *server["args"]], "environment": {"A": "{env:WHO}"}}
    servers = {"s": local | {"enabled": True, "timeout": 30000}}
    _, started, said = await use({"$schema": "a", "mcp": nest(servers)})
    assert (started["env"]["A"], said, read_mcp_file("mcp.json")[0][0].timeout) == ("you", "", 30)


def test_a_remote_server(tmp_path):
    servers = {name: {"type": "remote", "url": f"http://localhost/{name}"} for name in ("mcp", "sse")}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcp": servers}), encoding="utf-8")
    assert [server.type for server in read_mcp_file(tmp_path / "mcp.json")[0]] == ["http", "sse"]


@pytest.mark.parametrize(
    ("settings", "tools"),
    [
        ({"excludeTools": ["wipe"]}, ["read", "read_all"]),
        ({"disabledTools": ["wipe"], "excludeTools": "s__read"}, ["read_all"]),
        ({"includeTools": ["read", "wipe"], "excludeTools": ["wipe"]}, ["read"]),
        ({"enabled_tools": ["read*"]}, ["read", "read_all"]),
        ({"type": "local", "tools": ["*"]}, ["read", "read_all", "wipe"]),
        ({"type": "local", "tools": []}, []),
    ],
)
async def test_lists_of_tools(server, settings, tools):
    found, _, said = await use({"mcpServers": {"s": server | settings}})
    assert (found, said) == (tools, "")


@pytest.mark.parametrize(
    ("settings", "named", "starts"),
    [
        ({"excludeTools": ["wip"]}, "'wip', in the tools to exclude, is none of its tools. Did you mean 'wipe'?", True),
        ({"sandboxEnabled": True}, "sandboxEnabled is not a setting", True),
        ({"autoApprove": ["read"]}, "autoApprove is ignored", True),
        ({"headers": {"A": "a"}}, "headers is ignored", True),
        ({"timeout": "30000"}, "30000 seconds", True),
        ({"env": {"A": "${user_config.key}"}}, "${user_config.key} is not a variable", True),
        ({"excludeTool": ["wipe"]}, "excludeTool: there is no such field", False),
        ({"tools": ["read"], "includeTools": ["wipe"]}, "includeTools is a second list", False),
        (
            {"env": {"A": "${input:api-key}"}},
            "${input:api-key} has no value; set the variable AMPH_INPUT_API_KEY",
            False,
        ),
        ({"env": {"A": "${command:pick}"}}, "${command:pick} is not supported", False),
        ({"env": {"A": "{file:key.txt}"}}, "{file:key.txt} is not supported", False),
        ({"envFile": "absent.env"}, "absent.env", False),
    ],
)
async def test_what_has_no_effect_is_named(server, settings, named, starts):
    tools, _, said = await use({"mcpServers": {"s": server | settings}})
    assert named in said and bool(tools) == starts


async def test_the_rest_of_a_file(server):
    choice = {"excluded": ["t"], "serverCommand": "x"}
    tools, _, said = await use({"mcpServers": {"s": server, "t": server}, "mcp": choice, "excludeTools": ["wipe"]})
    assert (
        len(tools) == 3 and said == "mcp.json: only the MCP servers are read, and not excludeTools, mcp.serverCommand."
    )
