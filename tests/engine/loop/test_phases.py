import asyncio

import pytest

from amph_tui import AmphibiousAutoma, CognitiveContext, ScriptedLLM, Skill
from tests.rig import Rig, finish, simple


class Notes(CognitiveContext):
    topic: str = "none"
    found: list[str] = []


async def run(body, **fields):
    class Agent(AmphibiousAutoma[Notes]):
        on_agent = body

    agent = Agent()
    await agent.arun(goal="run", skills=[Skill(name="a"), Skill(name="b"), Skill(name="c")], **fields)
    return agent.context


async def test_named_fields_and_disclosures_come_back_also_after_an_exception():
    async def body(self, ctx):
        ctx.get_details("skills", 0)
        ctx.get_details("skills", 1)
        with pytest.raises(KeyError):
            async with self.snapshot(goal="outer", topic="tea", keep_revealed={"skills": [1]}):
                assert ctx.get_revealed_items() == [("skills", 1)]
                async with self.snapshot(goal="inner"):
                    assert (ctx.goal, ctx.topic, ctx.get_revealed_items()) == ("inner", "tea", [])
                    ctx.get_details("skills", 2)
                    ctx.found.append("kept")
                assert ctx.goal == "outer"
                raise KeyError

    context = await run(body)
    assert (context.goal, context.topic, context.found) == ("run", "none", ["kept"])
    assert context.get_revealed_items() == [("skills", 0), ("skills", 1)]


async def test_isolate_restores_changes_made_in_place():
    async def body(self, ctx):
        async with self.snapshot(isolate=True):
            ctx.found.append("lost")
            ctx.topic = "lost"

    context = await run(body, found=["before"])
    assert (context.found, context.topic) == (["before"], "none")


async def test_overlapping_phases_are_refused_and_corrupt_nothing():
    async def body(self, ctx):
        async def branch(goal):
            async with self.snapshot(goal=goal):
                await asyncio.sleep(0)

        first, second = await asyncio.gather(branch("a"), branch("b"), return_exceptions=True)
        assert first is None and "another task is in the phase 'a'" in str(second)

    assert (await run(body)).goal == "run"


async def test_a_misspelt_field_is_an_error():
    async def body(self, ctx):
        async with self.snapshot(topik="x"):
            pass

    with pytest.raises(ValueError, match="Did you mean 'topic'"):
        await run(body)


async def test_an_edit_ends_with_its_phase_or_shows_once_the_phase_exits():
    class Phased(simple()):
        async def on_agent(self, ctx):
            async with self.snapshot(goal="phase"):
                await self.main
            await self.main

    llm = ScriptedLLM([finish(), finish()])
    rig = Rig(Phased(llm=llm), setup={"paused": True}, goal="run")
    await rig.edit("goal", "NEW PHASE")
    await rig.edit("goal", "NEW RUN", scope="run")
    assert (rig.state.goal, rig.state.phases[1].goal) == ("NEW RUN", "NEW PHASE")
    rig.send("resume")
    await rig.end()
    assert [("NEW PHASE" in r.text, "NEW RUN" in r.text) for r in llm.requests] == [(True, False), (False, True)]
