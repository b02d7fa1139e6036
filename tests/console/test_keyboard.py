from textual import events

from amph_tui.protocol import commands
from amph_tui.protocol import events as ev
from amph_tui.protocol.controls import Controls
from tests.console.agents import DONE, LOOK, Office, calls, write
from tests.console.harness import FakeLink, console
from tests.console.scenes import START, held


async def test_a_whole_edit_typed_in_one_burst_keeps_its_order():
    office = Office(DONE, goal="File note 12", paused=True)
    async with console(office.link) as op:
        await op.reaches("paused")
        op.burst("e", "home", "end", "backspace", "backspace", *"3.", "left", "4", "ctrl+s")
        await op.until(lambda: op.state.edits)
        assert op.state.goal == "File note 34."


async def test_keys_after_a_sent_note_wait_for_its_dialog_to_close(monkeypatch):
    monkeypatch.setattr("amph_tui.console.keyboard.ANSWER_SECONDS", 30)
    office = Office(DONE, paused=True)
    async with console(office.link) as op:
        await op.reaches("paused")
        op.burst("i", *"be brif", "backspace", *"ef", "enter", "space")
        await op.reaches("finished")
        assert "be brief" in office.prompt()


async def test_tab_in_a_burst_moves_the_text_after_it_to_the_next_box():
    office = Office(calls("Write.", write("a", "hello")), DONE)
    async with console(office.link) as op:
        await op.reaches("waiting")
        op.burst("m", "backspace", "b", "tab", "!", "ctrl+s")
        await op.reaches("finished")
        assert office.written == [("b", "hello!")]


async def test_a_key_that_was_held_back_is_no_verdict_on_a_card_that_came_meanwhile(monkeypatch):
    monkeypatch.setattr("amph_tui.console.keyboard.ANSWER_SECONDS", 30)
    monkeypatch.setattr("amph_tui.console.keyboard.SETTLING_SECONDS", 30)
    link = FakeLink(START)
    async with console(link) as op:
        await op.reaches("running")
        op.burst("r", "a")
        await op.until(lambda: link.sent)
        link.emit(*held("pay", {"to": "anyone"}))
        await op.reaches("waiting")
        op.app.clock.now += 1
        link.emit(ev.ControlsChanged(controls=Controls(rehearse=True), id=link.sent[0].id))
        await op.until(lambda: "no verdict" in "".join(op.notices))
        assert not any(isinstance(command, commands.Approve) for command in link.sent)


async def test_a_paste_lands_between_the_keys_around_it():
    link = FakeLink(START, answer=lambda command: [ev.ContextEdited(changes=[])])
    async with console(link) as op:
        await op.reaches("running")
        op.burst("i", "x", "backspace")
        op.app.post_message(events.Paste("one\ntwo"))
        op.burst("enter")
        await op.until(lambda: link.sent)
        assert link.sent[0].text == "one\ntwo"


async def test_the_next_key_dismisses_information_but_not_an_error():
    async with console(Office(calls("Look.", LOOK), paused=True).link) as op:
        await op.reaches("paused")
        op.app.notify("Saved.")
        op.app.notify("The disk is full.", severity="error")
        await op.until(lambda: len(op.notices) == 2)
        await op.press("1")
        assert op.notices == ["The disk is full."]


async def test_a_decision_without_reasoning_shows_the_call_that_a_step_would_run():
    office = Office(calls("", LOOK), DONE, paused=True)
    async with console(office.link, size=(80, 24)) as op:
        await op.reaches("paused")
        await op.press("n")
        await op.sees('0 → look_up(word="tide")')
        assert office.looked_up == []


async def test_a_character_that_wraps_below_a_full_box_is_scrolled_into_view():
    async with console(FakeLink(START)) as op:
        await op.reaches("running")
        await op.press("i")
        op.app.post_message(events.Paste("語" * 264 + "本" * 22))
        await op.sees("語")
        for _ in range(4):
            await op.type("本")
            await op.until(lambda: True)
            assert op.text.count("本") == op.app.focused.text.count("本")
