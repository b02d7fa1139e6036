import asyncio
import threading

import pytest

from amph_tui import CognitiveWorker, ModelError, ScriptedLLM, Skill, tool
from amph_tui.protocol.commands import BadCommandError, parse_command
from amph_tui.protocol.controls import Controls, parse_breakpoint
from tests.rig import Rig, call, calls, finish, simple


def start(replies, *, agent=None, worker=None, **setup):
    ran = []

    async def write(path: str) -> str:
        ran.append(path)
        return "written"

    @tool(needs_approval=True, preview=lambda path: f"would remove {path}")
    async def remove(path: str) -> str:
        ran.append(f"-{path}")
        return "removed"

    @tool(read_only=True)
    async def read(path: str) -> str:
        return 1 / len(path)

    llm, past = ScriptedLLM(replies), setup.pop("past", ())
    agent = (agent or simple(worker=worker))(llm=llm)
    rig = Rig(agent, past=past, setup=setup, goal="g", tools=[write, remove, read], skills=[Skill(name="s")])
    return rig, ran, llm.requests


async def test_a_step_allows_one_model_call_or_one_batch():
    rig, ran, requests = start([calls(call("write", path="a"), call("write", path="b")), finish()], paused=True)
    seen = []
    for _ in range(3):
        await rig.idle()
        seen.append((len(requests), len(ran)))
        rig.send("step")
    await rig.idle()
    assert (seen, len(requests), rig.task.done()) == ([(0, 0), (1, 0), (1, 2)], 2, False)
    rig.send("resume", id=7)
    assert ((await rig.next("resumed")).id, (await rig.end()).answer) == (7, "done")


@pytest.mark.parametrize("command", [("edit", {"field": "goal", "value": "CHANGED"}), ("note", {"text": "CHANGED"})])
async def test_a_change_drops_a_decision_that_has_not_reached_the_gate(command):
    rig, ran, requests = start([call("write", path="a"), finish()], paused=True)
    rig.send("step")
    await rig.next("decided")
    rig.send(command[0], **command[1])
    await rig.next("decision_dropped")
    rig.send("resume")
    await rig.end()
    assert not ran and "CHANGED" in requests[1].text


async def test_no_call_starts_until_all_have_verdicts_and_they_come_in_any_order():
    rig, ran, requests = start(
        [calls(call("write", path="f"), call("remove", path="a"), call("remove", path="b")), finish()]
    )
    first, second = await rig.next("approval_requested"), await rig.next("approval_requested")
    assert first.preview.text == "would remove a"
    rig.send("reject", call=second.call, reason="wrong account")
    for harmless in ("pause", "step", "resume"):
        rig.send(harmless)
    await rig.idle()
    assert not ran
    rig.send("approve", call=first.call, who="ann")
    rig.send("reject", call=first.call)
    await rig.end()
    assert ran == ["f", "-a"] and "wrong account" in requests[1].text
    assert "already approved by ann" in rig.of("command_refused")[0].reason


async def test_a_modified_call_is_checked_again_runs_as_modified_and_the_model_is_told():
    rig, ran, requests = start([call("remove", path="a.txt"), finish()])
    held = await rig.next("approval_requested")
    rig.send("add_rule", rule={"effect": "deny", "tool": "remove", "arguments": {"path": "*.key"}})
    for arguments, reason in (({"path": []}, "valid string"), ({"path": "x.key"}, "rule forbids")):
        rig.send("approve", call=held.call, arguments=arguments)
        assert reason in (await rig.next("command_refused")).reason and rig.state.held
    rig.send("approve", call=held.call, arguments={"path": "b.txt"})
    await rig.end()
    assert (
        ran == ["-b.txt"]
        and 'operator changed this call to remove before it ran: path from "a.txt" to "b.txt"' in requests[1].text
    )


async def test_a_held_call_stays_held_through_an_edit_until_rethink():
    rig, ran, requests = start([call("remove", path="a"), finish()])
    await rig.next("approval_requested")
    await rig.edit("goal", "CHANGED")
    assert [view.stale for view in rig.state.held] == [True]
    rig.send("rethink")
    await rig.end()
    assert not ran and "CHANGED" in requests[1].text and rig.state.calls[0].state == "dropped"


async def test_rethink_cuts_a_reply_short():
    answers = iter([False, True])

    async def reply(request):
        return finish() if next(answers) else await asyncio.Event().wait()

    rig, _, _ = start(reply)
    await rig.next("model_requested")
    await rig.idle()
    rig.send("rethink")
    assert (await rig.end()).answer == "done"


async def test_an_approved_call_waits_while_the_run_is_paused():
    rig, ran, _ = start([call("remove", path="a"), finish()])
    held = await rig.next("approval_requested")
    rig.send("pause")
    rig.send("approve", call=held.call)
    await rig.idle()
    assert not ran
    rig.send("resume")
    await rig.end()
    assert ran == ["-a"]


async def test_rehearsal_mode_holds_all_but_read_only_calls_and_shows_the_prediction():
    replies = [{"rehearsal": "I FORESEE"}, calls(call("read", path="a"), call("write", path="a")), finish()]
    rig, _, _ = start(replies, worker=CognitiveWorker.inline("Go.", enable_rehearsal=True))
    held = await rig.next("approval_requested")
    rig.send("configure", rehearse=False)
    await rig.idle()
    assert (held.tool, held.rehearsal, len(rig.state.held)) == ("write", "I FORESEE", 1)
    rig.send("stop")
    assert (await rig.end()).status == "stopped"


async def test_yes_holds_nothing_and_deny_still_wins():
    rig, ran, _ = start(
        [calls(call("remove", path="a"), call("remove", path="b")), finish()], controls=Controls(yes=True)
    )
    rig.send("add_rule", rule={"effect": "allow", "tool": "*", "arguments": {"path": "b"}})
    rig.send("add_rule", rule={"effect": "deny", "tool": "remove", "arguments": {"path": "b"}})
    await rig.end()
    assert ran == ["-a"] and not rig.of("approval_requested")
    assert [(e.verdict, e.by) for e in rig.of("approval_resolved")] == [("approved", "flag"), ("rejected", "rule")]


async def test_the_proposed_rule_settles_the_call_and_its_repeats():
    rig, ran, _ = start([call("remove", path="a"), call("remove", path="a"), finish()])
    rig.send("add_rule", rule=(await rig.next("approval_requested")).proposed_rule.model_dump())
    await rig.end()
    assert (ran, len(rig.of("approval_requested"))) == (["-a", "-a"], 1)


async def test_with_nobody_left_the_run_parks_and_a_queued_verdict_resumes_it():
    rig, _, _ = start([call("remove", path="a")])
    rig.seam.hang_up()
    assert (await rig.end()).status == "parked"
    again, ran, _ = start([finish()], past=rig.journal)
    again.send("approve", call="c1")
    again.seam.hang_up()
    assert ((await again.end()).status, ran) == ("finished", ["-a"])


@pytest.mark.parametrize("attended", [True, False])
async def test_a_time_out_that_cannot_stop_a_tool_is_an_unknown_outcome_whatever_the_flags(attended):
    release = threading.Event()

    @tool(timeout=0.01)
    def wire():
        release.wait(20)

    llm = ScriptedLLM([call("wire"), finish()])
    rig = Rig(simple()(llm=llm), setup={"attended": attended, "controls": Controls(yes=True)}, tools=[wire])
    unknown = await rig.next("outcome_unknown")
    if attended:
        await rig.idle()
        assert rig.state.status == "waiting"
        rig.send("reject", call=unknown.call)
    await rig.end()
    release.set()
    assert "may have happened" in llm.requests[1].text and len(rig.of("tool_started")) == 1


@pytest.mark.parametrize(
    ("spec", "requests_made", "calls_started"),
    [
        ("write", 2, 0),
        ("tool:r*", 3, 1),
        ("error", 3, 2),
        ("phase", 0, 0),
        ("disclose:s", 1, 0),
        ("cycle:2", 2, 1),
        ("field:observation", 2, 1),
    ],
)
async def test_breakpoints(spec, requests_made, calls_started):
    class Phased(simple()):
        async def on_agent(self, ctx):
            async with self.snapshot(goal="phase"):
                await self.main

        async def after_action(self, step, ctx):
            ctx.observation = "seen"

    replies = [{"details": [{"field": "skills", "index": 0}]}, call("write", path="a"), call("read", path=""), finish()]
    rig, _, requests = start(replies, agent=Phased, controls=Controls(breakpoints=[spec]))
    assert (await rig.next("paused")).cause == "breakpoint"
    await rig.idle()
    assert (len(requests), len(rig.of("tool_started"))) == (requests_made, calls_started)
    rig.send("resume")
    assert (await rig.end()).status == "finished"


async def test_more_attempts_can_be_granted_and_that_replays():
    replies = [{"step_content": "a"}, {"step_content": "b"}, finish()]
    rig, _, _ = start(replies, agent=simple(2), controls=Controls(breakpoints=["attempts"]))
    await rig.next("paused")
    rig.send("grant", attempts=2)
    assert (await rig.end()).status == "finished"
    assert (await start([], agent=simple(2), past=rig.journal)[0].end()).answer == "done"


async def test_a_budget_pauses_a_console_until_it_is_raised():
    rig, _, requests = start([{"step_content": "a"}, finish()], controls=Controls(max_tokens=1), pause_on_budget=True)
    assert (await rig.next("paused")).cause == "budget"
    rig.send("resume")
    assert ((await rig.next("paused")).cause, len(requests)) == ("budget", 1)
    rig.send("configure", max_tokens=None)
    rig.send("resume")
    assert (await rig.end()).status == "finished"


async def test_an_outage_pauses_and_the_operator_can_change_the_model():
    other = ScriptedLLM([finish("from the other")])
    rig, _, _ = start([ModelError("500", "server")], make_model=lambda name, url: other)
    assert (await rig.next("paused")).cause == "model"
    await rig.edit("run.model", "other")
    rig.send("resume")
    assert (await rig.end()).answer == "from the other"


@pytest.mark.parametrize(("kind", "status"), [("server", "parked"), ("unreachable", "failed"), ("auth", "failed")])
async def test_model_faults_with_nobody_there(kind, status):
    rig, _, _ = start([ModelError("the cause", kind)])
    rig.seam.hang_up()
    ended = await rig.end()
    assert (ended.status, ended.reason) == (status, "the cause")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("nope", "JSON"),
        ("[]", "object"),
        ('{"type": "aprove"}', "Did you mean 'approve'"),
        ('{"type": "edit", "field": "goal"}', "needs a value"),
    ],
)
def test_a_bad_command_names_its_fault(line, said):
    with pytest.raises(BadCommandError, match=said):
        parse_command(line)


@pytest.mark.parametrize("spec", ["", "cycle", "cycle:x", "tol:x"])
def test_a_bad_breakpoint_is_refused(spec):
    with pytest.raises(ValueError, match=r"breakpoint|cycle:N"):
        parse_breakpoint(spec)


@pytest.mark.parametrize("paused", [False, True])
async def test_a_run_that_parked_at_a_breakpoint_resumes_past_it(paused):
    rig, _, _ = start([call("write", path="a")], controls=Controls(breakpoints=["write"]))
    rig.seam.hang_up()
    assert (await rig.end()).status == "parked"
    assert '"path": "a"' in rig.of("paused")[0].reason
    again, ran, _ = start([finish()], past=rig.journal, paused=paused)
    if paused:
        again.send("resume")
    again.seam.hang_up()
    assert ((await again.end()).status, ran) == ("finished", ["a"])


async def test_a_grant_sent_before_a_paused_resume_reaches_the_unit():
    rig, _, _ = start([{"step_content": "a"}] * 2, agent=simple(2), controls=Controls(breakpoints=["attempts"]))
    rig.seam.hang_up()
    await rig.end()
    again, _, _ = start([finish()], agent=simple(2), past=rig.journal, paused=True)
    again.send("grant")
    again.seam.hang_up()
    assert (await again.end()).status == "finished"
