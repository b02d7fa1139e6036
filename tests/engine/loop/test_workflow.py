import pytest

from amph_tui import ActionCall, AgentCall, AmphibiousAutoma, CognitiveContext, HumanCall, RunMode, ScriptedLLM, tool
from amph_tui.state.forking import fork_events
from tests.rig import Rig, call, finish, simple


def halve(n: int) -> int:
    if n % 2:
        raise ValueError("odd")
    return n // 2


def flow(*numbers, base=AmphibiousAutoma[CognitiveContext]):
    class Flow(base):
        async def on_workflow(self, ctx):
            got = []
            for n in numbers:
                got.append((yield ActionCall("halve", description=f"halve {n}", n=n))[0].result)
            self.set_final_answer(str(got))

    return Flow


async def test_a_workflow_needs_no_model():
    assert await flow(8, 2)().arun(tools=[halve]) == "[4, 1]"


@pytest.mark.parametrize("agent", [flow(3)(), flow(3, base=simple())()])
async def test_a_failed_step_raises_where_no_model_can_help(agent):
    with pytest.raises(RuntimeError, match="halve failed: ValueError: odd"):
        await agent.arun(tools=[halve])


async def test_the_model_repairs_a_step_and_a_success_resets_the_count():
    llm = ScriptedLLM([call("halve", n=4), finish("fixed"), call("halve", n=6), finish("fixed")])
    rig = Rig(flow(3, 2, 5, base=simple())(llm=llm), tools=[halve], max_consecutive_fallbacks=2)
    assert (await rig.end()).answer == "[2, 1, 3]"
    assert [event.kind for event in rig.state.fallbacks] == ["repair", "repair"] and "odd" in llm.requests[0].text
    again = Rig(flow(3, 2, 5, base=simple())(), past=rig.journal, tools=[halve], max_consecutive_fallbacks=2)
    assert (await again.end()).answer == "[2, 1, 3]"


async def test_on_agent_takes_over_at_the_limit_or_when_the_generator_raises():
    class Broken(simple()):
        async def on_workflow(self, ctx):
            yield ActionCall("halve", n=2)
            raise KeyError

    for kind in (flow(3, base=simple()), Broken):
        assert await kind(llm=ScriptedLLM([finish("taken over")])).arun(tools=[halve]) == "taken over"
    with pytest.raises(KeyError):
        await Broken(llm=ScriptedLLM([])).arun(tools=[halve], mode=RunMode.WORKFLOW)


async def test_a_rejection_stops_the_workflow_and_the_model_is_not_asked():
    @tool(needs_approval=True)
    def halve(n: int): ...

    llm = ScriptedLLM([])
    rig = Rig(flow(2, base=simple())(llm=llm), tools=[halve])
    rig.send("reject", call=(await rig.next("approval_requested")).call, reason="not today")
    ended = await rig.end()
    assert (ended.status, llm.requests) == ("stopped", []) and "not today" in ended.reason


async def test_workflow_steps_pause_step_and_fork():
    rig = Rig(flow(2, 4, 6)(), setup={"paused": True}, tools=[halve])
    rig.send("step")
    await rig.next("step_added")
    await rig.idle()
    assert len(rig.of("tool_started")) == 1
    rig.send("resume")
    await rig.end()
    fork = Rig(flow(2, 40)(), past=fork_events(rig.journal, 1, "r"), tools=[halve])
    assert ((await fork.end()).answer, len(fork.of("tool_started"))) == ("[1, 20]", 1)


async def test_an_agent_call_has_its_own_goal_and_history():
    class Mixed(AmphibiousAutoma[CognitiveContext]):
        async def on_workflow(self, ctx):
            yield ActionCall("halve", description="OUTSIDE", n=2)
            yield AgentCall(goal="SIDE JOB", tools=["halve"], max_attempts=3)
            yield ActionCall("halve", n=4)

    llm = ScriptedLLM([call("halve", n=8), finish()])
    rig = Rig(Mixed(llm=llm), tools=[halve])
    await rig.end()
    assert "SIDE JOB" in llm.requests[0].text and "OUTSIDE" not in llm.requests[0].text
    for cut in range(1, len(rig.journal)):
        replies = [call("halve", n=8), finish()][sum(e.type == "model_replied" for e in rig.journal[:cut]) :]
        if rig.journal[cut - 1].type != "tool_started":
            again = Rig(Mixed(llm=ScriptedLLM(replies)), past=rig.journal[:cut], tools=[halve])
            await again.end()
            assert [len(h.steps) for h in again.state.histories.values() if h.steps] == [2, 2], cut


class Asks(simple()):
    async def on_workflow(self, ctx):
        first = yield HumanCall("One?")
        yield AgentCall(max_attempts=2)
        self.set_final_answer(first + await self.request_human("Three?"))


def asking():
    return ScriptedLLM(lambda request: finish() if "TWO?" in request.text else call("request_human", prompt="Two?"))


async def test_without_an_operator_human_input_answers_all_three_kinds_of_question():
    class Answered(Asks):
        async def human_input(self, data):
            return data["prompt"].upper()

    assert await Answered(llm=asking()).arun() == "ONE?THREE?"


async def test_a_question_parks_the_run_and_comes_back_with_its_id():
    past = []
    for number, prompt in enumerate(("One?", "Two?", "Three?"), 1):
        parked = Rig(Asks(llm=asking()), past=past)
        parked.seam.hang_up()
        assert (await parked.end()).status == "parked"
        rig = Rig(Asks(llm=asking()), past=parked.journal)
        rig.send("answer", question=f"q{number}", text=prompt.upper())
        rig.seam.hang_up()
        await rig.end()
        assert (rig.of("human_asked")[0].question, rig.of("human_asked")[0].prompt) == (f"q{number}", prompt)
        past = rig.journal
    assert past[-1].answer == "ONE?THREE?"


async def test_a_question_may_time_out_and_does_so_again_in_a_replay():
    class Hasty(simple()):
        async def on_agent(self, ctx):
            with pytest.raises(TimeoutError):
                await self.request_human("Quick?", timeout=0.01)

    rig = Rig(Hasty())
    assert (await rig.end()).status == "finished"
    assert (await Rig(Hasty(), past=rig.journal, setup={"checking": True}).end()).status == "finished"
