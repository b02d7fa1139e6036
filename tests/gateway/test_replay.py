"""Resume, fork, check and eval, which start the program again."""

import json
import sys

import pytest

from stand_ins import Fault, Reply
from tests.cli.driver import of_type, posix_only, until
from tests.gateway.test_steering import LOOK, PAY, by_goal

pytestmark = posix_only
DONE = Reply("Settled.")
FAKE_LANGCHAIN = """
class BaseTool:
    name = "any"
    def __init__(self, function):
        self.function, self.name = function, function.__name__
    def run(self, tool_input, tool_call_id=None):
        return self.function(**tool_input)
    async def arun(self, tool_input, tool_call_id=None):
        return self.run(tool_input, tool_call_id=tool_call_id)
"""
ON_THE_FAKE = """
from langchain_core.tools.base import BaseTool
import shop
finish(agent(run=lambda name, arguments: str(BaseTool(shop.TOOLS[name]).run(json.loads(arguments)))))
"""


@pytest.fixture
def hooked(project, program):
    """A program whose tools pass through the hook, without the seconds that importing the real framework takes."""
    project.write("langchain_core/tools/base.py", FAKE_LANGCHAIN)
    return program(ON_THE_FAKE)


def export(project):
    return project.write("run.jsonl", project.amph("export", "last").stdout)


def test_a_fork_keeps_the_first_steps_and_runs_none_of_their_tools(project, serve, hooked):
    server = serve([LOOK, PAY, DONE, Reply("No refund.")])
    project.amph("wrap", *hooked)
    fork = project.start("fork", "last", "--at", "1")
    fork.expect("paused", cause="fork")
    fork.send("edit", field="steps.0.result", value="already refunded")
    fork.send("resume")
    assert fork.ends(0)["answer"] == "No refund."
    assert project.lines() == ["look_up 7", "refund 7 40"] and server.requests[-1].turns[-1].text == "already refunded"


def test_a_fork_that_skips_finished_calls_keeps_them_from_the_program(project, serve, program):
    server = serve([PAY, DONE, PAY, DONE])
    project.amph("wrap", *program())
    project.amph("fork", "last", "--at", "0", "--skip-finished")
    assert project.lines() == ["refund 7 40"] and server.requests[-1].turns[-1].text == "refunded 40"


def test_check_finds_a_changed_request_and_needs_no_key(project, serve, hooked, monkeypatch):
    server = serve([Fault(400, "No."), LOOK, PAY, DONE])
    project.amph("wrap", *hooked, status=1)
    project.amph("resume", "last")
    file = export(project)
    monkeypatch.delenv("OPENAI_API_KEY")
    assert project.amph("check", file, *hooked).stdout.startswith("ok")
    project.change("refund desk", "returns desk", "shop.py")
    changed = project.amph("check", file, *hooked, status=1).stdout
    assert "differs in instructions" in changed and "+You run a shop's returns desk." in changed
    assert "changed" in project.amph("check", file, "--", sys.executable, "-c", "pass", status=1).stdout
    assert len(server.requests) == 4 and project.lines() == ["look_up 7", "refund 7 40"]


def test_an_export_never_chooses_the_command_or_the_address(project, serve, hooked, monkeypatch, tmp_path):
    first = serve([LOOK, PAY])
    project.events("wrap", "--break", "refund", *hooked, status=3)
    file = export(project)
    assert "never chooses a command" in project.amph("check", file, status=2).stderr
    monkeypatch.setenv("AMPH_HOME", str(tmp_path / "elsewhere"))
    run = project.amph("import", file).stdout.strip()
    for verb in (["resume", run], ["fork", run, "--at", "1"]):
        assert "Give its command" in project.amph(*verb, "--yes", status=2).stderr
    second = serve([DONE])
    project.amph("resume", run, *hooked)
    assert (len(first.requests), len(second.requests)) == (2, 1) and project.lines() == ["look_up 7", "refund 7 40"]


def test_without_the_hook_a_person_is_asked_first(project, serve, program, monkeypatch):
    server = serve([LOOK, PAY, DONE])
    monkeypatch.setenv("STAMPED", "1")
    project.events("wrap", "--break", "refund", *(command := program()), status=3)
    assert "will run again" in project.amph("check", export(project), *command, status=2).stderr
    for reply, status in (("n", 2), ("y", 0)):
        assert project.lines() == ["look_up 7"]
        terminal = project.on_terminal("resume", "last", "--headless")
        terminal.sees("with all that they do: look_up")
        terminal.answers("Do that again? [y/N]", reply)
        terminal.ends(status)
    assert project.lines() == ["look_up 7", "look_up 7", "refund 7 40"] and len(server.requests) == 3
    assert "kept, though made with other results" in terminal.text


def test_a_hook_that_no_longer_fits_stops_the_replay_before_the_tool(project, serve, hooked):
    serve([LOOK, PAY, DONE])
    project.events("wrap", "--break", "refund", *hooked, status=3)
    project.change("tool_call_id=None", "call=None", "langchain_core/tools/base.py")
    output = project.amph("resume", "last", status=1).stdout
    assert "does not fit this version of LangChain" in output and "look_up would run again" in output
    assert project.lines() == ["look_up 7"]
    project.amph("resume", "last", "--rerun-tools")
    assert project.lines() == ["look_up 7", "look_up 7", "refund 7 40"]


@pytest.mark.parametrize(("verdict", "runs"), [("approve", 2), ("reject", 1)])
def test_a_call_that_was_cut_off_waits_for_a_person(project, serve, hooked, verdict, runs):
    server = serve([Reply(calls=[*LOOK.calls, *PAY.calls]), DONE])
    block = project.write("block refund 7 40", "")
    run = project.start("wrap", *hooked)
    run.expect("tool_finished", call="c1")
    until(lambda: len(project.lines()) == 2)
    run.kill()
    resumed = project.start("resume", "last")
    assert "The earlier program is still running" in resumed.expect("warned")["text"]
    block.unlink()
    resumed.expect("outcome_unknown", call="c2")
    resumed.send(verdict, call="c2")
    resumed.ends(0)
    assert project.lines() == ["look_up 7"] + ["refund 7 40"] * runs
    assert ("may have happened" in server.requests[-1].text) == (verdict == "reject")


def test_an_eval_gives_each_goal_to_the_program(project, serve, program):
    serve(by_goal)
    project.write("cases.csv", "goal,expected,must_call\nOrder 1,1 is done,look_up\nOrder 2,2 is lost,look_up\n")
    for code, more in (
        ("agent(sys.argv[1])", ["{goal}"]),
        ("agent(input())", []),
        ("agent(os.environ['AMPH_GOAL'])", []),
    ):
        report = json.loads(project.amph("eval", "cases.csv", "--json", *program(code), *more).stdout)
        assert report["pass_rate"] == 0.5
    assert sorted(project.lines()) == ["look_up 1"] * 3 + ["look_up 2"] * 3


def test_an_experiment_forks_the_program_with_an_edit(project, serve, hooked):
    serve(lambda request: LOOK if len(request.turns) == 1 else Reply("Kindly." if "kind" in request.system else "No."))
    project.amph("wrap", *hooked)
    edit = ["--edit", "instructions=Be kind.", "--expected", "Kindly", "--repeat", "1"]
    project.amph("experiment", "last", "--at", "1", *edit)
    assert sorted(run["answer"] for run in json.loads(project.amph("runs", "--json").stdout)) == [
        "Kindly.",
        "No.",
        "No.",
    ]
    assert project.lines() == ["look_up 7"]


RICH = {
    "pydantic-ai": """
        from pydantic import BaseModel
        from pydantic_ai import Agent, ModelRetry
        class Receipt(BaseModel):
            order: int
        def check(order: int) -> Receipt:
            note(f"check {order}")
            if order == 0:
                raise ModelRetry("No such order.")
            return Receipt(order=order)
        async def delegate() -> str:
            note("delegate")
            return (await Agent("openai-chat:gpt-5.4-mini").run("Inner.")).output
        agent = Agent("openai-chat:gpt-5.4-mini", tools=[check, delegate], output_type=Receipt, retries=3)
        result = agent.run_sync(GOAL)
        parts = [part for message in result.all_messages() for part in message.parts]
        finish([result.output, *(part.content for part in parts if part.part_kind == "tool-return")])
    """,
    "LangGraph": """
        from langchain.agents import create_agent
        from langchain.tools import ToolRuntime, tool
        from langchain_core.messages import ToolMessage
        from langchain_core.tools import ToolException
        from langchain_openai import ChatOpenAI
        from langgraph.types import Command
        model = ChatOpenAI(model="gpt-5.4-mini", use_responses_api=False)
        @tool(response_format="content_and_artifact")
        def check(order: int):
            "Check."
            note(f"check {order}")
            if order == 0:
                raise ToolException("No such order.")
            return "fine", {order: (1, 2)}
        check.handle_tool_error = True
        @tool
        def delegate(runtime: ToolRuntime) -> Command:
            "Delegate."
            note("delegate")
            message = ToolMessage(model.invoke("Inner.").text, tool_call_id=runtime.tool_call_id)
            return Command(update={"messages": [message]})
        state = create_agent(model, [check, delegate]).invoke({"messages": [{"role": "user", "content": GOAL}]})
        finish([(m.content, m.artifact, m.status) for m in state["messages"] if m.type == "tool"])
    """,
    "Agents SDK": """
        from agents import Agent, Runner, function_tool, set_default_openai_api
        set_default_openai_api("chat_completions")
        @function_tool
        def check(order: int) -> tuple:
            note(f"check {order}")
            return (order, 1 / order)
        inner, closer = (Agent(name, instructions=name, model="gpt-5.4-mini") for name in ("Inner", "Closer"))
        @function_tool
        async def delegate() -> str:
            note("delegate")
            return (await Runner.run(inner, "Inner.")).final_output
        result = Runner.run_sync(Agent("Desk", tools=[check, delegate], handoffs=[closer], model="gpt-5.4-mini"), GOAL)
        outputs = [item.output for item in result.new_items if item.type == "tool_call_output_item"]
        finish([result.last_agent.name, *outputs])
    """,
}


@pytest.mark.parametrize("framework", RICH)
def test_the_hook_serves_typed_values_errors_and_inner_agents(project, serve, frameworks, framework):
    calls = [("check", {"order": "seven"}), ("check", {"order": 0}), ("check", {"order": 7}), ("delegate", {})]
    endings = {
        "pydantic-ai": [Reply(calls=[("final_result", {"order": 7})])],
        "LangGraph": [DONE],
        "Agents SDK": [Reply(calls=[("transfer_to_closer", {})]), DONE],
    }
    server = serve([*(Reply(calls=[call]) for call in calls), Reply("From inside."), *endings[framework]])
    project.write("main.py", f"\n        from shop import *{RICH[framework]}")
    events = project.events("wrap", "--", frameworks, "main.py")
    assert [event["goal"] for event in of_type(events, "context_opened")] == ["Inner."]
    assert [event["success"] for event in of_type(events, "tool_finished")][:4] == [False, False, True, True]
    answer, asked = (project.folder / "answer.txt").read_text(), len(server.requests)
    (project.folder / "answer.txt").unlink()
    checked = project.amph("check", export(project), "--", frameworks, "main.py")
    assert checked.stdout.startswith("ok") and "not run again: Conversation #1" in checked.stderr
    assert (project.folder / "answer.txt").read_text() == answer and "From inside." in answer
    assert project.lines() == ["check 0", "check 7", "delegate"] and len(server.requests) == asked


def test_an_output_function_is_asked_about(project, serve, frameworks, program):
    serve([Reply(calls=[("final_result", {"order": 7, "amount": 40})])])
    program("from pydantic_ai import Agent\nAgent('openai-chat:gpt-5.4-mini', output_type=refund).run_sync(GOAL)")
    project.amph("wrap", "--", frameworks, "main.py")
    assert "final_result" in project.amph("resume", "last", status=2).stderr and project.lines() == ["refund 7 40"]


def test_a_tool_that_runs_with_no_call_behind_it_is_asked_about(project, serve, hooked, program):
    serve([Reply("Action: look_up")])
    project.amph(
        "wrap", *program("from langchain_core.tools.base import *\nagent()\nBaseTool(look_up).run({'order': 7})")
    )
    assert "all that they do: look_up." in project.amph("resume", "last", status=2).stderr


def test_a_program_that_keeps_its_own_history_is_stopped_before_any_call(project, serve, program):
    server = serve([LOOK, PAY])
    command = program("""
        history = json.load(open("kept")) if os.path.exists("kept") else []
        def run(**call):
            json.dump(history, open("kept", "w"))
            return run_tool(**call)
        agent(history=history, run=run)
    """)
    project.amph("wrap", "--break", "refund", *command, status=3)
    assert "a store of its own" in project.amph("resume", "last", "--yes", "--keep-results", status=1).stdout
    assert project.lines() == ["look_up 7"] and len(server.requests) == 2


def test_a_run_that_was_killed_inside_an_inner_agent_passes_check(project, serve, hooked, program):
    serve(by_goal)
    command = program("""
        from langchain_core.tools.base import BaseTool
        import shop
        def look_up(order):
            return agent("Order 2", run=hooked) if order == 1 else shop.look_up(order)
        def hooked(name, arguments):
            return str(BaseTool(look_up).run(json.loads(arguments)))
        agent("Order 1", run=hooked)
    """)
    project.amph("wrap", "--break", "cycle:3", *command, status=3)
    resumed = project.start("resume", "last")
    resumed.expect("outcome_unknown", call="c1")
    resumed.send("approve", call="c1")
    resumed.ends(0)
    assert project.amph("check", export(project), *command).stdout.startswith("ok") and project.lines() == ["look_up 2"]


def test_the_advice_after_a_change_does_not_promise_that_nothing_runs_again(project, serve, program):
    serve([LOOK, PAY])
    project.amph("wrap", "--break", "refund", *program(), status=3)
    program("agent(instructions='Be brief.')")
    stopped = project.amph("resume", "last", "--rerun-tools", status=1)
    assert "--accept-changes" in (said := stopped.stdout + stopped.stderr) and "may be done again" in said
