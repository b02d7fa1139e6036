import pytest
from textual import events

from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Approve, Reject
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.rules import Rule
from amph_tui.tools.spec import Preview
from tests.console.agents import DONE, LOOK, Office, calls, write
from tests.console.debugger.test_editor import use_editor
from tests.console.harness import FakeLink, console
from tests.console.scenes import START, held, proposed


class Book:
    def __init__(self, *rules):
        self.saved = list(rules)

    def rules(self):
        return self.saved

    def add(self, rule):
        self.saved = [*self.saved, rule]


def one_note(**keywords):
    return Office(calls("Write it.", write("a.txt")), DONE, **keywords)


@pytest.mark.parametrize("pane", "1234")
async def test_a_approves_from_any_pane(pane):
    office = one_note()
    async with console(office.link) as op:
        await op.reaches("waiting")
        assert office.written == []
        await op.press(pane, "a")
        await op.reaches("finished")
        assert office.written == [("a.txt", "hello")]
        assert "by operator" in op.text


async def test_a_rejected_call_never_runs_and_the_model_reads_why():
    office = one_note()
    async with console(office.link) as op:
        await op.reaches("waiting")
        await op.press("x")
        await op.type("wrong file")
        await op.press("enter")
        await op.reaches("finished")
    assert office.written == []
    assert "wrong file" in office.prompt()


async def test_a_modified_call_runs_as_modified_and_the_model_is_told():
    office = one_note()
    async with console(office.link) as op:
        await op.reaches("waiting")
        await op.press("m", "home", "delete", "b", "ctrl+s")
        await op.reaches("finished")
        assert "modified by operator" in op.text
    assert office.written == [("b.txt", "hello")]
    assert all(word in office.prompt() for word in ("operator", "a.txt", "b.txt"))


async def test_a_bad_modification_is_refused_in_place_and_the_call_stays_held():
    office = one_note(setup={"project_rules": Book(Rule(effect="deny", tool="write_note", arguments={"text": "no"}))})
    async with console(office.link) as op:
        await op.reaches("waiting")
        await op.press("m", "tab", "tab")
        await op.replace("three")
        await op.press("ctrl+s")
        await op.sees("copies is not valid JSON")
        await op.replace('"three"')
        await op.press("ctrl+s")
        await op.sees("integer")
        await op.replace("3")
        await op.press("shift+tab")
        await op.replace("no")
        await op.press("ctrl+s")
        await op.sees("deny write_note")
        assert op.state.held and office.written == []
        await op.replace("yes")
        await op.press("ctrl+s")
        await op.reaches("finished")
    assert office.written == [("a.txt", "yes", 3)]


async def test_modifying_one_argument_leaves_the_line_ends_of_another():
    office = Office(calls("Write it.", write("a.txt", "one\r\ntwo\nthree\r")), DONE)
    async with console(office.link) as op:
        await op.reaches("waiting")
        await op.press("m", "2", "ctrl+s")
        await op.reaches("finished")
    assert office.written == [("a.txt2", "one\r\ntwo\nthree\r")]


async def test_two_held_calls_are_decided_in_any_order():
    office = Office(calls("Write both.", write("a.txt"), write("b.txt")), DONE)
    async with console(office.link) as op:
        await op.sees("1 of 2")
        await op.press(">", "x", "enter")
        await op.until(lambda: len(op.state.held) == 1)
        assert office.written == []
        await op.press("a")
        await op.reaches("finished")
    assert office.written == [("a.txt", "hello")]


@pytest.mark.parametrize(("key", "written"), [("a", 2), ("x", 0)])
async def test_all_held_calls_are_decided_at_once_after_they_are_listed(key, written):
    office = Office(calls("Write both.", write("a.txt"), write("b.txt")), DONE)
    async with console(office.link) as op:
        await op.sees("1 of 2")
        await op.press("*")
        await op.sees("2 held calls")
        await op.press(key)
        await op.reaches("finished")
    assert len(office.written) == written


async def test_a_key_within_300_ms_of_a_card_is_no_verdict():
    link = FakeLink([*START, *held("pay", {"sum": 5}), *held("pay", {"sum": 500}, "c2")])
    async with console(link) as op:
        await op.reaches("waiting")
        op.app.clock.now += 0.29
        await op.type("aAmx")
        assert link.sent == [] and op.app.screen is op.app.run_screen
        op.app.clock.now += 0.02
        await op.type("aa")
        link.emit(ev.ApprovalResolved(call="c1", verdict="approved", by="operator"))
        await op.until(lambda: len(op.state.held) == 1)
        await op.type("a")
        assert [command.call for command in link.sent] == ["c1"]


async def test_a_note_that_is_being_typed_keeps_its_keys_when_a_card_appears():
    link = FakeLink(START)
    async with console(link) as op:
        await op.reaches("running")
        await op.press("i", *"yes ")
        link.emit(*held("pay", {"sum": 5}))
        await op.reaches("waiting")
        await op.press("a", "space", *"plan")
        assert op.app.focused.text == "yes a plan"
        await op.press("escape")
        await op.type("a")
        assert link.sent == []


@pytest.mark.parametrize("opener", "ixm")
async def test_keys_that_come_in_one_burst_go_to_the_box_and_are_no_verdict(opener):
    link = FakeLink([*START, *held("pay", {"to": ""})])
    async with console(link) as op:
        await op.reaches("waiting")
        op.app.clock.now += 1
        for key in opener + "banana":
            op.app.post_message(events.Key(key, key))
        await op.sees("banana")
        assert link.sent == []


async def test_space_n_and_r_never_release_a_held_call():
    office = Office(calls("Look.", LOOK), DONE, controls=Controls(rehearse=True))
    async with console(office.link) as op:
        await op.reaches("waiting")
        await op.press("space")
        await op.until(lambda: op.state.paused)
        await op.press("space", "n", "r")
        await op.sees("Turn rehearsal mode off?")
        await op.press("r", "space", "enter")
        assert op.state.rehearsing and op.state.held and office.looked_up == []
        await op.press("r", "y")
        await op.until(lambda: not op.state.rehearsing)


async def test_always_shows_the_rule_first_and_then_covers_the_next_call():
    office = Office(calls("One.", write("a.txt")), calls("Two.", write("b.txt")), DONE)
    async with console(office.link) as op:
        await op.reaches("waiting")
        await op.press("A")
        await op.sees('allow write_note(path="a.txt"')
        assert office.written == []
        await op.press("tab")
        await op.replace("*.txt")
        await op.press("enter")
        await op.reaches("finished")
        assert "by rule" in op.text and len(op.state.rules.run) == 1
    assert [path for path, _ in office.written] == ["a.txt", "b.txt"]


async def test_always_can_save_its_rule_for_the_project():
    book = Book()
    office = one_note(setup={"project_rules": book})
    async with console(office.link) as op:
        await op.reaches("waiting")
        await op.press("A", "ctrl+s")
        await op.reaches("finished")
    assert [rule.arguments["path"] for rule in book.saved] == ["a.txt"]


async def test_a_note_marks_a_held_call_as_stale_and_offers_a_rethink():
    async with console(one_note().link) as op:
        await op.reaches("waiting")
        assert "no prediction" in op.text
        await op.press("i", "b", "enter")
        await op.sees("Stale:")
        assert "T rethink" in op.text and op.state.held


async def test_the_card_shows_all_that_will_run_with_hidden_characters_visible():
    text = "a\rb\x1b[2Jc\u202ed\n" + "\n".join(f"line {number}" for number in range(10_000))
    link = FakeLink([*START, *held("write", {"text": text})])
    async with console(link, size=(80, 24)) as op:
        await op.sees(r"a\rb\x1b[2Jc\u202ed")
        await op.sees("more rows")
        assert all(title in op.text for title in ("Goal and", "Cognitive", "Skills", "Tool log", "a approve"))
        await op.press("enter", "end")
        await op.sees('line 9999"')
        await op.press("a")
        await op.until(lambda: link.sent)
        assert isinstance(link.sent[0], Approve)


async def test_a_second_line_of_a_command_cannot_pass_for_a_wrapped_one():
    command = "echo " + "word " * 20 + "\ntouch marker"
    preview = Preview(kind="command", text=f"# in project\n{command}")
    async with console(FakeLink([*START, *held("shell", {"command": command}, preview=preview)]), size=(80, 24)) as op:
        await op.sees("> touch marker")
        assert "$ echo word" in op.text and "> word" not in op.text


@pytest.mark.parametrize(("keys", "kind"), [(["a"], Approve), (["x", "enter"], Reject)])
async def test_an_unknown_outcome_is_settled_only_by_its_own_verdict(keys, kind):
    link = FakeLink([*START, proposed("pay", {"sum": 5}), ev.OutcomeUnknown(call="c1", tool="pay")])
    async with console(link) as op:
        await op.sees("Outcome unknown: pay")
        await op.press("A", "m", "*")
        assert op.app.screen is op.app.run_screen and link.sent == []
        await op.press(*keys)
        await op.until(lambda: link.sent)
        assert [type(command) for command in link.sent] == [kind]


async def test_a_held_call_rings_once_and_marks_the_title(monkeypatch):
    link, rings = FakeLink(START), []
    async with console(link) as op:
        monkeypatch.setattr(op.app, "bell", lambda: rings.append(1))
        link.emit(*held("pay", {"sum": 5}))
        await op.reaches("waiting")
        await op.press("2", "k")
        assert rings == [1] and "waits for you" in op.app._terminal_title
        link.emit(ev.ApprovalResolved(call="c1", verdict="rejected", by="operator", who="another-host"))
        await op.sees("by another-host")
        assert "waits" not in op.app._terminal_title


async def test_a_rule_left_as_proposed_covers_a_call_with_mixed_line_ends():
    office = Office(calls("Write.", write("a\r\nb\nc\x0cd")), DONE)
    async with console(office.link) as op:
        await op.reaches("waiting")
        await op.press("A", "enter")
        await op.reaches("finished")
        assert office.written == [("a\r\nb\nc\x0cd", "hello")]


async def test_an_argument_too_long_for_a_box_is_modified_in_the_users_editor(monkeypatch, tmp_path):
    use_editor(monkeypatch, tmp_path, "file.write_text(str(len(file.read_text())))")
    office = Office(calls("Write.", write("a.txt", "x" * 50_000)), DONE)
    async with console(office.link) as op:
        await op.reaches("waiting")
        await op.press("m")
        await op.sees("50,000 characters: ctrl+o edits it")
        await op.press("tab", "ctrl+o", "ctrl+s")
        await op.reaches("finished")
        assert office.written == [("a.txt", "50000")]


async def test_deciding_all_says_when_a_call_is_out_of_view():
    link = FakeLink([*START, *held("save", {"text": "line\n" * 15}), *held("pay", {"to": "a stranger"}, "c2")])
    async with console(link, size=(80, 24)) as op:
        await op.reaches("waiting")
        await op.press("asterisk")
        await op.sees("▼ 8 more rows")
        await op.press("pagedown")
        await op.sees('"a stranger"')
        assert "pay · 2 of 2" in op.text


@pytest.mark.parametrize("key", ["x", "m"])
async def test_a_dialog_says_at_once_that_another_console_has_settled_its_call(key):
    link = FakeLink([*START, *held("pay", {"to": "Ann"})])
    async with console(link) as op:
        await op.reaches("waiting")
        await op.press(key)
        link.emit(ev.ApprovalResolved(call="c1", verdict="approved", by="operator", who="night-shift"))
        await op.sees("it was approved by night-shift")
