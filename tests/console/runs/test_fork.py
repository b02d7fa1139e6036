from amph_tui.config.options import RunOptions
from amph_tui.protocol.commands import Edit
from tests.console.harness import console
from tests.models.fake_server import FakeServer


async def forked(op):
    await op.until(lambda: op.state.forked and op.state.paused)
    return op.state


async def test_a_fork_from_the_selected_step_goes_its_own_way(client, toured):
    before = client.store.events(toured)
    async with console(lambda: client.open(toured), client=client) as op:
        await op.sees("now, 9 steps")
        op.app.run_screen.history.select_step(6)
        await op.press("k", "f")
        await op.sees("does not undo")
        assert "keeps steps 0-4" in op.text and "may run again: get_trend, write_report" in op.text
        await op.press("enter")
        state = await forked(op)
        assert (state.forked.parent, state.steps) == (toured, 5)
        await op.run.ask(Edit(field="ticker", value="QSL", scope="run"))
        await op.press("space")
        await op.sees("Approve? write_report")  # the first run had --yes, which a fork does not inherit
        await op.press("a")
        await op.reaches("finished")
        assert op.state.finished.answer.startswith("# Quenby Solar: buy")
        await op.press("d")
        await op.sees("Its parent and forks first")
        await op.press("enter")
        await op.sees("The runs part at step 5")
        assert "set ticker to" in op.text and op.text.index(f"- {toured}") < op.text.index(f"+ {state.run}")
    assert client.store.events(toured) == before


async def test_the_timeline_chooses_the_step_and_a_bad_one_is_refused(client, toured):
    async with console(lambda: client.open(toured), client=client, size=(80, 24)) as op:
        await op.sees("now, 9 steps")
        await op.press("[", "[", "[")
        await op.sees("after 7 of 9")
        await op.press("f")
        await op.sees("keeps steps 0-6")
        await op.press("4", "0", "enter")
        await op.sees("Give a step from 0 to 9")
        assert len(client.store.runs()) == 1
        await op.replace("0")
        await op.press("enter")
        assert (await forked(op)).steps == 0


async def test_a_fork_can_take_another_model(client, toured):
    with FakeServer([{"step_content": "Sell it all", "finish": True}]) as server:
        async with console(lambda: client.open(toured), client=client) as op:
            await op.sees("now, 9 steps")
            await op.press("f")
            await op.sees("keeps steps 0-7")
            await op.press("tab", *"other", "tab")
            await op.replace(server.url)
            await op.press("enter")
            await forked(op)
            await op.press("space")
            await op.reaches("finished")
            assert (op.state.finished.answer, server.bodies[0]["model"]) == ("Sell it all", "other")


async def test_forking_a_live_run_leaves_it_resumable_and_broken_code_loses_nothing(client, shipped):
    async with console(lambda: client.start(RunOptions(agent="clerk.py")), client=client) as op:
        await op.reaches("waiting")
        first, file = op.state.run, client.project / "clerk.py"
        code = file.read_text(encoding="utf-8")
        file.write_text("def (", encoding="utf-8")
        await op.press("f")
        await op.sees("does not undo")
        await op.press("enter")
        await op.sees("SyntaxError")
        assert op.run.live and len(client.store.runs()) == 1
        file.write_text(code, encoding="utf-8")
        await op.press("enter")
        await forked(op)
        assert client.info(first).status == "interrupted" and not shipped()
