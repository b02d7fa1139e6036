from amph_tui import CognitiveContext, CognitiveHistory, CognitiveWorker, LayeredExposure, ScriptedLLM, Skill, Step
from tests.rig import call, finish, simple

SKILLS = [Skill(name="first", description="About tea", content="BREW IT"), Skill(name="second", content="POUR IT")]


def acquire(field, index, **more):
    return {"details": [{"field": field, "index": index, **more}]}


async def run(replies, *, context=CognitiveContext, fields=None, unit=None, **worker):
    llm = ScriptedLLM(replies)
    agent = simple(context=context, worker=CognitiveWorker.inline("Go.", **worker), **unit or {})(llm=llm)
    await agent.arun(trace_running=True, **{"skills": SKILLS, **(fields or {})})
    return agent, llm.requests, [event.policy for event in agent.trace if event.type == "policy_fired"]


async def test_a_skill_is_disclosed_on_demand_and_stays():
    _, requests, _ = await run([acquire("skills", 0), {"step_content": "hm"}, finish()])
    assert "About tea" in requests[0].text
    assert ["BREW IT" in request.text for request in requests] == [False, True, True]
    assert ["details" in request.schema["properties"] for request in requests] == [True, False, True]


async def test_policies_fire_in_order_once_each_and_their_texts_reach_the_next_round():
    ran = []

    def act():
        ran.append(1)

    everything = call("act") | acquire("skills", 1) | {"rehearsal": "I FORESEE", "reflection": "I JUDGE"}
    _, requests, fired = await run(
        [everything] * 4 + [finish()], fields={"tools": [act]}, enable_rehearsal=True, enable_reflection=True
    )
    assert (fired, ran) == (["acquiring", "rehearsal", "reflection"], [1])
    assert "I FORESEE" in requests[3].text and "I JUDGE" in requests[3].text and "I FORESEE" not in requests[4].text
    assert set(requests[3].schema["properties"]) == {"step_content", "output", "finish"}


async def test_firing_closes_the_earlier_policies_and_blank_text_fires_nothing():
    replies = [{"rehearsal": " ", "reflection": "fine"}, finish() | acquire("skills", 0) | {"rehearsal": "late"}]
    agent, _, fired = await run(replies, enable_rehearsal=True, enable_reflection=True)
    assert (fired, agent.context.get_revealed_items()) == (["reflection"], [])


async def test_a_bad_index_and_a_filtered_skill_get_feedback():
    agent, requests, _ = await run([acquire("skills", 0), finish()], unit={"skills": ["second"]})
    assert "skills has no item 0" in requests[1].text and "tea" not in requests[1].text
    assert len(agent.context.skills) == 2


async def test_a_custom_layered_field_is_acquired_like_the_built_in_ones():
    class Pages(LayeredExposure[str]):
        def summary(self):
            return [page[:5] for page in self]

    class Book(CognitiveContext):
        pages: Pages = Pages()

    _, requests, _ = await run([acquire("pages", 0), finish()], context=Book, fields={"pages": ["Title and THE REST"]})
    assert ["THE REST" in request.text for request in requests] == [False, True]


async def test_a_huge_result_is_acquired_in_pages():
    history = CognitiveHistory()
    history.add(Step(result="a" * 8000 + "NEEDLE" + "b" * 100_000))
    replies = [
        acquire("cognitive_history", 0),
        {"step_content": "on"},
        acquire("cognitive_history", 0, page=2),
        finish(),
    ]
    _, requests, _ = await run(replies, fields={"cognitive_history": history})
    assert ["NEEDLE" in request.text for request in requests] == [False, False, False, True]
    assert "page 1 of 19" in requests[1].text and max(len(request.text) for request in requests) < 10_000
