import threading

from textual import events

from amph_tui.console import feed
from amph_tui.console.panes import steps as step_rows
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import Item, ResultData, StepData
from tests.console.agents import analyst
from tests.console.harness import FakeLink, console
from tests.console.scenes import ASKED, REPLIED, START, held, proposed, steps

NASTY = "[/ [/some/path] list[int] \x1b[2J"
SHOWN = r"[/ [/some/path] list[int] \x1b[2J"


async def test_enter_shows_a_step_a_skill_a_call_and_a_field_in_full():
    async with console(analyst().link) as op:
        await op.reaches("waiting")
        for keys, expected in [
            (["2", "enter"], "In working memory"),
            (["3", "enter"], "Compare P/E."),
            (["4", "k", "k", "enter"], "It needed no approval."),
            (["1", "end", "enter"], "╭─ rating"),
        ]:
            await op.press(*keys)
            await op.sees(expected)
            await op.press("escape")


async def test_skills_are_cleared_when_their_phase_ends():
    async with console(analyst().link) as op:
        await op.sees("1 of 2 disclosed")
        await op.reaches("waiting")
        assert "● fundamental-analysis" in op.text and "◆ acquired" in op.text
        await op.press("a")
        await op.reaches("finished")
        assert "◐ fundamental-analysis" in op.text


async def test_a_pane_follows_the_newest_entry_until_the_user_moves_away():
    link = FakeLink([*START, *steps(0, 30)])
    async with console(link, size=(80, 24)) as op:
        await op.sees("number 29.")
        await op.press("k", "k")
        assert op.run.selected_step == 28
        link.emit(*steps(30, 100))
        await op.until(lambda: op.state.steps == 100)
        assert "number 28." in op.text and "number 99." not in op.text
        await op.press("end")
        await op.sees("number 99.")
        assert all(tier in op.text for tier in ("Long-term", "Short-term", "Working"))


async def test_tiers_and_steps_fold():
    async with console(FakeLink([*START, *steps(0, 40)])) as op:
        await op.sees("number 39.")
        await op.press("home", "enter", "j", "l")
        await op.sees('look_up(word="w0") → found')
        await op.press("k", "h")
        assert "number 0." not in op.text


async def test_the_mouse_selects_opens_scrolls_and_approves():
    link = FakeLink([*START, *steps(0, 40), *held("pay", {"sum": 5})])
    async with console(link) as op:
        await op.reaches("waiting")
        await op.pilot.click("#history", offset=(20, 3))
        await op.until(lambda: op.run.selected_step is not None)
        chosen = op.run.selected_step
        await op.pilot.click("#history", offset=(20, 3), times=2)
        await op.sees(f"Step {chosen} ─")
        await op.press("escape")
        for _ in range(40):
            op.app.run_screen.tools.post_message(events.MouseScrollUp(None, 0, 0, 0, 0, 0, False, False, False))
        await op.sees('look_up(word="w0")')
        await op.pilot.click("Card Hints", offset=(3, 0))
        await op.until(lambda: link.sent)
        assert link.sent[0].type == "approve"


async def test_a_maximised_pane_leaves_the_card_in_view():
    link = FakeLink([*START, *steps(0, 3)])
    async with console(link) as op:
        await op.sees("number 2.")
        await op.press("4", "z")
        link.emit(*held("pay", {"sum": 5}))
        await op.sees("Approve? pay")
        assert "Tool log" in op.text and "Cognitive history" not in op.text
        await op.press("escape")
        await op.sees("Cognitive history")


async def test_outside_text_is_shown_literally_everywhere():
    failed = ResultData(call="c1", tool="t", success=False, error=NASTY)
    link = FakeLink(
        [
            ev.RunStarted(agent="[/a]", goal=NASTY, model="[/m]"),
            ev.ContextChanged(field="x", value=NASTY),
            ev.ExposureChanged(field="skills", items=[Item(name=NASTY)]),
            ev.PhaseEntered(phase=1, goal=NASTY),
            proposed("[/t]", {"[/k]": NASTY}),
            ev.ToolFinished(call="c1", success=False, error=NASTY),
            ev.StepAdded(index=0, step=StepData(content=NASTY, calls=[failed])),
            ev.Warned(text=NASTY),
        ]
    )
    async with console(link) as op:
        await op.until(lambda: op.text.count(SHOWN) == 8)
        for pane in "1234":
            await op.press(pane, "enter")
            await op.sees(SHOWN)
            assert "\x1b" not in op.text
            await op.press("escape")
        link.emit(ev.RunFinished(status="finished", answer=f"{NASTY} &#x202e; <b> [a](http://localhost/b)"))
        await op.sees(f"{SHOWN} &#x202e; <b> [a](http://localhost/b)")


async def test_wide_characters_are_clipped_by_cells():
    wide = "日本語テスト🙂" * 30
    events = [ev.RunStarted(agent=wide, goal=wide), *steps(0, 2, wide), *held(wide, {wide: wide})]
    async with console(FakeLink(events), size=(80, 24)) as op:
        await op.reaches("waiting")
        assert {strip.cell_length for strip in op.app.screen._compositor.render_strips()} == {80}


async def test_reasoning_and_tool_output_stream_in():
    link = FakeLink([*START, ASKED, ev.ModelStreamed(request=1, text="First I ")])
    async with console(link) as op:
        await op.sees("First I▌")
        link.emit(ev.ModelStreamed(request=1, text="look."), proposed("shell", {}))
        link.emit(ev.ToolStarted(call="c1", tool="shell", arguments={}), ev.ToolStreamed(call="c1", text="a\n1%\r9%"))
        await op.sees("│ 9%")
        assert "First I look." in op.text and "│ a" in op.text


async def test_a_frame_makes_no_more_rows_at_step_5000_than_at_step_100(monkeypatch):
    made, words = [], step_rows.step_text
    monkeypatch.setattr(step_rows, "step_text", lambda step: made.append(step) or words(step))
    link, costs = FakeLink(START), []
    async with console(link) as op:
        for first, stop in ((0, 100), (100, 5000)):
            link.emit(*steps(first, stop))
            await op.sees(f"number {stop - 1}.")
            await op.press("home", "l")
            made.clear()
            op.app.run_screen.draw()
            costs.append(len(made))
            await op.press("end")
    assert 0 < costs[1] <= costs[0]


async def test_a_run_that_outpaces_the_screen_is_held_back_and_keys_still_work():
    class Flood(FakeLink):
        deepest, stop = 0, threading.Event()

        def follow(self, deliver):
            deliver(self.events)
            while not self.stop.is_set():
                deliver([ev.ModelStreamed(request=1, text="word ")])
                self.deepest = max(self.deepest, len(deliver.__self__._queue))

        def close(self):
            self.stop.set()

    link = Flood([*START, ASKED])
    async with console(link) as op:
        await op.sees("word word")
        op.app.simulate_key("question_mark")
        await op.sees("Pause or resume")
    assert link.deepest <= feed.CAPACITY + len(link.events)


async def test_a_long_model_name_leaves_the_status_bar_its_figures():
    long_name = {"model": "local:HuggingFaceTB/SmolLM2-135M-Instruct"}
    started, asked = START[0].model_copy(update=long_name), ASKED.model_copy(update=long_name)
    async with console(FakeLink([started, *START[1:], asked, REPLIED]), size=(80, 24)) as op:
        await op.sees("940 tok")
        for part in ("SmolLM2-135M", "cycle 1", "$0.002", "0:00"):
            assert part in op.text.split("\n")[0]


async def test_the_banner_says_what_becomes_of_a_reply_under_way():
    link = FakeLink([*START, ASKED, ev.Paused()])
    async with console(link) as op:
        await op.sees("The reply under way goes on")
        link.emit(REPLIED)
        await op.until(lambda: "under way" not in op.text)
