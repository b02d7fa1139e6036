import asyncio
import sys
from pathlib import Path

import pytest

from amph_tui import ScriptedLLM
from amph_tui.protocol.controls import Controls
from amph_tui.toolkits import ServerConfig, connect_servers
from tests.cli.driver import calls, finish
from tests.rig import Rig, simple

NUMBER = {"properties": {"n": {"type": "integer"}}}
CHANGING = {
    "tools": {"open": {}, "old": {}, "other": {}},
    "changes": {"open": {"open": NUMBER, "new": {}, "other": {}}},
}


def names(tools):
    return [tool.tool_name for tool in tools]


async def test_instructions_name_their_server_and_are_bounded(serving):
    async with serving(tools={"a": {}, "b": {}}, instructions="Ask twice. " * 9000) as (a, b):
        assert a.guidance == b.guidance and len(a.guidance) < 4200
        assert a.guidance.startswith("The MCP server s says") and "Ask twice." in a.guidance
    async with serving(tools={"a": {}}) as (a,):
        assert (a.guidance, a.turn) == ("", "shared")


async def test_the_list_has_a_calls_change_when_the_call_returns(serving):
    async with serving(**CHANGING) as tools:
        _, opening, other = tools
        await opening()
        assert names(tools) == ["s__new", "s__open", "s__other"]
        assert "n" in tools[1].tool_parameters["properties"] and tools[2] is other


async def test_a_change_with_no_call_on_the_newest_protocol(tmp_path):
    args = [str(Path(__file__).with_name("growing_server.py")), str(tmp_path / "grow")]
    async with connect_servers([ServerConfig(name="s", command=sys.executable, args=args)], deadline=120) as connected:
        assert await connected.tools[0]() == "2\n3" and connected.tools[0].guidance.endswith("Ask twice.")
        (tmp_path / "grow").touch()
        while len(connected.tools) == 1:
            await asyncio.sleep(0.01)
        assert await connected.tools[0]() == "here"


@pytest.mark.parametrize(("chosen", "after"), [(3, ["s__open", "s__other", "s__new"]), (2, ["s__open"])])
async def test_an_agent_follows_its_own_servers_but_keeps_to_a_choice_of_tools(serving, chosen, after):
    async with serving(**CHANGING) as tools:
        llm = ScriptedLLM([calls(("s__open", {})), finish()])
        rig = Rig(simple()(llm), goal="Go.", tools=tools[:chosen], setup={"controls": Controls(yes=True)})
        assert (await rig.end()).status == "finished"
    assert [item.name for item in rig.seam.state.contexts[0].exposures["tools"]] == after
