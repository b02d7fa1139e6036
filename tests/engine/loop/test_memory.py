import itertools

from amph_tui import CognitiveHistory, ModelError, ScriptedLLM, Skill
from tests.rig import Rig, call, finish, simple


def fetch(n: int) -> str:
    return f"{n:06}" * 50


def working(summary="ok", **options):
    count = itertools.count()

    def reply(request):
        if request.purpose == "compress":
            return summary() if callable(summary) else summary
        return call("fetch", "why " * 50, n=next(count))

    return ScriptedLLM(reply, **options)


def thinks(llm):
    return [request.text for request in llm.requests if request.purpose == "think"]


async def test_the_prompt_is_bounded_and_its_prefix_is_stable():
    llm = working()
    agent = simple(300)(llm=llm)
    await agent.arun(tools=[fetch])
    prompts = thinks(llm)
    assert len(agent.context.cognitive_history) == 300
    assert max(map(len, prompts)) < 1.1 * max(map(len, prompts[:50]))
    assert prompts[31].startswith(prompts[30].partition("\n\nLatest steps")[0])


async def test_a_failed_compression_is_tried_again_later():
    answers = iter([ModelError("busy"), "", "at last"])
    agent = simple(14)(llm=working(lambda: next(answers, "at last")))
    await agent.arun(tools=[fetch], cognitive_history=CognitiveHistory(1, 1, 2))
    assert (len(agent.context.cognitive_history), agent.context.cognitive_history.compressed_summary) == (14, "at last")


async def test_a_note_the_goal_a_pin_and_a_disclosed_skill_outlive_compressions():
    llm = working()
    keywords = {"skills": [Skill(name="s", content="THE SKILL")], "cognitive_history": CognitiveHistory(1, 1, 2)}
    rig = Rig(simple(12)(llm=llm), setup={"paused": True}, goal="THE GOAL", tools=[fetch], **keywords)
    rig.send("note", text="never touch a.txt")
    await rig.edit("skills.s.disclosed", True)
    rig.send("step")
    rig.send("step")
    await rig.next("step_added")
    await rig.edit("steps.0.pinned", True)
    rig.send("resume")
    await rig.end()
    assert len(rig.of("history_compressed")) >= 3
    assert all(part in thinks(llm)[-1] for part in ("never touch a.txt", "THE GOAL", "THE SKILL", fetch(0)))


async def test_steps_are_demoted_early_to_fit_the_window_and_that_replays():
    llm = working(window=1000)
    rig = Rig(simple(30)(llm=llm), tools=[fetch])
    await rig.end()
    assert rig.of("steps_demoted") and rig.of("history_compressed")
    assert max(event.tokens for event in rig.of("model_requested")) <= 800
    check = Rig(simple(30)(), past=rig.journal, setup={"checking": True}, tools=[fetch])
    assert (await check.end()).status != "failed"


async def test_a_provider_that_finds_the_prompt_too_long_gets_a_shorter_one():
    llm = ScriptedLLM([call("fetch", n=1), call("fetch", n=2), ModelError("too long", "too_long"), finish()])
    assert await simple()(llm=llm).arun(tools=[fetch]) == "done"
    assert len(llm.requests[3].text) < len(llm.requests[2].text)
