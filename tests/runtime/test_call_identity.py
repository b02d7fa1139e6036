"""Two identical calls in one decision differ only in their ids."""

from amph_tui import ScriptedLLM
from tests.rig import Rig, assert_checks, call, calls, finish, simple


def draw() -> str:
    """Draw a number."""
    return "seven"


class KeepsTheLast(simple()):
    async def action_tool_call(self, tool_list, context):
        return await super().action_tool_call(tool_list[-1:], context)


def start(past=(), **setup):
    llm = ScriptedLLM([calls(call("draw"), call("draw")), finish()])
    return Rig(KeepsTheLast(llm=llm), past=past, setup=setup, goal="g", tools=[draw])


async def test_the_call_that_a_hook_passes_on_is_the_one_that_runs():
    rig = start()
    await rig.end()
    assert {view.call: view.state for view in rig.state.calls} == {"c1": "dropped", "c2": "done"}
    assert [result.call for result in rig.state.history.steps[0].data.calls] == ["c2"]
    await assert_checks(start, rig)


async def test_a_format_1_run_that_ran_the_other_one_still_replays():
    rig = start()
    await rig.end()
    for event in rig.journal:
        if event.type in ("tool_started", "tool_finished"):
            event.call, event.place = "c1", event.place.replace("#1", "#0")
        elif event.type == "cancelled":
            event.call = "c2"
    await assert_checks(start, rig)
