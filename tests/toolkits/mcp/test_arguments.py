import json

import pytest

from amph_tui import LLM, ScriptedLLM
from amph_tui.engine.prompting.tool_text import arguments_schema, tool_text
from amph_tui.formats.run_format import in_format
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.rules import Rule
from amph_tui.runtime.control.rule_matching import judge
from amph_tui.tools.spec import ArgumentError
from stand_ins import STAND_INS, Reply
from tests.rig import Rig, simple

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
CITY = {"type": "object", "properties": {"city": TEXT}, "required": ["city"]}
DAYS = {"type": "object", "properties": {"days": NUMBER}, "required": ["days"]}
CLOSED = {"additionalProperties": False}
COMBINED = {
    "all": {"type": "object", "allOf": [CITY, DAYS]},
    "closed": {"allOf": [CITY | CLOSED, DAYS | CLOSED]},
    "nested": {"allOf": [{"$ref": "#/definitions/a"}, {"anyOf": [DAYS]}], "definitions": {"a": {"allOf": [CITY]}}},
    "ref": {"$ref": "#/$defs/a", "properties": {"days": NUMBER}, "$defs": {"a": CITY}},
    "any": {"anyOf": [CITY, DAYS]},
    "one": {"oneOf": [CITY, DAYS]},
    "then": CITY | {"if": {"required": ["city"]}, "then": DAYS},
    "wrapped": {"properties": {"city": {"allOf": [TEXT]}, "days": NUMBER}, "required": None},
}
LETTERS = {"properties": {"name": {"type": "string", "pattern": r"^\p{L}+$"}}}


def taking(schema):
    return {"t": {"type": "object", "properties": {"x": schema}}}


async def sent(tool, **arguments):
    return json.loads(await tool(**arguments))["arguments"]


async def test_parameters_are_shown_however_the_root_combines_them(serving):
    async with serving(tools=COMBINED) as tools:
        assert len(tools) == len(COMBINED)
        for tool in tools:
            text = tool_text(tool).replace("?", "")
            assert "city: string" in text and "days: integer" in text
            assert await sent(tool, city="Oslo", days="2") == {"city": "Oslo", "days": 2}
        both, either = tools[:2]
        assert arguments_schema(both)["required"] == ["city", "days"]
        assert "(city) or (days)" in tool_text(either) and await sent(either, days=1) == {"days": 1}
        with pytest.raises(ArgumentError, match="'days' is a required"):
            await both(city="Oslo")


@pytest.mark.parametrize("style", ["native", "decision", "action"])
async def test_every_style_shows_them(serving, style):
    async with serving(tools={"all": COMBINED["all"]}) as tools:
        rig = Rig(simple()(ScriptedLLM([])), goal="Go.", tools=tools, setup={"reply_style": style})
        await rig.end()
    prompt = "".join(section.text for section in rig.seam.state.prompt(rig.of("model_requested")[0].request))
    assert "city" in prompt and "days" in prompt


@pytest.mark.parametrize("kind", STAND_INS, ids=lambda kind: kind.__name__)
async def test_providers_take_them(serving, kind):
    async with serving(tools=COMBINED | {"letters": LETTERS}) as tools:
        with kind([Reply("", [("s__all", {"city": "Oslo", "days": 2})]), Reply("Done.")]) as server:
            llm = LLM(server.model, api_base=server.url, api_key="test-key", max_retries=0, reply_style="native")
            rig = Rig(simple()(llm), goal="Go.", tools=tools, setup={"controls": Controls(yes=True)}, patience=600)
            assert (await rig.end()).status == "finished"
    assert server.refusals == [] and rig.of("tool_finished")[0].success


async def test_a_run_of_an_earlier_format_keeps_its_definitions(serving):
    with in_format(2):
        async with serving(tools={"all": COMBINED["all"]}, instructions="Be brief.") as (tool,):
            assert tool.tool_parameters == {"type": "object", "properties": {}, "allOf": [CITY, DAYS]}
            assert tool.guidance == ""


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"pattern": r"^\p{L}+$"}, "Åse"),
        ({"pattern": r"^(?<year>\d{4})-\k<year>$"}, "2020-2020"),
        ({"pattern": r"^[^]*$"}, "a\nb"),
        ({"pattern": r"^\W$"}, "é"),
        ({"pattern": r"^\u{1F600}$"}, "😀"),
        ({"patternProperties": {r"^\p{L}$": TEXT}} | CLOSED, {"é": "a"}),
        ({"multipleOf": 0.01}, 0.07),
        ({"type": "string", "required": True, "description": None}, "a"),
        ({"minimum": 1, "exclusiveMinimum": True}, 2),
        ({"type": ["string", "null"]}, None),
        ({"type": ["string", "integer"]}, "5"),
    ],
)
async def test_what_a_server_may_accept_is_sent(serving, schema, value):
    async with serving(tools=taking(schema)) as (tool,):
        assert await sent(tool, x=value) == {"x": value} and "x?" in tool_text(tool)


async def test_a_pattern_that_providers_cannot_compile_is_told_and_checked(serving):
    async with serving(tools={"t": LETTERS}) as (tool,):
        assert arguments_schema(tool)["properties"]["name"] == TEXT | {"description": r"It must match ^\p{L}+$"}
        with pytest.raises(ArgumentError, match="does not match"):
            await tool(name="R2")


async def test_null_leaves_out_an_optional_argument(serving):
    rows = {"type": "array", "items": {"anyOf": [CITY | {"properties": {"city": TEXT, "days": NUMBER}}]}}
    schema = CITY | {"properties": {"city": TEXT, "mode": {"enum": ["wipe", "keep"], "default": "wipe"}, "rows": rows}}
    async with serving(tools={"t": schema}) as (tool,):
        given = {"city": "Oslo", "mode": None, "rows": [{"city": "Rome", "days": None}]}
        assert await sent(tool, **given) == {"city": "Oslo", "rows": [{"city": "Rome"}]}
        assert judge([Rule(effect="deny", tool="s__t", arguments={"mode": "wipe"})], tool, given)
        with pytest.raises(ArgumentError, match="'city' is a required"):
            await tool(city=None)
