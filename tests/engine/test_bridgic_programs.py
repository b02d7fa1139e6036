"""What programs written for Bridgic Amphibious 0.1 rely on, beyond the names."""

import threading

import pytest
from pydantic import BaseModel

from amph_tui import (
    ActionCall,
    AgentTrace,
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveWorker,
    ModelError,
    ScriptedLLM,
    think_unit,
)
from tests.rig import Rig, call, finish, simple


class OutOfStockError(Exception):
    def __init__(self, *, item):
        super().__init__(f"no {item}")
        self.item = item


@pytest.mark.parametrize(
    ("error", "attribute"),
    [
        (FileNotFoundError(2, "Gone", "a.txt"), "filename"),
        (OutOfStockError(item="tea"), "item"),
        (ModelError("busy", "busy"), "kind"),
        (KeyError("k"), "args"),
    ],
)
async def test_a_units_error_is_a_runtime_error_and_still_its_own_class(error, attribute):
    class Failing(CognitiveWorker):
        async def observation(self, context):
            raise error

    with pytest.raises(RuntimeError) as caught:
        await simple(worker=Failing())(llm=ScriptedLLM([])).arun(goal="g")
    assert isinstance(caught.value, type(error)) and str(caught.value) == str(error)
    assert getattr(caught.value, attribute) == getattr(error, attribute)


async def test_an_error_whose_class_takes_no_subclasses_is_the_cause_of_a_runtime_error():
    class Count(BaseModel):
        n: int

    class Failing(CognitiveWorker):
        async def observation(self, context):
            Count(n="many")

    with pytest.raises(RuntimeError, match="ValidationError") as caught:
        await simple(worker=Failing())(llm=ScriptedLLM([])).arun(goal="g")
    assert caught.value.__cause__.errors()


async def test_a_fault_in_build_messages_shows_the_users_own_line():
    class Failing(CognitiveWorker):
        async def build_messages(self, *parts):
            return {}["missing"]

    ended = await Rig(simple(worker=Failing.inline("Work."))(llm=ScriptedLLM([])), goal="g").end()
    assert "KeyError" in ended.reason and '{}["missing"]' in ended.detail


async def test_a_trace_is_built_saved_and_loaded_by_steps_and_phases(tmp_path):
    def double(n: int) -> int:
        return 2 * n

    class Agent(AmphibiousAutoma[CognitiveContext]):
        main = think_unit(CognitiveWorker.inline("Work."))

        async def observation(self, ctx):
            return "calm"

        async def on_agent(self, ctx):
            async with self.snapshot(goal="Double"):
                await self.main
            await self.main

    agent = Agent(llm=ScriptedLLM([call("double", "Twice", n=2), finish()]))
    await agent.arun(goal="g", tools=[double], trace_running=True)
    built = agent._agent_trace.build()
    first, last = built["steps"]
    assert (first.name, first.step_content, first.observation) == ("main", "Twice", "calm")
    assert (first.tool_calls[0].tool_result, last.output_type) == (4, "content_only")
    assert (built["phases"][0]["goal"], built["phases"][0]["steps"], built["orphan_steps"]) == (
        "Double",
        [first],
        [last],
    )
    agent.trace.save(tmp_path / "trace.json")
    assert AgentTrace.load(tmp_path / "trace.json")["steps"][0]["tool_calls"][0]["tool_arguments"] == {"n": 2}


async def test_a_workflow_may_hand_a_tool_an_object_that_cannot_be_copied():
    lock = threading.Lock()

    def is_it(thing) -> bool:
        return thing is lock

    class Flow(AmphibiousAutoma[CognitiveContext]):
        async def on_workflow(self, ctx):
            self.set_final_answer(str((yield ActionCall("is_it", thing=lock))[0].result))

    assert await Flow().arun(tools=[is_it]) == "True"
