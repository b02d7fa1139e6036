import json

from amph_tui.config.options import RunOptions
from amph_tui.evals import submitting
from amph_tui.fleet.batches import fleet_worker_for
from amph_tui.fleet.jobs import Jobs
from tests.console.harness import both_sizes, console
from tests.console.team_project import client, on_team  # noqa: F401
from tests.journal.stories import eventually

# ruff: noqa: F811


def evaluated(client):
    cases = client.project / "cases.csv"
    cases.write_text("goal,expected\nFine,twelve\nWrong [/b],12.5\n", encoding="utf-8")
    batch = submitting.submit(client, [RunOptions(agent="team.py")], cases, submitting.Plan(2), own_fleet_worker=True)
    with fleet_worker_for(client, batch.id):
        eventually(lambda: not Jobs(client.store).active(batch=batch.id))
    return batch.id


@both_sizes
async def test_an_eval_is_a_group_whose_report_opens_a_failure_and_is_a_key_away_again(client, size):
    name = evaluated(client)
    async with console(client=client, size=size) as op:
        await op.press("ctrl+r")
        await op.sees("eval, 4 runs")
        assert all(text in op.text for text in ("MODEL", "GOAL OR INPUT", "ANSWER", "COST", "2 passed"))
        await op.press("l")
        await op.sees("Wrong [/b]")
        await op.press("slash", *"fine status:finished", "enter")
        await op.sees("2 match")
        await op.press("dollar_sign")
        await op.sees("all models")
        await op.press("escape", "home", "enter")
        await op.sees(f"Eval {name} · Lead · 2 cases, 4 runs")
        await op.press("enter")
        await op.sees("which fails its case")
        assert "✗ the answer lacks “12.5”" in op.text and op.state.goal == "Wrong [/b]"
        await op.press("V")
        await op.sees("2 of 4")


async def test_a_fix_made_in_a_fork_is_tested_after_its_cost_has_been_said(client):
    async with on_team(client, (80, 24)) as op:
        await op.reaches("finished")
        parent = op.state.run
        await op.press("f")
        await op.sees("From step")
        await op.press("enter")
        await op.until(lambda: op.state.forked and op.state.paused)
        await op.press("i", *"Be exact", "enter")
        await op.until(lambda: op.state.edits)
        await op.press("K")
        await op.sees(f"Test a fix on run {parent}")
        await op.press(*"12.5", "enter")
        await op.sees("If each goes as that run did")
        assert not Jobs(client.store).batch_ids()
        await op.press("y")
        await op.sees("0% → 100%")
        await op.sees("5 of 5")
        await op.sees("unlikely")
    assert len(client.store.runs()) == 12


async def test_a_run_is_saved_as_a_case_and_exported_from_the_palette(client):
    async with on_team(client, goal="Mine") as op:
        await op.reaches("finished")
        await op.press("plus", *"12.5", "enter")
        await op.until((client.project / "cases.jsonl").exists)
        await op.until(lambda: op.app.screen is op.app.run_screen)
        await op.press("ctrl+p", *"export")
        await op.sees("Export the run: web page")
        await op.press("enter")
        await op.sees("A web page")
        await op.press("h")
        await op.sees(".html")
        await op.replace(str(client.project / "run.html"))
        await op.press("enter")
        await op.until(lambda: any("Saved to" in notice for notice in op.notices))
    saved = json.loads((client.project / "cases.jsonl").read_text(encoding="utf-8"))
    assert saved == {"goal": "Mine", "expected": "12.5", "must_call": ["analyst", "price"]}
    assert "Analyst #2" in (client.project / "run.html").read_text(encoding="utf-8")
