from amph_tui.console.runs.actions import show_diff
from amph_tui.console.runs.columns import contrasted
from tests.console.harness import console
from tests.journal.stories import keep, whole_run


def comparing(client, a, b, size=(140, 40), alone=False):
    keep(client.store, whole_run("one", **a))
    keep(client.store, whole_run("two", **b))
    return console(client=client, size=size, screen=lambda app: show_diff(app, "one", "two", alone=alone))


async def test_it_shows_where_runs_part_and_opens_a_step_in_full(client):
    odd = "[/] \x1b[2J 日本語\nsecond line"
    async with comparing(client, {"results": ["a", "b"]}, {"results": ["a", odd, "c"], "answer": "[/x]"}) as op:
        await op.sees("The runs part at step 1")
        for shown in ("= step 0 alike", "→ b", "[/] \\x1b[2J", "- Seven", "+ [/x]", "330  +110", "+$0.0100"):
            assert shown in op.text
        await op.press("j", "j", "j", "enter")
        await op.sees("+second line")
        assert "-→ b" in op.text


async def test_long_runs_keep_their_totals_in_reach(client):
    async with comparing(client, {"results": ["a"] * 500}, {"results": ["b"] * 501}, (80, 24), alone=True) as op:
        await op.sees("part at step 0")
        await op.press("end")
        await op.sees("501  +1")
        await op.press("pageup")
        await op.sees("+ 500")
        await op.press("q")
        assert op.app.return_code == 0


async def test_a_lone_run_has_nothing_to_compare_with(client, toured):
    async with console(lambda: client.open(toured), client=client) as op:
        await op.sees("now, 9 steps")
        await op.press("d")
        await op.until(lambda: any("no other run" in notice for notice in op.notices))


def test_a_difference_past_the_edge_is_brought_into_view():
    old, new = contrasted("word " * 100 + "12 euros", "word " * 100 + "13 euros", 40)
    assert [old.plain[span.start : span.end] for span in old.spans] == ["12"]
    assert "13 euros" in new.plain and new.cell_length <= 40
