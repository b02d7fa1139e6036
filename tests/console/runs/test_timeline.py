from amph_tui.config.options import RunOptions
from amph_tui.console.panes.timeline import Timeline
from tests.console.harness import console


async def at(op, steps):
    await op.until(lambda: op.run.past is not None and op.run.past.steps == steps)


async def test_a_stored_run_moves_both_ways_with_all_four_panes(client, toured):
    async with console(lambda: client.open(toured), client=client) as op:
        await op.sees("now, 9 steps")
        await op.press(*"[" * 7)
        await at(op, 3)
        for shown in ("after 3 of 9", "▶ Value the business", "● fundamental-analysis", "5 calls", "28.5"):
            assert shown in op.text
        assert "get_trend" not in op.text and "Answer" not in op.text
        await op.press("]", "]")
        assert "● technical-analysis" in op.text and "● fundamental-analysis" not in op.text
        await op.press("escape")
        await op.sees("now, 9 steps")
        assert op.run.past is None and "Answer" in op.text


async def test_the_bar_takes_home_end_a_number_and_the_mouse(client, toured):
    async with console(lambda: client.open(toured), client=client) as op:
        await op.sees("now, 9 steps")
        await op.press("t")
        assert "now, 9 steps" not in op.text
        await op.press("t")
        await op.until(lambda: isinstance(op.app.focused, Timeline))
        await op.press("home")
        await at(op, 0)
        assert "No calls yet" in op.text
        await op.press("enter", "9", "enter")
        await op.sees("Give a step from 0 to 8")
        await op.press("backspace", "4", "enter")
        await at(op, 5)
        await op.press("left")
        await at(op, 4)
        bar = op.app.focused
        await op.pilot.click(bar, offset=(bar._track.start + 1 + bar._cell(7), 0))
        await at(op, 7)
        await op.press("end")
        assert op.run.past is None


async def test_a_live_run_takes_no_verdict_in_the_past_and_its_timeline_grows(client):
    async with console(lambda: client.tour(RunOptions()), client=client) as op:
        await op.reaches("waiting")
        await op.press("[")
        await at(op, 7)
        await op.press("a")
        assert op.state.held and "Approve?" not in op.text
        await op.press("]")
        await op.sees("Approve?")
        await op.press("a")
        await op.reaches("finished")
        await op.press("[", "[")
        await at(op, 8)
        assert op.run.past.context.fields["rating"] == "hold"


async def test_a_run_deleted_meanwhile_says_so(client, toured):
    async with console(lambda: client.open(toured), client=client) as op:
        await op.sees("now, 9 steps")
        client.delete(toured)
        await op.press("[")
        await op.until(lambda: any("cannot be read" in notice for notice in op.notices))
        assert op.run.past is None
