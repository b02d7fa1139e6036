"""Earlier goals and answers stay in the prompt, and a conversation waits for the next."""

import pytest

from amph_tui import CognitiveHistory, ScriptedLLM
from tests.engine.styles.native.kit import native, read, reader, rewrites, thoughts
from tests.rig import Rig, assert_checks, finish, simple

GOALS = [f"Goal number {n}." for n in range(8)]
ANSWERS = [f"Answer number {n}." for n in range(8)]


async def converse(rig, goals):
    for goal in goals:
        await rig.next("follow_up_awaited")
        rig.send("follow_up", goal=goal)
    await rig.next("follow_up_awaited")
    rig.seam.interrupt()
    return await rig.end()


class Phased(simple()):
    async def on_agent(self, ctx):
        async with self.snapshot(goal="A part."):
            await self.main
        self.set_final_answer(ANSWERS[0])


@pytest.mark.parametrize("agent", [simple(), Phased])
@pytest.mark.parametrize("style", ["native", "decision", "action"])
async def test_they_stay_after_their_steps_have_been_summarised(style, agent):
    forms = {
        "native": str,
        "decision": finish,
        "action": lambda text: {"tool": "finish", "arguments": {"answer": text}},
    }
    left = map(forms[style], ["The part is done." if agent is Phased else ANSWERS[0], *ANSWERS[1:]])
    llm = ScriptedLLM(lambda request: next(left) if request.purpose == "think" else "A summary.", reply_style=style)

    def start(past=(), **setup):
        history = CognitiveHistory(working_memory_size=1, short_term_size=1, compress_threshold=2)
        return Rig(agent(llm), past=past, setup={"converses": True, **setup}, goal=GOALS[0], cognitive_history=history)

    ended = await converse(rig := start(), GOALS[1:])
    assert (ended.status, ended.answer) == ("finished", ANSWERS[-1]) and "A summary." in thoughts(llm)[-1].text
    for number, request in enumerate(thoughts(llm)[1:], start=1):
        said = [text for pair in zip(GOALS, ANSWERS[:number], strict=False) for text in pair] + [GOALS[number]]
        places = [request.text.index(text) for text in said]
        assert places == sorted(places)
    assert [each.earlier_answer for each in rig.state.follow_ups] == ANSWERS[:-1]
    await assert_checks(start, rig)


async def test_a_native_prompt_only_grows_and_says_each_thing_once():
    llm = native([each for n in range(3) for each in (read(n), ANSWERS[n])])
    await converse(Rig(simple()(llm), setup={"converses": True}, goal=GOALS[0], tools=[reader()]), GOALS[1:3])
    assert rewrites(llm) == [] and {llm.requests[-1].text.count(text) for text in (*GOALS[:3], *ANSWERS[:2])} == {1}


async def test_long_ones_are_cut_to_fit_the_window():
    llm = ScriptedLLM([finish("x" * 9000), finish("short"), finish()], window=8192)
    await converse(Rig(simple()(llm), setup={"converses": True}, goal="y" * 9000), GOALS[:2])
    assert GOALS[0] in llm.requests[-1].text and llm.requests[-1].text.count("y") < 3000


async def test_a_conversation_takes_edits_while_it_waits_and_survives_a_kill_there():
    llm = ScriptedLLM([finish("one"), finish("two")])
    rig = Rig(simple()(llm), setup={"converses": True}, goal="First.")
    assert (await rig.next("follow_up_awaited")).answer == "one" and rig.state.status == "waiting"
    await rig.edit("run.notes.0", "Be brief.")
    again = Rig(simple()(llm), past=await rig.crash(), setup={"converses": True}, goal="First.")
    assert (await converse(again, ["Second."])).answer == "two" and "Be brief." in llm.requests[1].text


async def test_it_finishes_when_the_operator_goes():
    rig = Rig(simple()(ScriptedLLM([finish("one")])), setup={"converses": True}, goal="First.")
    await rig.next("follow_up_awaited")
    rig.seam.hang_up()
    assert (await rig.end()).status == "finished"
