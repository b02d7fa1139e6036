import threading

import pytest
from textual import events

from amph_tui import AmphibiousAutoma, CognitiveContext, tool
from amph_tui.protocol import events as ev
from tests.console.agents import DONE, LOOK, Office, calls, write
from tests.console.harness import AgentLink, FakeLink, console
from tests.console.scenes import ASKED, START


async def test_n_allows_one_call_at_a_time_and_space_resumes():
    office = Office(calls("Look.", LOOK), DONE, paused=True)
    async with console(office.link) as op:
        await op.reaches("paused")
        assert office.llm.requests == []
        await op.press("n")
        await op.until(lambda: op.state.context.decision)
        assert (len(office.llm.requests), office.looked_up) == (1, [])
        await op.press("n")
        await op.until(lambda: op.state.steps)
        assert (len(office.llm.requests), office.looked_up) == (1, ["tide"])
        await op.press("space")
        await op.reaches("finished")


async def test_once_paused_an_approved_call_waits():
    office = Office(calls("Write.", write("a.txt")), DONE)
    async with console(office.link) as op:
        await op.reaches("waiting")
        await op.press("space", "a")
        await op.sees("waits while the run is paused")
        assert office.written == []
        await op.press("space")
        await op.reaches("finished")
    assert office.written == [("a.txt", "hello")]


async def test_a_pasted_note_reaches_the_next_request_whole():
    office = Office(DONE, paused=True)
    async with console(office.link) as op:
        await op.reaches("paused")
        await op.press("i")
        op.app.post_message(events.Paste("first line\nsecond line\nthird line"))
        await op.sees("third line")
        await op.press("enter")
        await op.sees("✎ note: first line")
        await op.press("space")
        await op.reaches("finished")
    assert all(f"{which} line" in office.prompt(0) for which in ("first", "second", "third"))


async def test_r_turns_rehearsal_on_so_that_any_call_is_held():
    office = Office(calls("Look.", LOOK), DONE, paused=True)
    async with console(office.link) as op:
        await op.reaches("paused")
        await op.press("r")
        await op.sees("REHEARSAL")
        await op.press("space")
        await op.sees("Approve? look_up")
        assert office.looked_up == []


class Asker(AmphibiousAutoma[CognitiveContext]):
    async def on_agent(self, ctx):
        self.set_final_answer("You said " + await self.request_human("Which [/colour]?"))


async def test_a_question_can_be_put_aside_and_answered_later():
    async with console(AgentLink(Asker(), goal="Ask")) as op:
        await op.sees("The agent asks")
        await op.type(["enter"])
        assert op.state.questions
        await op.press("escape")
        await op.sees("Which [/colour]?  i answers")
        await op.press("i", *"red", "enter")
        await op.sees("You said red")


async def test_a_failed_run_stays_open_and_says_why():
    class Broken(AmphibiousAutoma[CognitiveContext]):
        async def on_agent(self, ctx):
            raise KeyError("[/no such order]")

    async with console(AgentLink(Broken(), goal="Break")) as op:
        await op.sees("The run failed")
        assert "[/no such order]" in op.text and "c retry" in op.text


@pytest.mark.parametrize(
    ("keys", "status"), [(["q", "q"], "interrupted"), (["q", "s"], "stopped"), (["i", "ctrl+c"], "interrupted")]
)
async def test_quitting_leaves_the_run_resumable_unless_it_is_stopped(keys, status):
    office = Office(calls("Write.", write("a.txt")), DONE)
    async with console(office.link) as op:
        await op.reaches("waiting")
        await op.press(*keys)
        await op.until(lambda: op.app.return_code is not None)
    assert op.app.close_run().status == status and office.written == []


async def test_quitting_can_leave_the_run_going(monkeypatch):
    office, detached = Office(DONE, paused=True), []
    async with console(office.link) as op:
        monkeypatch.setattr(op.app.client, "detach", detached.append)
        await op.reaches("paused")
        await op.press("q", "b")
        await op.until(lambda: op.app.return_code is not None)
    assert detached == ["run-1"] and op.app.close_run() is None


async def test_stop_asks_first():
    async with console(Office(DONE, paused=True).link) as op:
        await op.reaches("paused")
        await op.press("S", "enter")
        assert op.state.status == "paused"
        await op.press("S", "y")
        await op.reaches("stopped")


async def test_the_screen_answers_while_agent_code_blocks_its_loop():
    entered, release = threading.Event(), threading.Event()

    @tool()
    async def hog() -> str:
        """Block."""
        entered.set()
        release.wait(60)
        return "done"

    async with console(Office(calls("Block.", ("hog", {})), DONE, tools=[hog]).link) as op:
        try:
            await op.until(entered.is_set)
            await op.press("space")
            await op.sees("pausing")
            await op.press("q")
            await op.sees("Quit?")
        finally:
            release.set()


async def test_a_retry_counts_down_and_no_timer_runs_once_paused():
    link = FakeLink([*START, ASKED, ev.ModelRetrying(request=1, error="429", attempt=1, attempts=4, wait=9)])
    async with console(link) as op:
        await op.sees("in 9 s")
        op.app.clock.now += 4
        await op.sees("in 5 s")
        link.emit(ev.ModelFailed(request=1, error="429", kind="busy"), ev.Paused(cause="model", reason="Still busy."))
        await op.sees("Still busy.  space retries")
        assert op.app.run_screen._tick is None


async def test_warnings_stay_until_they_are_read():
    async with console(FakeLink([*START, ev.Warned(text="One skill is broken.", detail="SKILL.md:2")])) as op:
        await op.sees("One skill is broken.")
        await op.press("w")
        await op.sees("SKILL.md:2")
        await op.press("escape")
        await op.until(lambda: "One skill" not in op.text)


async def test_a_note_that_a_busy_run_has_not_taken_yet_says_that_it_is_sent():
    link = FakeLink(START)
    async with console(link) as op:
        await op.reaches("running")
        op.burst("i", *"hurry", "enter")
        await op.sees("it is sent, and waits its turn")
        link.emit(ev.CommandRefused(reason="The disk is full.", id=link.sent[0].id))
        await op.sees("The disk is full.")
        assert "enter send" in op.text
