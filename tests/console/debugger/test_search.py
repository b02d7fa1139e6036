import pytest

from amph_tui.console.debugger.hits import find_hits
from amph_tui.protocol import events as ev
from amph_tui.state.run_state import RunState
from tests.console.debugger.stage import apply_and_go_on, back_at_the_run, office
from tests.console.harness import FakeLink, both_sizes, console
from tests.console.scenes import START, steps


@both_sizes
async def test_enter_goes_to_the_call_or_the_step(size):
    async with console(office().link, size=size) as op:
        await op.reaches("paused")
        await op.press("slash", *"MOO")
        await op.sees("2 matches")
        await op.press("down", "enter")
        await back_at_the_run(op)
        assert op.run.selected_step == 1
        await op.press("slash", *"e: a", "enter")
        await back_at_the_run(op)
        await op.press("enter")
        await op.until(lambda: "wave: a word" in op.text and "salt" not in op.text)


async def test_a_result_that_was_found_is_copied_and_rewritten():
    clerk = office()
    async with console(clerk.link) as op:
        await op.reaches("paused")
        await op.press("slash", *"lt: ")
        await op.sees("1 match")
        await op.press("tab", "y")
        assert "salt: a word" in op.app.clipboard
        await op.press("e")
        await op.sees("Reasoning of step 3")
        await op.press("tab", "tab", "tab", "?")
        assert "salt: a word?" in await apply_and_go_on(op, clerk)


async def test_what_is_typed_is_text_and_no_pattern():
    async with console(FakeLink([*START, *steps(0, 2, result="a [/b] \x1b[2J"), ev.Paused()])) as op:
        await op.reaches("paused")
        await op.press("slash", *"[/")
        await op.sees("2 matches")
        assert r"a [/b] \x1b[2J" in op.text
        await op.press(*".*", "enter")
        await op.sees("No match")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("number 9999.", [("step", "reasoning")]),
        ('"w17"', [("call", "call")]),
        ("日本", [("call", "result")]),
        ("ALL FILED", [("answer", "answer")]),
    ],
)
def test_everything_in_a_long_run_is_searched(long_run, text, found):
    assert [(hit.kind, hit.label) for hit in find_hits(long_run, text) if hit] == found


@pytest.fixture(scope="module")
def long_run():
    last = [*steps(10_000, 10_001, result={"name": "日本"}), ev.RunFinished(status="finished", answer="All filed.")]
    return RunState.of([*START, *steps(0, 10_000), *last])
