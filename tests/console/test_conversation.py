"""A conversation with the assistant by key press, with real tools and a scripted model."""

import pytest

from amph_tui import ScriptedLLM
from amph_tui.client import RunClient
from amph_tui.config import model_choice
from amph_tui.config.options import RunOptions
from tests.cli.driver import calls, finish, posix_only
from tests.console.harness import both_sizes, console

pytestmark = posix_only
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


class Desk:
    def __init__(self, folder):
        self.folder, self.client, self.replies = folder, RunClient(folder), []
        self.model = ScriptedLLM(lambda request: self.replies.pop(0))

    def open(self, *replies, **more):
        self.replies += replies
        options = RunOptions("assistant", model="scripted", conversation=True, yes=more.pop("yes", False))
        return console(lambda: self.client.start(options), client=self.client, options=options, **more)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    (tmp_path / "notes.txt").write_text("first\n")
    made = Desk(tmp_path)
    monkeypatch.setattr(model_choice, "make_model", lambda name, base_url: made.model)
    yield made
    made.client.close()
    made.client.store.close()


def shell(command):
    return calls(("shell", {"command": command}))


async def say(op, text, until):
    await op.type(text)
    await op.press("enter")
    await op.sees(until)


@both_sizes
async def test_the_line_comes_back_and_earlier_goals_stay(desk, size):
    async with desk.open(finish("Answer one."), finish("Answer two."), size=size) as op:
        await op.sees("What should the agent do?")
        await op.type([*"qS one", "ctrl+j"])
        await say(op, "more", "What next?")
        await say(op, "two", "Answer two.")
        await op.reaches("waiting")
        assert "qS one\nmore\nYour answer: Answer one." in desk.model.requests[1].text
        assert "» two" in op.text and all(title in op.text for title in ("Goal and", "Skills", "Tool log", "history"))
        await op.type("draft")
        for key, text in (("up", "two"), ("up", "qS one\nmore"), ("down", "two"), ("down", "draft")):
            await op.press(key)
            assert op.app.focused.text == text
        await op.press("escape", "q")
    (run,) = desk.client.store.runs()
    assert (run.status, run.answer) == ("finished", "Answer two.")


async def test_quitting_before_the_first_goal_leaves_no_run(desk):
    async with desk.open() as op:
        await op.sees("On scripted, in")
    assert desk.client.store.runs() == []


async def test_a_long_answer_scrolls_from_the_input_line(desk):
    async with desk.open(finish("\n".join(f"- point {number}" for number in range(25)) + "\n- the last")) as op:
        await say(op, "List them", "pgdn scroll")
        assert "the last" not in op.text
        await op.press("pagedown", "pagedown")
        await op.sees("the last")
        await op.type("more")
        assert op.app.focused.text == "more"


async def test_mentions_are_completed_and_attached(desk):
    (desk.folder / "my shots").mkdir()
    (desk.folder / "my shots" / "bug.png").write_bytes(PNG)
    async with desk.open(finish("Seen.")) as op:
        for typed, name in (("see @no", "notes.txt"), ("@bug", "my shots/bug.png")):
            await op.type(typed)
            await op.sees(f"▸ {name}")
            await op.press("tab")
        assert op.app.focused.text == 'see @notes.txt @"my shots/bug.png" '
        await say(op, "@gone.png @staticmethod", "Seen.")
        await op.until(lambda: "There is no file gone.png" in "".join(op.notices))
        assert "Attached" not in op.text
    (request,) = desk.model.requests
    assert "[Attached: notes.txt]\nfirst" in request.text and [each.data for each in request.images.values()] == [PNG]


async def test_typing_leaves_a_note_and_never_decides_a_card(desk):
    write = calls(*(("write_file", {"path": name, "content": "x"}) for name in "ab"))
    async with desk.open(shell("echo going; sleep 99"), write, write, finish("Done.")) as op:
        await say(op, "go", "Approve? shell")
        await op.until(lambda: "reads a note" not in op.text)
        await op.press("i")
        await op.sees("reads a note")
        await op.press("escape", "a")
        await op.sees("│ going")
        await op.press(*"use t", "ctrl+x")
        await op.sees("Approve? write_file")
        await op.press(*"abs")
        assert len(op.state.held) == 2 and "operator cancelled" in desk.model.requests[1].text
        await say(op, "", "note: use tabs")
        await op.press("E")
        await op.sees("What next?")
        assert "use tabs" in desk.model.requests[-1].text and (desk.folder / "b").exists()
        assert op.app.focused is op.app.run_screen.line.box


@both_sizes
async def test_a_destructive_command_is_shown_undone_and_redone(desk, size):
    async with desk.open(shell("rm notes.txt"), finish("Tidied."), finish("Noted."), yes=True, size=size) as op:
        await say(op, "tidy", "What next?")
        await op.press("escape", "F")
        await op.sees("-first")
        (desk.folder / "mine").write_text("mine")
        (desk.folder / "busy.log").write_text("one")
        await op.press("escape", "U")
        await op.sees("mine  (changed outside the run)")
        (desk.folder / "busy.log").write_text("two")
        await op.press("y")
        await op.until(lambda: "busy.log (it has changed since the preview)" in "".join(op.notices))
        assert sorted(path.name for path in desk.folder.iterdir()) == ["busy.log", "notes.txt"]
        await op.press("u")
        await op.sees("as they were before restore 1?")
        await op.press("y")
        await op.until(lambda: len(op.state.notes) == 2)
        assert (desk.folder / "mine").read_text() == "mine"
        await op.press("i")
        await say(op, "next", "Noted.")
        assert 'call shell({"command": "rm notes.txt"}): mine (removed), notes.txt' in desk.model.requests[-1].text


async def test_a_step_shows_its_diff_and_a_fork_puts_the_files_back(desk):
    async with desk.open(shell("echo second > notes.txt"), finish("Done."), yes=True) as op:
        await say(op, "go", "What next?")
        assert "± notes.txt" in op.text
        await op.press("escape")
        op.app.run_screen.history.select_step(0)
        await op.press("enter")
        await op.sees("+second")
        await op.press("escape", "f")
        await op.sees("Put the files back")
        await op.press("shift+tab", "space", "enter")
        await op.sees("put back    notes.txt")
        await op.press("y")
        await op.until(lambda: op.state.forked and op.state.paused and op.state.notes)
        assert (desk.folder / "notes.txt").read_text() == "first\n"


async def test_ending_a_call_skips_the_changes_that_were_to_follow_it(desk):
    reply = calls(
        ("shell", {"command": "echo going; sleep 99"}),
        ("shell", {"command": "rm notes.txt"}),
        ("read_file", {"path": "notes.txt"}),
    )
    async with desk.open(reply, finish("Done."), yes=True) as op:
        await say(op, "go", "│ going")
        await op.press("ctrl+x")
        await op.sees("What next?")
        assert [call.outcome.success for call in op.state.calls] == [False, False, True]
        assert "Not run, because the operator cancelled" in desk.model.requests[-1].text


async def test_files_are_not_put_back_under_a_running_command(desk):
    async with desk.open(shell("echo going; sleep 99"), finish("Done."), yes=True) as op:
        await say(op, "go", "│ going")
        await op.press("escape", "U")
        await op.until(lambda: "shell is still running" in "".join(op.notices))
        await op.press("X")
        await op.sees("What next?")
