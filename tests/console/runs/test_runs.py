import asyncio

import pytest
from textual.events import Key

from amph_tui.config.options import RunOptions
from amph_tui.protocol.commands import Reject
from tests.console.harness import console
from tests.journal.stories import keep, whole_run


async def runs_screen(op, text="All runs ·"):
    await op.press("ctrl+r")
    await op.sees(text)
    return op.app.screen


async def test_calls_and_questions_of_several_runs_are_answered_in_place(client, waiting, shipped):
    links = [waiting(goal) for goal in ("Oslo", "Bergen", "Tromsø", "Which port?")]
    async with console(client=client) as op:
        await runs_screen(op, "Inbox · 4 waiting")
        assert '"Oslo"' in op.text and "Loads 3 crates" in op.text
        await op.press("a")
        await op.sees("Approved.")
        await op.press("a", "j", "x", *"no", "enter")
        await op.sees("Rejected.")
        await op.press("j", "m", "tab")
        await op.replace("many")
        await op.press("ctrl+s")
        await op.sees("not valid JSON")
        await op.replace('"many"')
        await op.press("ctrl+s")
        await op.sees("valid integer")
        await op.replace("7")
        await op.press("ctrl+s")
        await op.sees("Approved.")
        await op.press("j", "a", "i", *"Hull", "enter")
        await op.sees("Answered.")
        await op.sees("All runs · 4 ended")
    assert shipped() == ["Oslo 3", "Tromsø 7"]
    assert "no" in client.info(links[1].run).answer and client.info(links[3].run).answer == "Hull"


async def test_a_rule_from_the_inbox_lets_the_call_through(client, waiting, shipped):
    waiting("Oslo")
    async with console(client=client) as op:
        await runs_screen(op, "Inbox · 1 waiting")
        await op.press("A")
        await op.sees("Always allow")
        await op.press("enter")
        await op.sees("All runs · 1 ended")
    assert shipped() == ["Oslo 3"]


async def test_no_call_slides_under_the_cursor(client, waiting, shipped):
    first, second, _ = (waiting(goal) for goal in ("Oslo", "Bergen", "Tromsø"))
    async with console(client=client) as op:
        screen = await runs_screen(op, "Inbox · 3 waiting")
        await op.press("j")
        for link, left in ((first, 2), (second, 1)):
            link.send(Reject(call="c1"))
            await op.sees(f"Inbox · {left} waiting")
            assert screen.card.entry.item.run.id == second.run
        assert "settled elsewhere" in op.text
        await op.press("a", "j")
        await op.pilot.press("a")  # at once
        assert any("no verdict" in notice for notice in op.notices)
        await op.press("2", "a")  # the card is out of sight
        assert not any(entry.sending or entry.settled for entry in screen.inbox.entries if not entry.gone)
        await op.press("1", "a")
        await op.sees("All runs · 3 ended")
    assert shipped() == ["Tromsø 3"]


async def test_a_dialog_left_open_sends_nothing_once_the_call_is_settled(client, waiting, shipped):
    link = waiting("Oslo")
    async with console(client=client) as op:
        screen = await runs_screen(op, "Inbox · 1 waiting")
        await op.press("m")
        link.send(Reject(call="c1"))
        await op.until(lambda: screen.card.entry.settled)
        await op.press("ctrl+s")
        await op.sees("no longer waits for you")
    assert not shipped()


async def test_the_card_shows_all_of_a_hostile_argument(client, waiting):
    waiting("[/] \x1b[2J \u202e " + "far " * 900 + "END")
    async with console(client=client, size=(80, 24)) as op:
        await runs_screen(op, "more rows")
        assert "[/] \\x1b[2J \\u202e" in op.text
        await op.press("z", "/", *"END", "enter")
        await op.sees('END"')


async def test_enter_opens_a_live_run_with_its_controls(client, waiting, shipped):
    link = waiting("Oslo")
    async with console(client=client) as op:
        await runs_screen(op, "Inbox · 1 waiting")
        await op.press("enter")
        await op.until(lambda: op.app.run_screen and op.state.held)
        assert op.state.run == link.run
        await op.press("a")
        await op.reaches("finished")
    assert shipped() == ["Oslo 3"]


async def test_resuming_another_run_settles_this_one_and_passes_on_no_flags(client, waiting, shipped):
    other = waiting("Bergen")
    other.close()
    await asyncio.to_thread(other.wait)
    options = RunOptions(agent="clerk.py", goal="Oslo", yes=True, paused=True)
    async with console(lambda: client.start(options), client=client, options=options) as op:
        await op.reaches("paused")
        first = op.state.run
        await runs_screen(op, "resumes this run in the background")
        await op.press("c")
        await op.sees(f"Resume {other.run}?")
        await op.press("y")
        await op.sees("Leave?")
        await op.press("enter")
        await op.until(lambda: op.state.run == other.run and op.state.status == "waiting")
        assert client.info(first).status == "interrupted" and op.app.options is None and not shipped()


async def test_delete_asks_first_and_spares_a_live_run(client, waiting):
    keep(client.store, whole_run("old"))
    live = waiting("Oslo")
    async with console(client=client) as op:
        await runs_screen(op, "Inbox · 1 waiting")
        await op.press("2", "D")
        await op.until(lambda: any("Stop it first" in notice for notice in op.notices))
        await op.press("j", "D")
        await op.sees("Delete old?")
        await op.press("enter")
        assert client.store.has("old")
        await op.press("D")
        await op.sees("Delete old?")
        await op.press("y")
        await op.until(lambda: "1 ended" not in op.text)
        assert [run.id for run in client.store.runs()] == [live.run]


async def test_the_cursor_keeps_its_run_among_many_and_a_filter_finds_one(client):
    for number in range(200):
        keep(client.store, whole_run(f"r{number}", results=(), goal=f"Goal {number}."))
    async with console(client=client) as op:
        screen = await runs_screen(op, "200 ended")
        await op.press("j")
        keep(client.store, whole_run("new"))
        await op.sees("201 ended")
        assert screen.list.selected.id == "r198"
        await op.press("/", *"goal 42.", "enter")
        await op.sees("2 match")
        await op.press("end", "d")
        await op.sees("Compare r42 with")
        await op.press("enter")
        await op.sees("The goal differs")
        await op.press("escape", "enter")
        await op.until(lambda: op.app.run_screen and op.state.run == "r42")


@pytest.mark.parametrize("opener", "xmi/j")
async def test_text_typed_in_a_burst_is_no_verdict(client, waiting, opener):
    waiting("Oslo"), waiting("Bergen")
    async with console(client=client) as op:
        screen = await runs_screen(op, "Inbox · 2 waiting")
        op.app.clock.now += 1
        for key in opener + "banana":
            op.app.post_message(Key("slash" if key == "/" else key, key))
        await op.until(lambda: op.app.screen is not screen or op.notices)
        assert [entry.is_open for entry in screen.inbox.entries] == [True, True]


async def test_a_verdict_wakes_a_parked_run_in_the_background(client, waiting, shipped):
    link = waiting("Oslo")
    link.hang_up()
    await asyncio.to_thread(link.wait)
    async with console(client=client) as op:
        await runs_screen(op, "resumes this run in the background")
        await op.press("a")
        await op.sees("All runs · 1 ended")
    assert shipped() == ["Oslo 3"]
