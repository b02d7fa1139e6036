"""Programs that subclass, patch or copy what we export."""

import asyncio
import copy
import time
from typing import Generic, TypeVar

import pytest

from amph_tui import (
    ActionCall,
    ActionResult,
    ActionStepResult,
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveHistory,
    CognitiveWorker,
    FunctionToolSpec,
    ScriptedLLM,
    Step,
    tool,
)
from tests.rig import Rig, call, calls, finish, simple


def send_mail() -> str:
    """Send the mail."""
    return "sent"


def wipe() -> str:
    """Wipe the disk."""
    return "wiped"


def acting(name):
    """A model in the action style that calls one tool and finishes, and the requests that it gets."""
    requests, replies = [], [{"tool": name, "arguments": {}}, {"tool": "finish", "arguments": {"answer": "Done"}}]
    return ScriptedLLM(lambda request: (requests.append(request), replies.pop(0))[1], reply_style="action"), requests


def offered(request):
    return {each["properties"]["tool"]["const"]: each["properties"]["arguments"] for each in request.schema["anyOf"]}


async def test_the_getitem_of_a_history_decides_what_the_model_sees():
    class Masked(CognitiveHistory):
        def __getitem__(self, index):
            return Step(content=super().__getitem__(index).content.replace("4111", "****"))

    history, seen = Masked(), []
    history.add(Step(content="card 4111"))
    llm = ScriptedLLM(lambda request: (seen.append(request.text), finish())[1])
    await simple()(llm=llm).arun(goal="g", cognitive_history=history)
    assert "card ****" in seen[0] and "4111" not in seen[0]


async def test_a_refused_edit_leaves_a_history_with_its_own_iteration_order_alone():
    class NewestFirst(CognitiveHistory):
        def __iter__(self):
            return reversed(self.get_all())

    history = NewestFirst()
    for content in "AB":
        history.add(Step(content=content))
    rig = Rig(simple()(llm=ScriptedLLM([])), setup={"paused": True}, goal="g", cognitive_history=history)
    assert (await rig.edit("nothing", 1)).type == "command_refused"
    assert [step.content for step in history.get_all()] == ["A", "B"]
    await rig.crash()


async def test_a_generic_mixin_does_not_choose_the_context():
    class Order(CognitiveContext):
        order: int = 7

    class Hooks(Generic[TypeVar("T")]): ...

    class Logging(Hooks[CognitiveContext]): ...

    class Agent(Logging, simple(context=Order)): ...

    agent = Agent(llm=ScriptedLLM([finish()]))
    await agent.arun(goal="g")
    assert agent.context.order == 7


async def test_a_setting_on_the_worker_class_reaches_a_workflows_steps(monkeypatch):
    class Flow(AmphibiousAutoma[CognitiveContext]):
        async def on_workflow(self, ctx):
            yield ActionCall("wipe")

    monkeypatch.setattr(CognitiveWorker, "enable_rehearsal", True, raising=False)
    rig = Rig(Flow(), tools=[wipe])
    assert (await rig.next("approval_requested", "tool_started")).type == "approval_requested"
    await rig.crash()


async def test_a_copy_of_an_agent_has_its_own_answer():
    agent = simple()(llm=ScriptedLLM([finish("first")]))
    await agent.arun(goal="g")
    other = copy.copy(agent)
    other._final_answer = "second"
    assert (agent.final_answer, other.final_answer) == ("first", "second")


async def test_a_hook_that_renames_ids_holds_back_only_what_it_drops():
    class Agent(simple()):
        async def before_action(self, pairs, ctx):
            for each, _ in pairs:
                each.id = f"trace-{each.id}"
            return pairs[:1]

    agent = Agent(llm=ScriptedLLM([calls(call("send_mail"), call("wipe")), finish()]))
    await agent.arun(goal="g", tools=[send_mail, wipe])
    (remark,) = agent.context.cognitive_history[0].metadata["remarks"]
    assert "your call to wipe" in remark


async def test_a_hooks_own_failure_is_not_reported_as_a_refusal():
    class Agent(simple()):
        async def action_tool_call(self, tool_list, context):
            ((made, _),) = tool_list
            named = {"tool_id": made.id, "tool_name": made.name, "tool_arguments": {}}
            return ActionResult(results=[ActionStepResult(**named, tool_result=None, success=False, error="HTTP 500")])

    llm, requests = acting("send_mail")
    await Agent(llm=llm).arun(goal="g", tools=[send_mail])
    assert offered(requests[1])["finish"]["properties"]["answer"] == {"type": "string"}


@pytest.mark.parametrize("name", ["checkout", "basket"])
async def test_a_call_that_may_have_happened_is_never_the_only_choice(name):
    @tool(timeout=0.01)
    def checkout() -> str:
        """Go to the till."""
        time.sleep(0.5)

    async def basket() -> str:
        """Take the basket to the till."""
        return await asyncio.ensure_future(FunctionToolSpec.from_raw(checkout).arun())

    llm, requests = acting(name)
    await simple()(llm=llm).arun(goal="g", tools=[checkout, basket])
    assert "finish" in offered(requests[1])
