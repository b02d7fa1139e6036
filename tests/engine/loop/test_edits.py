import pytest
from pydantic import Field, field_validator

from amph_tui import CognitiveContext, CognitiveHistory, ScriptedLLM, Skill
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.prompts import to_messages
from tests.rig import Rig, call, finish, simple


class Order(CognitiveContext):
    count: int = Field(default=1, ge=0)
    code: str = "AB"

    @field_validator("code")
    @classmethod
    def _upper(cls, code):
        if not code.isupper():
            raise ValueError("codes are upper case")
        return code


def look(n: int) -> str:
    """LOOKS IT UP"""
    return f"result-{n}"


def start(past=(), **setup):
    def reply(request):
        made = len(rig.agent.context.cognitive_history)
        return (
            "SUMMED UP"
            if request.purpose == "compress"
            else call("look", f"why-{made}", n=made)
            if made < 3
            else finish()
        )

    keywords = {"skills": [Skill(name="my.skill", content="HOW TO")], "cognitive_history": CognitiveHistory(2)}
    rig = Rig(simple(context=Order)(llm=ScriptedLLM(reply)), past=past, setup=setup, goal="g", tools=[look], **keywords)
    return rig


async def paused_at_step_three():
    rig = start(controls=Controls(breakpoints=["cycle:4"]))
    await rig.next("paused")
    return rig


async def last_request(rig):
    rig.send("resume")
    assert (await rig.end()).status == "finished"
    return rig.agent.llm.requests[-1]


EDITS = [
    ("count", "7", "count:\n7", "count:\n1"),
    ("observation", "I SEE", "I SEE", None),
    ("worker.instructions", "REST.", "REST.", "Work."),
    ("steps.0.content", "REWRITTEN", "REWRITTEN", "why-0"),
    ("steps.2.results.0", "OTHER", "-> OTHER", "result-2"),
    ("steps.1.omitted", True, "why-2", "why-1"),
    ("steps.0.pinned", True, "result-0", None),
    ("history.compressed_summary", "IN SHORT", "IN SHORT", None),
    ("history.working_memory_size", 1, "result-2", "result-1"),
    ("skills.my.skill.disclosed", True, "HOW TO", None),
    ("skills.my.skill.description", "NEW WORDS", "NEW WORDS", None),
    ("skills.my.skill", None, "why-2", "my.skill"),
    ("tools.look.enabled", False, "why-2", "LOOKS IT UP"),
]


@pytest.mark.parametrize(("field", "value", "there", "gone"), EDITS)
async def test_an_edit_is_previewed_exactly_reaches_the_next_request_and_replays(field, value, there, gone):
    rig = await paused_at_step_three()
    previewed = await rig.edit(field, value, dry_run=True)
    assert (await rig.edit(field, value)).type == "context_edited"
    request = await last_request(rig)
    assert there in request.text and (gone is None or gone not in request.text)
    assert to_messages(rig.state.previewed(previewed.base, previewed.delta)) == request.messages
    assert to_messages(rig.state.prompt(rig.state.last_think)) == request.messages
    assert (await start(rig.journal, checking=True).end()).reason == ""


async def test_every_edit_can_be_undone():
    untouched = await last_request(await paused_at_step_three())
    rig = await paused_at_step_three()
    for field, value, _, _ in [*EDITS, ("history.compress", True, "", "")]:
        assert (await rig.edit(field, value)).type == "context_edited"
    rig.send("note", text="a note")
    for _ in range(len(EDITS) + 3):
        rig.send("undo")
    assert "no edit to undo" in (await rig.next("command_refused")).reason
    assert (await last_request(rig)).text == untouched.text


@pytest.mark.parametrize(
    ("field", "value", "said"),
    [
        ("count", -1, "greater than or equal to 0"),
        ("code", "ab", "codes are upper case"),
        ("cuont", 1, "Did you mean 'count'"),
        ("steps.9.content", "x", "from 0 to 2"),
        ("steps.0.pinned", "yes", "true or false"),
        ("history.working_memory_size", -1, "greater than"),
        ("skills.add", "/no/such/SKILL.md", "SKILL.md"),
        ("tools", [], "one by one"),
    ],
)
async def test_one_bad_change_refuses_them_all(field, value, said):
    rig = await paused_at_step_three()
    rig.send("edit", id="e", changes=[{"field": "goal", "value": "CHANGED"}, {"field": field, "value": value}])
    refused = await rig.next("command_refused")
    assert (refused.id, refused.field) == ("e", field) and said in refused.reason
    assert "CHANGED" not in (await last_request(rig)).text


async def test_compress_now_and_a_skill_from_a_file_that_is_gone_by_the_resume(tmp_path):
    path = tmp_path / "SKILL.md"
    path.write_text("---\nname: late\ndescription: ADDED LATE\n---\nbody", encoding="utf-8")
    rig = await paused_at_step_three()
    await rig.edit("skills.add", str(path))
    await rig.edit("history.compress", True)
    await rig.edit("steps.2.content", "MINE")
    path.unlink()
    resumed = start(await rig.crash())
    text = (await last_request(resumed)).text
    assert "ADDED LATE" in text and "SUMMED UP" in text and "why-0" not in text
    assert resumed.state.history.steps[2].original.content == "why-2"
