"""Runs that release 0.1.0 stored still open, resume and pass `check`. These tests use only the command line."""

import json
import os
import platform
import re
import shutil

import pytest

from tests.cli.driver import Project, finish, of_type, posix_only
from tests.models.fake_server import FakeServer
from tests.released.stored import FOLDER, HOST, KEPT, SERVER, replace_in_database

RUNS = json.loads((KEPT / "runs.json").read_text(encoding="utf-8"))
EXPORTED = [name for name, run in RUNS.items() if run["status"] != "queued"]


def approve(call):
    return [{"type": "approve", "call": call}]


# For each run: the commands that it waits for, all that a resume adds to the ledger, and its answer.
RESUMES = {
    "sub_agent": ([], ["weigh inner", "model inner", "model foreman"], "first done, No credit. inner done, all done"),
    "tasks": (
        [],
        ["weigh sub", "weigh task", "model packer"],
        "a verse, stamp arun, stamp called, once, advice, more advice, north, Monday, a summary, packed, weigh task",
    ),
    "thread": (
        [],
        ["weigh thread", "model foreman"],
        "a verse, a chorus, stamp thread, once, north, advice, packed, weigh thread",
    ),
    "parallel_units": (
        approve("c5"),
        ["ship north", "model north", "model south", "stamp again", "model south"],
        "7 steps",
    ),
    "direct": ([], ["model poet"], "a verse, a chorus, auth, the end"),
    "workflow": (approve("c8"), ["pay 5", "model porter"], "side open, north, taken over"),
    "memory": (approve("c9"), ["pay 5", "model writer", "model counter"], "6 of 10 in summary 3"),
    "fork": (approve("c3"), ["pay 5", "model reporter"], "Pack by sea: stamp shared, stamp fork, pay 5"),
    "errors": (
        approve("c9"),
        ["pay 5"],
        "ToolError jammed, OutOfStockError 3, FileNotFoundError a.txt, ModelError auth, RuntimeError, ToolError Bad, "
        "TimeoutError, pay 5",
    ),
    "typed": (
        approve("c8"),
        ["pay 5"],
        "[[Crate(label='A', packed=datetime.date(2020, 1, 2))], <Size.LARGE: 'large'>, Shelf(height=2), "
        "{1: (Decimal('1.50'), {datetime.date(2020, 1, 2)}), 'raw': b'ab'}, None, 'hello', "
        "Crate(label='checked', packed=datetime.date(2020, 1, 3)), ['find'], 'Found one.']",
    ),
    "rounds": (
        approve("c9"),
        ["pay 5", "observe 12", "model careful"],
        "Count each shelf twice.\n, stamp twice, stamp twice, failed, pay 2, pay 3, pay 4, failed, pay 5",
    ),
    "at_breakpoint": ([{"type": "resume"}], ["ship after", "model packer"], "Shipped."),
    "unknown_outcome": (approve("c2"), ["ship second", "model packer"], "Shipped."),
    "question": ([{"type": "answer", "question": "q3", "text": "by sea"}], ["model asker"], "north, silence, by sea"),
    "action": (approve("c2"), ["pay 5", "model small"], "Stamped. Paid."),
    "late_tools": (approve("c3"), ["pay 5", "model reporter"], "pay 1, tare A, pay 5"),
}


class Recording(Project):
    """A copy of the recorded project and store."""

    def __init__(self, root):
        super().__init__(shutil.copytree(KEPT / "project", root / "project"))
        self.journal, self._lines_before = root / "home" / "journal", 0
        self.journal.mkdir(parents=True)
        for name in ("runs.db", "queue.db"):
            shutil.copyfile(KEPT / name, self.journal / name)

    def restore(self, case, server=SERVER):
        """Put this machine in the placeholders' stead, and the ledger as the case left it."""
        here = {FOLDER: self.folder.parent.as_posix(), SERVER: server, HOST: platform.node()}
        replace_in_database(self.journal / "runs.db", here)
        if (ledger := KEPT / "ledgers" / f"{case}.txt").exists():
            shutil.copyfile(ledger, self.folder / "ledger.txt")
        self._lines_before = len(self.lines())

    @property
    def effects(self):
        return sorted(self.lines()[self._lines_before :])

    def resume(self, case, commands):
        """The answer. The whole run, which is now part old and part new, must pass `check`."""
        events = self.events("resume", RUNS[case]["id"], commands=commands)
        assert events[-1]["status"] == "finished"
        assert not of_type(events, "command_refused")
        self.write("whole.jsonl", self.amph("export", RUNS[case]["id"]).stdout)
        self.amph("check", "whole.jsonl")
        return events[-1]["answer"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_") or name == "RECORDING"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")
    monkeypatch.setenv("AMPH_HOME", str(tmp_path / "home"))
    made = Recording(tmp_path)
    yield made
    made.close()


def export_of(case):
    return KEPT / "exports" / f"{case}.jsonl"


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def recorded(case):
    return parsed(export_of(case).read_text(encoding="utf-8"))


def without_additions(today, then):
    """`today` with only the keys that `then` has, since a later release may add fields."""
    if isinstance(today, dict) and isinstance(then, dict):
        return {key: without_additions(value, then[key]) for key, value in today.items() if key in then}
    if isinstance(today, list) and isinstance(then, list) and len(today) == len(then):
        return [without_additions(*pair) for pair in zip(today, then, strict=True)]
    return today


def assert_exports_as_recorded(project, case):
    today, then = parsed(project.amph("export", RUNS[case]["id"]).stdout), recorded(case)
    assert then[0].pop("format") == 1
    assert without_additions(today, then) == then


def test_the_store_lists_its_runs(project):
    then = list(RUNS.values())[::-1]
    assert without_additions(json.loads(project.amph("runs", "--json").stdout), then) == then


@posix_only
def test_the_inbox_holds_what_waits_for_a_person(project):
    terminal = project.on_terminal()
    terminal.sees("at_breakpoint")
    terminal.types("\x12")  # ctrl+r
    terminal.sees("Inbox · ")
    terminal.sees(" waiting")
    assert "Inbox · 14 waiting" in terminal.text


@pytest.mark.parametrize("case", EXPORTED)
def test_the_store_agrees_with_the_export(project, case):
    assert_exports_as_recorded(project, case)
    markdown = project.amph("export", RUNS[case]["id"], "--format", "md").stdout
    steps = [event["step"]["content"] for event in of_type(recorded(case), "step_added") if event["history"] == 0]
    assert [text for text in (RUNS[case]["goal"], *steps[-1:]) if text not in markdown] == []


def test_an_export_imports_and_opens(project):
    shutil.rmtree(project.journal)
    assert project.amph("import", export_of("edits")).stdout.strip() == RUNS["edits"]["id"]
    assert_exports_as_recorded(project, "edits")
    assert "Use the north dock." in project.amph("open", "last", "--headless").stdout


def test_the_exports_pass_check(project):
    output = project.amph("check", *map(export_of, EXPORTED)).stdout
    assert output.splitlines() == [f"ok       {export_of(case)}" for case in EXPORTED]
    assert project.lines() == []


def test_check_notices_a_changed_agent(project):
    project.change("Pay for it.", "Haggle.", "action.py")
    assert "+Haggle." in project.amph("check", export_of("action"), status=1).stdout


@pytest.mark.parametrize("case", RESUMES)
def test_a_run_resumes_and_repeats_nothing(project, case):
    commands, effects, answer = RESUMES[case]
    project.restore(case)
    assert project.resume(case, commands) == answer
    assert project.effects == sorted(effects)


def test_edits_hold_after_a_resume(project):
    project.restore("edits")
    shutil.rmtree(project.folder / "spare")  # an added skill is recorded by its text
    assert json.loads(project.resume("edits", approve("c7"))) == {
        "goals": ["Pack shelf B", "Pack both orders"],
        "crates": 9,
        "skills": [
            "packing - Use for fragile crates.",
            "labelling - Use for labelling crates.",
            "counting - Use for counting crates.",  # removed, and put back by an undo
        ],
        "steps": [{"shelves": ["B"]}, "Reworded.", "restamped b"],
        "tiers": [3, 7, 4],
        "summary": "A better summary.",
    }
    assert project.effects == ["model clerk", "pay 5"]
    prompt = "\n".join(project.lines("prompt.txt"))
    shown = ["Pack gently.", "Use straw.", "Nine crates, by sea.", "restamped b", "restamped e", "Use the north dock."]
    assert [text for text in (*shown, "Sent while a call was held.") if text not in prompt] == []
    assert [text for text in ("Ship a crate.", "Mind the step.", "south dock", "stamp d") if text in prompt] == []


def test_a_finished_run_forks(project):
    project.restore("fork")
    commands = [{"type": "resume"}]
    end = project.events("fork", RUNS["fork_parent"]["id"], "--at", 2, commands=commands)[-1]
    assert end["answer"] == "Pack by road: stamp shared, stamp parent"
    assert project.effects == ["model reporter"]


@posix_only
def test_the_assistant_resumes_its_follow_up(project):
    shutil.copytree(KEPT / "shop_as_left", project.folder / "shop", dirs_exist_ok=True)
    with FakeServer([finish("Added and logged.")]) as server:
        project.restore("assistant", server.root)
        assert project.resume("assistant", approve("c8")) == "Added and logged."
    assert project.lines("shop/stock.txt") == ["crates = 9 + 1"]
    assert project.lines("shop/log.txt") == ["first", "second"]
    (body,) = server.bodies
    assert body["model"] == "stand-in" and "tools" not in body
    assert "Add one, and log it" in json.dumps(body["messages"])


def test_a_toml_agent_resumes_on_the_model_that_the_operator_chose(project):
    with FakeServer([finish("Written.")]) as server:
        project.restore("phases", server.root)
        assert project.resume("phases", approve("c2")) == "Written."
    assert project.lines("report.txt") == ["Four orders."]
    assert [body["model"] for body in server.bodies] == ["switched"]


def test_a_batch_resumes_with_its_queue(project):
    project.restore("batch")
    assert "Parked runs need a person" in project.amph("batch", "--show", "last", status=3).stderr
    assert project.resume("batch_parked", approve("c2")) == "2 crates"
    results = json.loads(project.amph("batch", "--resume", "last", "--json").stdout)
    assert [(row["fields"]["fate"], row["status"], row["answer"]) for row in results] == [
        (fate, "finished", f"{number} crates")
        for number, fate in enumerate(("finished", "parked", "killed", "queued"), 1)
    ]
    queued = ["model queued"] * 3 + ["stamp queued", "weigh queued"]
    assert project.effects == sorted(["pay 5", "model parked", "weigh killed", "model killed", *queued])


def test_the_recordings_hold_every_name_that_a_place_can():
    places = "\n".join(event.get("place", "") for case in EXPORTED for event in recorded(case))
    assert set(re.findall(r"/(\w+)-\d", places)) == {
        *("_call", "_invoke", "_run_inside", "achat", "action_tool_call", "arun", "ask", "compress_if_needed"),
        *("execute", "once", "request_human", "until", "work"),
        "_wrap_awaitable",  # asyncio's own, for a think unit in `gather`
    }
    assert set(re.findall(r"/\d+\.\d+\.([a-z]+)", places)) == {
        *("abandon", "ask", "calls", "close", "commit", "compress", "cycle", "decide", "direct", "due", "end", "enter"),
        *("fail", "fallback", "fold", "follow", "grant", "leave", "lose", "names", "observe", "open", "out", "ready"),
        *("repeat", "round", "start", "step", "think", "tools", "warn"),
    }
