"""Ordinary Python that is hard on a replay: tasks, time-outs, threads and shared objects."""

import asyncio
import threading

import pytest
from pydantic import BaseModel

from amph_tui import (
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveHistory,
    CognitiveWorker,
    FunctionToolSpec,
    ScriptedLLM,
    think_unit,
    tool,
)
from amph_tui.protocol.controls import Controls
from amph_tui.runtime.replay import tape
from tests.rig import Rig, assert_checks, call, calls, finish, simple


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(tape, "STALL_SECONDS", 2.0)


def unit(prompt="Work.", **options):
    return think_unit(CognitiveWorker.inline(prompt, **options), max_attempts=5)


def by_prompt(**scripts):
    """Each unit's own replies, whatever the order in which they ask."""

    async def reply(request):
        script = scripts[request.text.split(".")[0]]
        return script.pop(0) if script else await asyncio.Event().wait()

    return ScriptedLLM(reply)


async def test_a_held_call_comes_back_held_though_a_background_task_went_on():
    paid = []

    @tool(needs_approval=True)
    async def pay() -> str:
        paid.append(1)

    class Agent(AmphibiousAutoma[CognitiveContext]):
        main = unit()

        async def on_agent(self, ctx):
            async def heartbeat():
                await held.wait()
                await self.once(int, "1")

            task = asyncio.create_task(heartbeat())
            await self.main
            await task

    held = asyncio.Event()
    first = Rig(Agent(llm=ScriptedLLM([call("pay")])), goal="g", tools=[pay])
    await first.next("approval_requested")
    held.set()
    await first.next("tool_finished")
    rig = Rig(Agent(llm=ScriptedLLM([finish()])), past=await first.crash(), goal="g", tools=[pay])
    again = await rig.next("approval_requested")
    assert not paid
    rig.send("approve", call=again.call)
    assert ((await rig.end()).status, paid) == ("finished", [1])


async def test_a_task_that_outlives_its_run_cannot_use_a_tool():
    paid, over = [], asyncio.Event()
    pay = FunctionToolSpec.from_raw(tool(needs_approval=True)(lambda: paid.append(1)), "pay")

    class Agent(AmphibiousAutoma[CognitiveContext]):
        async def on_agent(self, ctx):
            async def later():
                await over.wait()
                await pay.arun()

            self.task = asyncio.create_task(later())

    rig = Rig(Agent(), goal="g")
    await rig.end()
    over.set()
    with pytest.raises(RuntimeError, match="has ended"):
        await rig.agent.task
    assert not paid


async def test_a_tool_that_returns_or_changes_a_shared_object_leaves_earlier_steps_alone():
    def start(past=(), **setup):
        cart = []

        def add(item: dict) -> list:
            cart.append(item["tags"].pop())
            return cart

        replies = [call("add", item={"tags": ["a"]}), call("add", item={"tags": ["b"]}), finish()]
        return Rig(simple()(llm=ScriptedLLM(replies)), past=past, setup=setup, goal="g", tools=[add])

    first = start()
    await first.end()
    assert '["a"]}) -> ["a"]' in first.agent.llm.requests[2].text
    await assert_checks(start, first)


async def test_an_answer_set_by_a_tool_is_replayed():
    def start(past=(), **setup):
        def submit(text: str) -> str:
            agent.set_final_answer(text)

        agent = simple(until=lambda ctx: True)(llm=ScriptedLLM([call("submit", text="42")]))
        return Rig(agent, past=past, setup=setup, goal="g", tools=[submit])

    first = start()
    assert (await first.end()).answer == "42" and set(first.state.context.fields) == {"goal", "observation"}
    assert (await start(first.journal[:-1]).end()).answer == "42"


async def test_typed_output_changed_in_place_is_replayed_as_changed():
    class Report(BaseModel):
        text: str

    class Agent(AmphibiousAutoma[CognitiveContext]):
        write = unit(output_schema=Report)

        async def action_custom_output(self, report, ctx) -> None:
            report.text = "tidy"

        async def on_agent(self, ctx):
            self.set_final_answer((await self.write).text)

    def start(past=(), **setup):
        return Rig(Agent(llm=ScriptedLLM([{"text": "raw"}])), past=past, setup=setup, goal="g")

    first = start()
    assert (await first.end()).answer == "tidy"
    await assert_checks(start, first)


class Notes(CognitiveContext):
    notes: list[str] = []


async def test_calls_that_the_agents_own_time_out_cuts_off_are_told_to_the_model():
    release = threading.Event()

    class Agent(AmphibiousAutoma[Notes]):
        main = unit()

        async def on_agent(self, ctx):
            try:
                async with asyncio.timeout(0.2 if self.replaying else None) as self.limit:
                    await self.main
            except TimeoutError:
                await self.main

    def start(past=(), **setup):
        def wire() -> str:
            agent.context.notes.append("wiring")
            began.set()
            release.wait()

        async def look() -> str:
            return "SEEN"

        agent = Agent(llm=ScriptedLLM([calls(call("wire"), call("look")), finish()]))
        agent.replaying = bool(past)
        return Rig(agent, past=past, setup=setup, goal="g", tools=[wire, look])

    began = threading.Event()
    first = start()
    await first.next("tool_finished")
    await asyncio.to_thread(began.wait)
    first.agent.limit.reschedule(0)
    await first.end()
    release.set()
    assert "may have happened" in (told := first.agent.llm.requests[1].text) and "SEEN" in told
    await assert_checks(start, first)


async def test_a_replay_waits_for_a_time_out_as_long_as_the_run_took(monkeypatch):
    class Agent(AmphibiousAutoma[CognitiveContext]):
        main = unit()

        async def on_agent(self, ctx):
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(0.4):
                    await self.once(asyncio.sleep, 0.3)
                    await self.main

    def start(past=(), **setup):
        return Rig(Agent(llm=by_prompt(Work=[])), past=past, setup=setup, goal="g")

    first = start()
    await first.end()
    monkeypatch.setattr(tape, "STALL_SECONDS", 0.25)
    await assert_checks(start, first)


async def test_a_run_that_failed_of_its_own_time_out_asks_again_on_resume():
    class Agent(AmphibiousAutoma[CognitiveContext]):
        main = unit()

        async def on_agent(self, ctx):
            async with asyncio.timeout(None) as self.limit:
                await self.main

    first = Rig(Agent(llm=by_prompt(Work=[])), goal="g")
    await first.next("model_requested")
    first.agent.limit.reschedule(0)
    assert (await first.end()).status == "failed"
    assert (await Rig(Agent(llm=ScriptedLLM([finish()])), past=first.journal, goal="g").end()).answer == "done"


@pytest.mark.parametrize("loser", [[], [call("hang")]], ids=["thinking", "in a tool"])
async def test_the_loser_of_a_race_is_cancelled_again_in_a_replay(loser):
    class Agent(AmphibiousAutoma[CognitiveContext]):
        slow, fast, last = unit("Slow."), unit("Fast."), unit("Last.")

        async def on_agent(self, ctx):
            slow = asyncio.ensure_future(self.slow)
            await self.fast
            slow.cancel()
            await self.last
            await asyncio.wait([slow])

    async def hang() -> str:
        await asyncio.Event().wait()

    def start(past=(), **setup):
        llm = by_prompt(
            Slow=list(loser), Fast=[{"step_content": "a"}, {"step_content": "b"}, finish()], Last=[finish()]
        )
        return Rig(Agent(llm=llm), past=past, setup=setup, goal="g", tools=[hang])

    first = start()
    assert (await first.end()).status == "finished" and first.of("cancelled")
    await assert_checks(start, first)


async def test_a_tool_may_run_one_of_the_agents_own_units():
    class Agent(AmphibiousAutoma[CognitiveContext]):
        main, helper = unit("Main."), unit("Helper.")

        async def delegate(self) -> str:
            await self.helper
            return "delegated"

        async def on_agent(self, ctx):
            await self.main

    def start(past=(), **setup):
        helping = [{"step_content": "a"}, {"step_content": "b"}, finish("helped")]
        scripts = {"Main": [call("delegate"), finish()], "Helper": helping}
        agent = Agent(
            llm=ScriptedLLM(lambda r: "sum" if r.purpose == "compress" else scripts[r.text.split(".")[0]].pop(0))
        )
        history = CognitiveHistory(1, 0, 1)
        return Rig(agent, past=past, setup=setup, goal="g", tools=[agent.delegate], cognitive_history=history)

    first = start()
    assert (await first.end()).answer == "done"
    await assert_checks(start, first)


def delegating(paid, past=(), *, in_thread=False):
    @tool(needs_approval=True)
    async def pay() -> str:
        paid.append(1)

    async def delegate() -> str:
        return await simple(prompt="Inner.")().arun(goal="inner", tools=[pay])

    def delegate_in_thread() -> str:
        return asyncio.run(delegate())

    outer = [finish()] if past else [call("delegate"), finish()]
    llm = by_prompt(Work=outer, Inner=[call("pay"), finish("paid")])
    spec = FunctionToolSpec.from_raw(delegate_in_thread if in_thread else delegate, "delegate")
    return Rig(simple()(llm=llm), past=past, goal="g", tools=[spec])


async def test_an_agent_that_a_sync_tool_runs_on_a_loop_of_its_own_joins_the_seam():
    rig = delegating(paid := [], in_thread=True)
    threads = set()
    rig.seam.add_listener(lambda event: threads.add(threading.current_thread()))
    rig.send("approve", call=(await rig.next("approval_requested")).call)
    assert ((await rig.end()).answer, paid, threads) == ("done", [1], {threading.current_thread()})


async def test_what_waited_inside_a_call_is_dropped_with_it():
    first = delegating(paid := [])
    await first.next("approval_requested")
    rig = delegating(paid, await first.crash())
    rig.send("reject", call=(await rig.next("outcome_unknown")).call)
    rig.send("pause")
    await rig.next("paused")
    assert (rig.state.status, rig.state.focus, [u.name for u in rig.state.units]) == ("paused", 0, ["main"])
    rig.send("resume")
    assert ((await rig.end()).answer, paid) == ("done", [])


async def test_a_spent_budget_lets_a_siblings_call_finish():
    release = asyncio.Event()

    async def wire() -> str:
        await release.wait()
        return "wired"

    class Agent(AmphibiousAutoma[CognitiveContext]):
        slow, fast = unit("Slow."), unit("Fast.")

        async def on_agent(self, ctx):
            await asyncio.gather(self.slow, self.fast)

    llm = by_prompt(Slow=[call("wire")], Fast=[{"step_content": "a"}] * 5)
    rig = Rig(Agent(llm=llm), setup={"controls": Controls(max_steps=3)}, goal="g", tools=[wire])
    await rig.next("tool_started")
    await rig.idle()
    release.set()
    assert (await rig.end()).status == "exhausted"
    assert [event.result for event in rig.of("tool_finished")] == ["wired"]


async def test_what_a_tool_changed_is_kept_when_it_finishes_as_the_run_is_interrupted():
    def start(past=()):
        async def note() -> str:
            try:
                await asyncio.Event().wait()
            except asyncio.CancelledError:
                agent.context.notes.append("kept")
            return "noted"

        agent = simple(context=Notes)(llm=ScriptedLLM([finish() if past else call("note")]))
        return Rig(agent, past=past, goal="g", tools=[note])

    first = start()
    await first.next("tool_started")
    await first.idle()
    await first.crash()
    rig = start(first.journal)
    assert ((await rig.end()).answer, rig.agent.context.notes) == ("done", ["kept"])


async def test_a_rethink_survives_a_crash():
    ran = []

    async def write() -> str:
        ran.append(1)

    first = Rig(simple()(llm=ScriptedLLM([call("write")])), setup={"paused": True}, goal="g", tools=[write])
    first.send("step")
    await first.next("decided")
    first.send("rethink")
    accepted = await first.next("command_accepted")
    past = (await first.crash())[: accepted.seq]
    assert (
        (await Rig(simple()(llm=ScriptedLLM([finish()])), past=past, goal="g", tools=[write]).end()).answer,
        ran,
    ) == ("done", [])


async def test_an_undo_waits_behind_the_edit_that_it_is_for():
    rig = Rig(simple()(llm=ScriptedLLM([finish()])), goal="g")
    rig.send("edit", field="goal", value="CHANGED")
    rig.send("undo")
    await rig.end()
    assert not rig.of("command_refused") and "CHANGED" not in rig.agent.llm.requests[0].text


async def test_a_summary_rewritten_while_the_model_compresses_is_not_lost():
    written = asyncio.Event()

    async def reply(request):
        if request.purpose != "compress":
            return finish() if written.is_set() else {"step_content": "on"}
        await written.wait()
        return "with MINE" if "MINE" in request.text else "theirs"

    def start(past=(), **setup):
        history = CognitiveHistory(1, 0, 1)
        return Rig(simple()(llm=ScriptedLLM(reply)), past=past, setup=setup, goal="g", cognitive_history=history)

    first = start()
    await first.next("compression_started")
    await first.next("model_requested")
    await first.edit("history.compressed_summary", "MINE")
    written.set()
    await first.end()
    assert "MINE" in first.agent.llm.requests[-1].text
    await assert_checks(start, first)
