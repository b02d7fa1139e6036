import pytest

from amph_tui import ScriptedLLM, agent_tool
from tests import team
from tests.rig import Rig, call, finish, simple


def test_the_tool_is_named_and_described_by_the_agent_and_takes_its_inputs():
    (spec,) = team.TOOLS
    assert (spec.tool_name, spec.tool_description) == ("analyst", "Studies one firm.")
    assert spec.tool_parameters["required"] == ["goal", "ticker"]
    assert spec.tool_parameters["properties"]["ticker"] == {"description": "The firm", "type": "string"}


@pytest.mark.parametrize(
    ("agent", "keywords", "says"),
    [
        (team.Analyst, {"inputs": ["tickr"]}, "Did you mean 'ticker'"),
        (team.Analyst, {"llm": ScriptedLLM([])}, "pass an instance"),
        (dict, {}, "takes a subclass"),
    ],
)
def test_a_mistake_is_named_when_the_tool_is_made(agent, keywords, says):
    with pytest.raises((TypeError, ValueError), match=says):
        agent_tool(agent, **keywords)


async def test_a_resume_goes_back_into_the_agent_without_asking_or_repeating():
    def start(past=()):
        return Rig(team.Lead(llm=ScriptedLLM(team.reply)), past=past, goal="File", tools=team.TOOLS)

    team.looked_up.clear()
    first = start()
    await first.next("approval_requested")
    while first.state.contexts[1].state == "running":
        await first.idle()
    second = start(await first.crash())
    second.send("approve", call=(await second.next("approval_requested")).call)
    assert (await second.end()).answer == "It is about twelve."
    assert sorted(team.looked_up) == ["NVK", "TLM"] and not second.of("outcome_unknown")
    assert len(second.state.contexts) == 3


async def test_an_instance_keeps_its_model_and_one_that_runs_out_fails_the_call():
    helper = simple(max_attempts=2)(llm=ScriptedLLM(lambda request: {"step_content": "Hm."}))
    lead = simple()(llm=ScriptedLLM([call("helper", goal="Go"), finish()]))
    await lead.arun(goal="Delegate", tools=[agent_tool(helper, name="helper")])
    assert "Simple did not finish. The unit main used all its 2 attempts" in lead.llm.requests[1].text
    assert helper.context is None
