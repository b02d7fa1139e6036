from amph_tui import ScriptedLLM
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.events import RunFinished
from tests.rig import Rig, call, finish, simple


async def test_a_resume_sent_ahead_gets_a_parked_run_past_its_breakpoint():
    def look() -> str:
        return "seen"

    controls = Controls(breakpoints=["tool:look"])
    first = Rig(simple()(llm=ScriptedLLM([call("look")])), setup={"controls": controls}, goal="G", tools=[look])
    first.seam.hang_up()
    assert (await first.end()).status == "parked"
    agent = simple()(llm=ScriptedLLM([finish()]))
    woken = Rig(agent, past=first.journal, setup={"paused": True}, goal="G", tools=[look])
    woken.send("resume")
    woken.seam.hang_up()
    assert (await woken.end()).status == "finished"


async def test_a_stored_command_that_comes_as_the_run_parks_is_left_for_the_next_process():
    rig = Rig(simple()(llm=ScriptedLLM([])), setup={"paused": True}, goal="G")
    await rig.next("paused")
    rig.seam._lifecycle.begin_halt(RunFinished(status="parked"))
    rig.send("resume", id="posted-1")
    rig.send("resume", id="typed")
    await rig.end()
    assert [event.id for event in rig.of("command_refused")] == ["typed"]


async def test_attempts_can_be_granted_to_a_run_that_parked_for_want_of_them():
    kind, controls = simple(max_attempts=2), Controls(breakpoints=["attempts"])
    first = Rig(kind(llm=ScriptedLLM([{"step_content": "Hm"}] * 2)), setup={"controls": controls}, goal="G")
    first.seam.hang_up()
    assert (await first.end()).status == "parked"
    woken = Rig(kind(llm=ScriptedLLM([finish()])), past=first.journal, setup={"paused": True}, goal="G")
    woken.send("grant")
    woken.seam.hang_up()
    assert (await woken.end()).answer == "done"
