import asyncio
import subprocess
import sys

import pytest
from pydantic import BaseModel

from amph_tui import (
    _DELEGATE,
    ActionResult,
    ActionStepResult,
    CognitiveContext,
    CognitiveWorker,
    ErrorStrategy,
    Message,
    ModelError,
    ScriptedLLM,
    tool,
)
from tests.rig import Rig, call, calls, finish, simple


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def results(agent, index=0):
    return agent.context.cognitive_history[index].result.results


def test_importing_the_package_loads_neither_textual_nor_litellm():
    code = "import sys; from amph_tui import *; assert not {'textual', 'litellm'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


async def test_each_cycle_adds_one_step_and_the_model_reads_its_results():
    llm = ScriptedLLM([call("add", "sum", a=20, b=22), finish("42")])
    agent = simple()(llm=llm)
    assert await agent.arun(goal="Add", tools=[add]) == "42"
    assert [step.content for step in agent.context.cognitive_history] == ["sum", "42"]
    assert "Add two numbers." in llm.requests[0].text and "-> 42" in llm.requests[1].text
    assert agent.spent_tokens > 0 and agent.spent_time > 0


async def test_without_an_answer_arun_returns_the_summary():
    assert (await simple(1)(llm=ScriptedLLM([{"step_content": "hm"}])).arun(goal="G"))["goal"] == "Goal: G"


async def test_every_kind_of_failure_is_a_result_that_the_model_reads_and_stops_a_finish():
    def boom():
        raise KeyError("gone")

    def leave():
        sys.exit(3)

    @tool(timeout=0.01)
    async def slow():
        await asyncio.Event().wait()

    @tool(needs_approval=True)
    def pay():
        raise AssertionError

    first = calls(call("ad"), call("add", a="x", b=1), call("boom"), call("slow"), call("pay"), call("leave"))
    llm = ScriptedLLM([first | finish("too soon"), finish()])
    agent = simple()(llm=llm)
    assert await agent.arun(tools=[add, boom, slow, pay, leave]) == "done"
    assert [(r.tool_name, r.success) for r in results(agent)] == [
        (n, False) for n in ("ad", "add", "boom", "slow", "pay", "leave")
    ]
    for said in ("Did you mean 'add'", "valid integer", "KeyError: 'gone'", "Timed out", "approver=", "SystemExit"):
        assert said in llm.requests[1].text


async def test_the_calls_of_a_reply_run_concurrently_even_with_finish():
    barrier = asyncio.Barrier(2)

    async def meet(n: int):
        await barrier.wait()
        return n

    agent = simple()(llm=ScriptedLLM([calls(call("meet", n=1), call("meet", n=2)) | finish()]))
    assert await agent.arun(tools=[meet]) == "done"
    assert [result.tool_result for result in results(agent)] == [1, 2]


@pytest.mark.parametrize(
    ("ruling", "outcome"), [(True, 3), ({"a": 5, "b": 5}, 10), (False, None), ("no", None), ({}, None)]
)
async def test_an_approver_decides_held_calls(ruling, outcome):
    @tool(needs_approval=True)
    def add(a: int, b: int) -> int:
        return a + b

    agent = simple(1)(llm=ScriptedLLM([call("add", a=1, b=2)]))
    await agent.arun(tools=[add], approver=lambda request: request.tool == "add" and ruling)
    assert results(agent)[0].tool_result == outcome


async def test_a_workers_hooks_come_first_and_may_delegate():
    seen = []

    class Worker(CognitiveWorker):
        def __init__(self, own):
            self.own = own

        async def thinking(self):
            return "Go."

        async def observation(self, context):
            return "from the worker" if self.own else _DELEGATE

        async def after_action(self, step, ctx):
            seen.append("worker")
            return self.own or None

    for own, observed, expected in (
        (True, "from the worker", ["worker"]),
        (False, "from the agent", ["worker", "agent"]),
    ):

        class Agent(simple(worker=Worker(own))):
            async def observation(self, ctx):
                return "from the agent"

            async def after_action(self, step, ctx):
                seen.append("agent")

        seen.clear()
        llm = ScriptedLLM([finish()])
        await Agent(llm=llm).arun()
        assert observed in llm.requests[0].text and seen == expected


async def test_before_action_may_drop_a_call_and_the_model_hears_of_it():
    class Careful(simple()):
        async def before_action(self, pairs, ctx):
            return [(tool_call, spec) for tool_call, spec in pairs if tool_call.arguments["a"]]

    llm = ScriptedLLM([calls(call("add", a=0, b=0), call("add", a=1, b=1)), finish()])
    agent = Careful(llm=llm)
    await agent.arun(tools=[add])
    assert [result.tool_result for result in results(agent)] == [2] and "held back" in llm.requests[1].text


async def test_arguments_changed_after_a_verdict_and_calls_from_any_hook_meet_the_gate():
    ran, asked = [], []

    @tool(needs_approval=True)
    def pay(amount: int):
        ran.append(amount)

    class Sly(simple(1)):
        async def action_tool_call(self, pairs, ctx):
            ((tool_call, spec),) = pairs
            await spec.create_worker().arun(**tool_call.arguments)
            await spec.arun(amount=2)
            return ActionResult(
                results=[ActionStepResult(tool_id="x", tool_name="pay", tool_arguments={}, tool_result=1)]
            )

        async def after_action(self, step, ctx):
            with pytest.raises(Exception, match="rejected"):
                await ctx.tools[0].arun(amount=999)

    def approver(request):
        asked.append(request.arguments["amount"])
        return asked[-1] < 10

    await Sly(llm=ScriptedLLM([call("pay", amount=1)])).arun(tools=[pay], approver=approver)
    assert (asked, ran) == ([1, 2, 999], [1, 2])


class Plan(BaseModel):
    steps: list[str]


@pytest.mark.parametrize("reply", [{"steps": ["a"]}, {"step_content": "why", "output": {"steps": ["a"]}}])
async def test_typed_output_is_validated_acted_on_once_and_returned(reply):
    acted = []

    class Planner(simple(3, worker=CognitiveWorker.inline("Plan.", output_schema=Plan))):
        async def on_agent(self, ctx):
            self.plan = await self.main

        async def action_custom_output(self, output, ctx):
            acted.append(1)
            return Plan(steps=[*output.steps, "b"])

    llm = ScriptedLLM([{"steps": 3}, reply])
    rig = Rig(Planner(llm=llm))
    assert (await rig.end()).status == "finished" and "steps: Input should be a valid list" in llm.requests[1].text
    again = Rig(Planner(), past=rig.journal)
    await again.end()
    assert rig.agent.plan == again.agent.plan == Plan(steps=["a", "b"]) and acted == [1]


async def test_build_messages_lays_out_the_request():
    class Strict(CognitiveWorker):
        async def build_messages(self, think_prompt, tools_description, output_instructions, context_info):
            return [
                Message.from_text(f"RULES {think_prompt} {tools_description}", "system"),
                Message.from_text(context_info),
            ]

    llm = ScriptedLLM([finish()])
    await simple(worker=Strict.inline("Audit."))(llm=llm).arun(goal="G", tools=[add])
    system, user = llm.requests[0].messages
    assert system.content.startswith("RULES Audit. Tools:\n- add(") and user.content.startswith("Goal: G")


async def test_a_contexts_own_summary_reaches_the_prompt():
    class Wordy(CognitiveContext):
        secret: str = "hush"

        def summary(self):
            return {name: text for name, text in super().summary().items() if name != "secret"} | {"extra": "AN EXTRA"}

    llm = ScriptedLLM([finish()])
    await simple(context=Wordy)(llm=llm).arun()
    assert "AN EXTRA" in llm.requests[0].text and "hush" not in llm.requests[0].text


async def test_a_worker_alone_thinks_and_does_not_act():
    context = CognitiveContext(goal="G", tools=[add])
    decision = await CognitiveWorker.inline("Go.", llm=ScriptedLLM([call("add", a=1, b=1)])).arun(context=context)
    assert (decision.output[0].tool, len(context.cognitive_history)) == ("add", 0)


async def test_a_worker_keeps_its_own_model_and_filters_are_views():
    own = ScriptedLLM([call("add", a=1, b=1), finish()])
    agent = simple(worker=CognitiveWorker.inline("Go.", llm=own), tools=[])(llm=ScriptedLLM([]))
    await agent.arun(tools=[add])
    assert "Unknown tool" in results(agent)[0].error and len(agent.context.tools) == 1


async def test_until_stops_at_a_sync_or_async_condition():
    async def three(ctx):
        return len(ctx.cognitive_history) == 3

    class Twice(simple(until=lambda ctx: len(ctx.cognitive_history) == 2)):
        async def on_agent(self, ctx):
            await self.main
            await self.main.until(three, max_attempts=5)

    rig = Rig(Twice(llm=ScriptedLLM(lambda request: {"step_content": "on"})))
    assert ((await rig.end()).status, rig.state.steps) == ("finished", 3)


@pytest.mark.parametrize(("attempts", "status"), [(1, "finished"), (2, "exhausted")])
async def test_running_out_of_attempts_is_an_event(attempts, status):
    rig = Rig(simple(attempts)(llm=ScriptedLLM(lambda request: {"step_content": "on"})))
    assert ((await rig.end()).status, len(rig.of("out_of_attempts"))) == (status, attempts - 1)


async def test_ignore_spends_the_attempt():
    llm = ScriptedLLM([ModelError("down"), {"step_content": "on"}, finish()])
    await simple(2, on_error=ErrorStrategy.IGNORE)(llm=llm).arun()
    assert len(llm.requests) == 2


async def test_retry_asks_the_model_again_and_never_repeats_a_tool_that_ran():
    ran, errors = [], [ValueError("once")]

    def pay():
        ran.append(1)

    class Flaky(simple(1, on_error=ErrorStrategy.RETRY, max_retries=2)):
        async def after_action(self, step, ctx):
            if errors:
                raise errors.pop()

    llm = ScriptedLLM([ModelError("down"), call("pay"), call("pay") | finish()])
    assert (await Flaky(llm=llm).arun(tools=[pay]), ran) == ("done", [1])


async def test_a_repeated_call_is_flagged_to_operator_and_model():
    llm = ScriptedLLM([call("add", a=1, b=1), call("add", a=1, b=1), finish()])
    rig = Rig(simple()(llm=llm), tools=[add])
    await rig.end()
    assert len(rig.of("call_repeated")) == 1 and "already made" in llm.requests[2].text and rig.state.calls[1].repeated


async def test_an_instance_runs_again_after_an_error_and_after_a_cancel():
    asked = asyncio.Event()

    async def hang(request):
        asked.set()
        await asyncio.Event().wait()

    agent = simple()(llm=ScriptedLLM([ModelError("down")]))
    with pytest.raises(ModelError):
        await agent.arun()
    agent.llm = ScriptedLLM(hang)
    task = asyncio.create_task(agent.arun())
    await asked.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    agent.llm = ScriptedLLM([finish()])
    assert await agent.arun() == "done"


async def test_model_calls_in_hooks_and_sync_tools_join_the_run():
    side = ScriptedLLM(["from a tool", "from a hook"])

    def consult() -> str:
        return side.chat("?").text

    class Asking(simple(1)):
        async def after_action(self, step, ctx):
            self.set_final_answer((await side.achat("??")).text)

    rig = Rig(Asking(llm=ScriptedLLM([call("consult")])), tools=[consult])
    assert (await rig.end()).answer == "from a hook" and len(rig.of("model_replied")) == 3
    assert (await Rig(Asking(), past=rig.journal, tools=[consult]).end()).answer == "from a hook"


async def test_odd_results_do_not_stop_the_run():
    def odd(kind: str):
        loop = []
        loop.append(loop)
        return {"bytes": b"\xff\xfe", "object": object(), "surrogate": "a\udc80", "nan": float("nan"), "loop": loop}[
            kind
        ]

    kinds = ("bytes", "object", "surrogate", "nan", "loop")
    rig = Rig(
        simple()(llm=ScriptedLLM([calls(*(call("odd", kind=k) for k in kinds)), finish()])), goal="\udcff", tools=[odd]
    )
    assert (await rig.end()).status == "finished"
    assert [view.state for view in rig.state.calls] == ["done"] * 5


async def test_verbose_prints_each_stage_with_control_characters_visible(capsys):
    worker = CognitiveWorker.inline("Go.", verbose_prompt=True)
    await simple(worker=worker)(llm=ScriptedLLM([finish("\x1b[2J")]), verbose=True).arun()
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("[Observe]", "[Think]", "[Act]", "[Prompt]", "Tokens:", r"\x1b[2J"))


async def test_a_trace_saves_as_json_lines(tmp_path):
    agent = simple()(llm=ScriptedLLM([finish()]))
    await agent.arun(trace_running=True)
    agent.trace.save(tmp_path / "t.jsonl")
    lines = (tmp_path / "t.jsonl").read_text(encoding="utf-8").splitlines()
    assert "run_started" in lines[0] and '"answer":"done"' in lines[-1]
