"""The seam's controls, on a wrapped program."""

import json
import re

import pytest

from stand_ins import Reply
from tests.cli.driver import of_type, posix_only, until

pytestmark = posix_only
LOOK, PAY = Reply("Looking.", [("look_up", {"order": 7})]), Reply("Paying.", [("refund", {"order": 7, "amount": 40})])


def by_goal(request):
    """Looks up the order that the goal names, and then answers."""
    order = int(re.search(r"\d+", request.turns[0].text)[0])
    return (
        Reply(f"Order {order} is done.")
        if request.turns[-1].role == "tool"
        else Reply(calls=[("look_up", {"order": order})])
    )


def test_a_step_is_a_reply_with_its_results_and_has_a_cost(project, serve, program):
    server = serve([LOOK, PAY, Reply("Settled.")])
    events = project.events("wrap", *program())
    steps = [event["step"] for event in of_type(events, "step_added")]
    assert [step["content"] for step in steps] == ["Looking.", "Paying.", "Settled."]
    assert [call["result"] for step in steps[:2] for call in step["calls"]] == [
        '{"order": 7, "total": 40}',
        "refunded 40",
    ]
    usage, asked = of_type(events, "model_replied")[0]["usage"], server.requests[0]
    assert usage["cost"] == pytest.approx(asked.input_tokens * 0.75e-6 + asked.output_tokens * 4.5e-6)
    assert (events[0]["agent"], events[0]["mode"], events[-1]["answer"]) == ("main.py", "wrapped", "Settled.")
    for form in ("md", "html"):
        assert "refunded 40" in project.amph("export", "last", "--format", form).stdout
    serve([LOOK, Reply("No refund.")])
    other = project.events("wrap", *program())[0]["run"]
    assert "No refund." in project.amph("diff", events[0]["run"], other).stdout


def test_the_exit_status_decides_and_the_output_is_in_the_log(project, serve, program):
    serve([Reply("Done.")])
    done = project.amph("wrap", *program("agent()\nprint('last words')\nsys.exit(7)"), status=1)
    assert "The program exited with status 7.\nlast words" in done.stdout
    assert "last words" in (project.folder / re.search(r"Log: (.*)", done.stdout)[1]).read_text()


def test_stepping_a_breakpoint_and_an_edit_that_drops_the_answer(project, serve, program):
    server = serve([LOOK, PAY, Reply("Wrong."), Reply("Right.")])
    run = project.start("wrap", "--paused", "--break", "refund", *program())
    run.expect("cycle_started")
    run.send("edit", field="goal", value="Settle order 7 kindly.")
    run.send("step")
    run.expect("decided")
    assert [request.turns[0].text for request in server.requests] == ["Settle order 7 kindly."] and not project.lines()
    run.send("resume")
    run.expect("paused", breakpoint="tool:refund")
    assert project.lines() == ["look_up 7"]
    run.send("step")
    run.send("step")
    run.expect("decided", content="Wrong.")
    run.send("edit", field="steps.0.omitted", value=True)
    run.expect("decision_dropped")
    run.send("resume")
    run.ends(0)
    assert project.lines("answer.txt") == ["Right."]
    assert "Looking." not in server.requests[-1].text and "Wrong." not in server.requests[-1].text


def test_an_edit_can_be_previewed_and_undone(project, serve, program):
    server = serve([LOOK, PAY, Reply("Done.")])
    run = project.start("wrap", "--rehearse", *program())
    run.expect("approval_requested", call="c1")
    run.send("approve", call="c1")
    run.expect("approval_requested", call="c2")
    run.send("edit", field="steps.0.result", value="previewed", dry_run=True)
    assert "previewed" in json.dumps(run.expect("edit_previewed")["delta"])
    run.send("edit", field="steps.0.result", value="undone")
    run.send("undo")
    run.send("approve", call="c2", arguments={"order": 7, "amount": "a lot"})
    assert "amount" in run.expect("command_refused")["reason"]
    run.send("approve", call="c2")
    run.ends(0)
    assert server.requests[-1].turns[2].text == '{"order": 7, "total": 40}'


def test_a_rule_refuses_a_call_and_endless_refusals_pause_the_run(project, serve, program):
    server = serve(lambda request: PAY)
    deny = {"type": "add_rule", "rule": {"effect": "deny", "tool": "refund", "arguments": {"amount": "40"}}}
    events = project.events("wrap", *program(), commands=[deny], status=3)
    assert "refused 5 times running" in events[-1]["reason"]
    assert len(server.requests) == 5 and "a rule forbids it" in server.requests[-1].text and not project.lines()


def test_a_budget_ends_the_run_even_inside_a_tool(project, serve, program):
    server = serve(by_goal)
    command = program("agent('Order 1', run=lambda **call: agent('Order 2'))")
    assert project.events("wrap", "--max-steps", "1", *command, status=4)[-1]["limit"] == "budget"
    assert len(server.requests) == 2


def test_a_budget_in_dollars_needs_a_price(project, serve, program):
    server, command = serve(by_goal), program()
    assert project.events("wrap", "--model", "mine", "--max-cost", "1", *command, status=1)[-1]["limit"] == "price"
    prices = ["--model-option", "input_cost_per_token=1", "--model-option", "output_cost_per_token=1"]
    project.amph("resume", "last", *prices, status=4)
    assert [request.model for request in server.requests] == ["mine"]


def test_conversations_at_once_are_separate_agents_and_replay_in_any_order(project, serve, program, monkeypatch):
    server = serve(by_goal)
    command = program("""
        from concurrent.futures import ThreadPoolExecutor
        goals = ["Order 1", "Order 2", "Order 2", "Order 3"]
        if os.environ.get("BACKWARDS"):
            finish([agent(goal) for goal in reversed(goals)][::-1])
        else:
            finish(list(ThreadPoolExecutor().map(agent, goals)))
    """)
    events = project.events("wrap", *command)
    assert len(of_type(events, "context_opened")) == len(of_type(events, "context_closed")) == 3
    assert sorted(event["history"] for event in of_type(events, "step_added")) == [0, 0, 1, 1, 2, 2, 3, 3]
    answers = project.lines("answer.txt")
    project.write("run.jsonl", project.amph("export", "last").stdout)
    monkeypatch.setenv("BACKWARDS", "1")
    assert project.amph("check", "run.jsonl", "--yes", *command).stdout.startswith("ok")
    assert project.lines("answer.txt") == answers and len(server.requests) == 8


def test_a_chat_goes_on_in_its_own_agent_and_takes_input(project, serve, program):
    server = serve(lambda request: Reply(f"You said {request.turns[-1].text.splitlines()[0]}."))
    command = program("""
        agent("Warm up")
        history = []
        for line in sys.stdin:
            note(agent(line.strip(), history=history))
    """)
    run = project.start("wrap", *command)
    run.send("input", text="one\n")
    run.expect("context_closed", context=1)
    run.send("note", text="Be brief.")
    run.send("input", text="two\nthree\n", end=True)
    run.ends(0)
    assert project.lines() == ["You said one.", "You said two.", "You said three."]
    assert len(of_type(run.seen, "context_opened")) == 1 and len(of_type(run.seen, "context_reopened")) == 2
    assert server.requests[-1].text.startswith(server.requests[-2].text) and "Be brief." in server.requests[-2].text
    assert [e["value"] for e in of_type(run.seen, "context_changed") if e["field"] == "observation"][-1] == "three"
    project.amph("resume", "last", "--rerun-tools")
    assert project.lines()[3:] == project.lines()[:3] and len(server.requests) == 4


def test_piped_input_reaches_the_program_and_its_fork(project, serve, program):
    serve(by_goal)
    project.amph("wrap", *program("finish(agent(sys.stdin.read()))"), input="Order 5")
    project.amph("fork", "last", "--at", "0")
    assert project.lines() == ["look_up 5", "look_up 5"]


def test_every_reply_can_be_held_for_a_program_that_acts_on_text(project, serve, program):
    server = serve(lambda request: Reply("run: ls" if "Too risky." in request.text else "run: rm -rf data"))
    command = program("""
        messages = [{"role": "user", "content": "Tidy up."}]
        for _ in range(2):
            messages += [said := ask(messages), {"role": "user", "content": "Exit status 0."}]
            note(said["content"])
    """)
    run = project.start("wrap", "--hold-replies", *command)
    assert run.expect("approval_requested", tool="reply")["arguments"] == {"text": "run: rm -rf data"}
    run.send("reject", call="c1", reason="Too risky.")
    run.expect("approval_requested", call="c2")
    run.send("approve", call="c2", arguments={"text": "run: ls data"})
    run.expect("approval_requested", call="c3")
    run.send("approve", call="c3")
    run.ends(0)
    assert project.lines() == ["run: ls data", "run: ls"] and not of_type(run.seen, "warned")
    assert [turn.text for turn in server.requests[-1].turns[1::2]] == ["run: rm -rf data", "run: ls data"]
    assert "Your reply was not passed on: the operator rejected it. Reason: Too risky." in server.requests[-1].text
    assert "with the model's text" in project.amph("resume", "last", status=2).stderr and len(project.lines()) == 2
    project.amph("resume", "last", "--rerun-tools")
    assert project.lines()[2:] == ["run: ls data", "run: ls"] and len(server.requests) == 3
    assert "--hold-replies" in project.amph("wrap", *command).stdout


def test_edited_instructions_stay_with_their_agent_after_a_handoff(project, serve, program):
    server = serve(lambda request: Reply(f"Reply {len(request.turns)}."))
    command = program("""
        history = []
        for instructions in ("You sort a shop's mail. It is 9:00.", "You sort a shop's mail. It is 9:01.", "Pay."):
            history[:1] = [{"role": "system", "content": instructions}]
            agent(history=history)
    """)
    run = project.start("wrap", "--paused", *command)
    run.expect("cycle_started")
    run.send("edit", field="worker.instructions", value="Sort with care.")
    run.send("resume")
    run.ends(0)
    assert [request.system for request in server.requests] == ["Sort with care.", "Sort with care.", "Pay."]
    assert "Your edit does not replace these" in of_type(run.seen, "warned")[-1]["text"]


def test_alike_instructions_with_other_tools_are_another_agents(project, serve, program):
    server = serve(lambda request: Reply(f"Reply {len(request.turns)}."))
    command = program("""
        history = []
        for name, tool in zip(("triage", "billing"), OFFERED):
            history[:1] = [{"role": "system", "content": f"You are one of several agents in a system. Do {name}."}]
            agent(history=history, tools=[tool])
    """)
    run = project.start("wrap", "--paused", *command)
    run.expect("cycle_started")
    run.send("edit", field="worker.instructions", value="Route.")
    run.send("resume")
    run.ends(0)
    assert server.requests[0].system == "Route." and server.requests[1].system.endswith("Do billing.")


def test_a_detached_program_starts_once_and_waits_for_its_verdict(project, serve, program):
    serve([PAY, Reply("Done.")])
    run = project.amph("wrap", "--detach", "--rehearse", *program("note('started')\nfinish(agent())")).stdout.strip()
    attached = project.start("open", run)
    attached.expect("approval_requested")
    attached.send("approve", call="c1")
    attached.expect("run_finished", status="finished")
    assert project.lines() == ["started", "refund 7 40"]


def test_stopping_ends_the_program_and_what_it_started(project, serve, program):
    import psutil

    serve([PAY])
    command = program(
        "import subprocess\nnote(str(subprocess.Popen(['sleep', '100']).pid))\nnote(str(os.getpid()))\nagent()"
    )
    run = project.start("wrap", "--rehearse", *command)
    run.expect("approval_requested")
    processes = [psutil.Process(int(line)) for line in project.lines()]
    run.send("stop")
    assert run.ends(1)["status"] == "stopped"
    until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in processes))


@pytest.mark.parametrize("protocol", ["chat", "messages"])
def test_the_tiers_mask_and_summarise_old_steps_and_say_what_that_saved(project, serve, program, protocol):
    def script(request):
        if not request.tools:
            return Reply("Orders were read.")
        return Reply(calls=[("look_up", {"order": order})]) if (order := next(orders)) < 45 else Reply("Done.")

    orders = iter(range(100))
    server = serve(script, protocol)
    command = program(f"""
        page = lambda **call: "x" * 6000
        if {protocol == "chat"}:
            sys.exit(not agent(run=page))
        messages = [{{"role": "user", "content": GOAL}}]
        tools = [{{"name": "look_up", "input_schema": SCHEMAS["look_up"]}}]
        while True:
            body = dict(model="claude-sonnet-5-5", max_tokens=99, system=INSTRUCTIONS, messages=messages, tools=tools)
            blocks = json.load(post(body, "/v1/messages", variable="ANTHROPIC_BASE_URL"))["content"]
            if blocks[-1]["type"] != "tool_use":
                break
            result = {{"type": "tool_result", "tool_use_id": blocks[-1]["id"], "content": page()}}
            messages += [{{"role": "assistant", "content": blocks}}, {{"role": "user", "content": [result]}}]
    """)
    output = project.amph("wrap", "--tiers", *command).stdout
    asked = [request for request in server.requests if request.tools]
    last = asked[-1]
    assert "Orders were read." in last.text and "[no longer shown]" in last.text and last.input_tokens < 45 * 1500 * 0.7
    assert sum(request.cached_tokens for request in asked) > 0.75 * sum(request.input_tokens for request in asked)
    saved = int(re.search(r"~([\d,]+) saved by the tiers", output)[1].replace(",", ""))
    assert saved == pytest.approx(sum(1500 * n - request.input_tokens for n, request in enumerate(asked)), rel=0.2)
    project.write("run.jsonl", project.amph("export", "last").stdout)
    assert project.amph("check", "run.jsonl", "--yes", *command).stdout.startswith("ok")


def test_a_repeated_call_hits_its_breakpoint(project, serve, program):
    serve([PAY, PAY])
    events = project.events("wrap", "--break", "repeat", *program(), status=3)
    assert "refund is called again" in events[-1]["reason"] and project.lines() == ["refund 7 40"]


@pytest.mark.parametrize("schema", [{}, {"command": {"anyOf": [{"type": "string"}, {"type": "null"}]}}])
def test_a_command_is_read_as_one_whatever_its_tool_declares(project, serve, program, schema):
    serve([Reply(calls=[("bash", {"command": command})]) for command in ("ls x && rm y", "ls x; cat y")])
    tool = {"type": "function", "function": {"name": "bash", "parameters": {"type": "object", "properties": schema}}}
    rules = [
        {"type": "add_rule", "rule": {"effect": effect, "tool": "bash", "arguments": {"command": pattern}}}
        for effect, pattern in (("allow", "ls *"), ("deny", "rm *"))
    ]
    events = project.events("wrap", "--rehearse", *program(f"agent(tools=[{tool!r}])"), commands=rules, status=3)
    assert [event["verdict"] for event in of_type(events, "approval_resolved")] == ["rejected"]
    assert [event["call"] for event in of_type(events, "approval_requested")] == ["c2"]


def test_a_summary_takes_in_the_messages_that_its_steps_answered(project, serve, program):
    server = serve(
        lambda request: Reply(f"Paid, reply {len(server.requests)}." if request.tools else "Bills were paid.")
    )
    command = program("history = []\nfor line in sys.stdin:\n    agent(line.strip(), history=history)")
    run = project.start("wrap", *command)
    run.send("input", text="".join(f"Pay bill {n}.\n" for n in range(8)))
    run.expect("step_added", index=7)
    run.send("edit", field="history.compress", value=True)
    run.send("input", text="Pay the rent.\n", end=True)
    run.ends(0)
    summarising, last = server.requests[-2:]
    assert "Pay bill 2." in summarising.text and "Bills were paid." in last.text
    assert [n for n in range(8) if f"Pay bill {n}." in last.text] == [0, 3, 4, 5, 6, 7]


def test_the_answer_and_the_case_come_from_the_conversation(project, serve, program):
    serve([LOOK, Reply("Done.")])
    command = program("""ask([{"role": "user", "content": GOAL}], tools=OFFERED)\nagent("And then?")""")
    assert project.events("wrap", *command)[-1]["answer"] == "Done."
    assert json.loads(project.amph("case", "last").stdout)["goal"] == "Settle order 7."
