import asyncio

import pytest

from amph_tui import AmphibiousAutoma, CognitiveContext, CognitiveHistory, ScriptedLLM, agent_tool
from amph_tui.journal.compare import compare, describe
from amph_tui.journal.markdown import export_markdown
from amph_tui.journal.skimming import skim
from amph_tui.journal.store import open_store
from amph_tui.protocol.controls import Controls
from amph_tui.state.agent_tree import (
    agents_in_order,
    calls_in_order,
    path_of,
    step_name,
    step_number,
    steps_in_order,
    top_step,
)
from amph_tui.state.past_states import PastStates
from amph_tui.state.run_state import RunState
from tests import team
from tests.journal.stories import keep
from tests.rig import Rig, assert_checks, call, finish, simple


def start(past=(), goal="Compare", other="TLM", **setup):
    lead = team.Lead(llm=ScriptedLLM(team.reply))
    return Rig(lead, past=past, setup=setup, goal=goal, other=other, tools=team.TOOLS)


async def finished(**keywords):
    rig = start(**keywords)
    assert (await rig.end()).status == "finished"
    return rig


async def test_parallel_agents_each_have_their_own_steps_calls_and_spending():
    state = (await finished()).state
    assert [path_of(state, branch.number) for branch in agents_in_order(state)] == [
        "Lead",
        "Lead › Analyst #1",
        "Lead › Analyst #2",
    ]
    assert [step_name(state, history, step.index) for history, step in steps_in_order(state)] == [
        *("step 0.0 of Analyst #1", "step 0.1 of Analyst #1", "step 0.0 of Analyst #2", "step 0.1 of Analyst #2"),
        *("step 0", "step 1"),
    ]
    tree = [
        (it.depth, state.calls[it.number].arguments["ticker"]) for it in calls_in_order(state, 0) if it.kind == "call"
    ]
    assert tree == [(0, "NVK"), (2, "NVK"), (0, "TLM"), (2, "TLM")]
    first, second = state.contexts[1], state.contexts[2]
    assert (first.answer, second.answer) == ("NVK looks fine.", "TLM looks fine.")
    own = sum(
        r.reply.usage.input_tokens + r.reply.usage.output_tokens for r in state.requests.values() if not r.context
    )
    assert 0 < own == state.spending.tokens - first.spending.tokens - second.spending.tokens
    assert [phase.steps for phase in state.phases.values()] == [2, 2]


async def test_agents_that_code_runs_nest_to_any_depth_under_the_step_to_come():
    class Middle(AmphibiousAutoma[CognitiveContext]):
        async def on_agent(self, ctx):
            await asyncio.gather(*(simple()(llm=ScriptedLLM([finish(name)])).arun(goal=name) for name in "ab"))

    async def delegate() -> str:
        return await Middle().arun(goal="Both")

    rig = Rig(simple()(llm=ScriptedLLM([call("nothing"), call("delegate"), finish()])), goal="Go", tools=[delegate])
    await rig.end()
    state = rig.state
    assert [(it.parent, it.call) for it in state.contexts.values()] == [(None, None), (0, "c2"), (1, None), (1, None)]
    history = state.contexts[3].history
    assert (step_name(state, history, 0), top_step(state, history, 0)) == ("step 1.0.0 of Simple #3", 1)


async def test_a_breakpoint_names_its_agent_and_an_edit_reaches_the_one_that_it_names():
    rig = start(goal="File", controls=Controls(breakpoints=["tool:file_report"], yes=True))
    paused = await rig.next("paused")
    assert paused.context == 2 and paused.reason.startswith("In Analyst #2: Breakpoint")
    assert (await rig.edit("ticker", "QSL")).context == 2
    assert (await rig.edit("depth", 5, context=0)).context == 0
    assert "There is no context 9" in (await rig.edit("ticker", "X", context=9)).reason
    rig.send("configure", breakpoints=[])
    rig.send("resume")
    await rig.end()
    assert [context.fields.get("ticker") for context in rig.state.contexts.values()] == [None, "NVK", "QSL"]
    await assert_checks(lambda past, **setup: start(past, goal="File", **setup), rig)


async def test_a_held_call_names_its_agent_and_an_ended_agent_takes_no_edit():
    rig = start(goal="File")
    held = await rig.next("approval_requested")
    while rig.state.contexts[1].state == "running":
        await asyncio.sleep(0.005)
    assert held.agent == "Analyst #2"
    assert "Analyst #1 has ended" in (await rig.edit("ticker", "X", context=1)).reason
    await rig.edit("depth", 2, context=0)
    assert not rig.state.held[0].stale
    await rig.crash()


async def test_diff_and_exports_use_the_numbers_of_the_tree_and_show_a_traceback():
    one, other = await finished(), await finished(other="XXX")
    assert "The runs part at step 0.0 of Analyst #2, after 2 nested steps alike." in describe(
        compare(one.journal, other.journal)
    )
    text = export_markdown(other.journal)
    assert "#### Step 0.1 of `Analyst #2`" in text and "**An agent began:** `Lead › Analyst #1`" in text
    (failed,) = (event for event in other.of("tool_finished") if not event.success)
    assert failed.traceback.startswith(f'  File "{team.__file__}", line ') and failed.traceback in text
    assert "return PRICES[ticker]" in failed.traceback and failed.traceback.endswith("KeyError: 'XXX'")


@pytest.mark.parametrize("left", range(0, 60, 3))
async def test_skimming_stops_rightly_in_the_middle_of_several_cycles(tmp_path, left):
    with open_store(tmp_path) as store:
        keep(store, (await finished()).journal)
        skimmed = skim(store, "r", left)
        assert skimmed == RunState.of(store.events("r")[: skimmed.seq])


async def test_each_past_state_has_the_spending_of_its_own_time():
    events, past = (await finished()).journal, PastStates(stride=3)
    past.extend(events)
    for steps in (5, 1, 6, 0, 3):
        assert past.after(steps) == RunState.of(events[: past.cut(steps)])


async def test_an_agent_that_is_resumed_before_its_first_step_keeps_its_step_numbers():
    def reply(request):
        return finish() if "filed" in request.text else call("file_report", text="A")

    def begin(past=()):
        helper = agent_tool(simple()(llm=ScriptedLLM(reply)), name="helper", tools=[team.file_report])
        lead = simple()(llm=ScriptedLLM([finish()] if past else [call("helper", goal="Go")]))
        return Rig(lead, past=past, goal="Delegate", tools=[helper])

    first = begin()
    await first.next("approval_requested")
    second = begin(await first.crash())
    second.send("approve", call=(await second.next("approval_requested")).call)
    assert (await second.end()).status == "finished"
    state = second.state
    assert [step_number(state, at, step.index) for at, step in steps_in_order(state)] == ["0.0", "0.1", "0", "1"]


async def test_so_does_a_phase_with_a_history_of_its_own():
    class Apart(simple()):
        async def on_agent(self, ctx):
            async with self.snapshot(cognitive_history=CognitiveHistory()):
                await self.main

    def begin(*replies, past=()):
        return Rig(Apart(llm=ScriptedLLM(list(replies))), past=past, goal="File", tools=[team.file_report])

    first = begin(call("file_report", text="A"))
    await first.next("approval_requested")
    second = begin(finish(), past=await first.crash())
    second.send("approve", call=(await second.next("approval_requested")).call)
    assert (await second.end()).status == "finished"
    state = second.state
    assert [step_number(state, at, step.index) for at, step in steps_in_order(state)] == ["0.0", "0.1"]
