import csv
import io
import os
import signal
import sys

import pytest
from click.testing import CliRunner

from amph_tui.cli.main import cli
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.fleet.batches import Limits, submit
from amph_tui.protocol.commands import Answer, Approve, Reject
from tests.journal.stories import eventually

pytest.importorskip("dbos")
BATCH = ("errands.py", "goals.txt")


def test_a_run_that_waits_gives_up_its_slot_and_the_inbox_wakes_it(office):
    office.goals("1-ship", "2-ship", "3-ask", "4")
    results = office.batch(*BATCH, "--concurrency", "1", status=3)
    assert [run["status"] for run in results] == ["parked", "parked", "parked", "finished"]
    assert (results[3]["answer"], results[3]["tokens"] > 0) == ("Did errand 4", True)
    one, two, question = office.desk.store.inbox()
    office.desk.send(one.run.id, Approve(call=one.id))
    office.desk.send(two.run.id, Reject(call=two.id))
    office.desk.send(question.run.id, Answer(question=question.id, text="North"))
    assert [run["answer"] for run in office.batch("--show", "last")][2] == "North"
    assert [line for line in office.effects() if line.startswith("ship")] == ["ship errand 1-ship"]
    assert len(office.effects()) == 5


def test_columns_fill_fields_and_cells_stay_text(office):
    rows = 'Goal,Copies,tags,answer\nerrand 1,3,"[""a""]",=1+1\nerrand 2,,,"\x1b[2J,\n[/x]"\n'
    (office.folder / "goals.csv").write_text(rows, encoding="utf-8")
    first, second = csv.DictReader(io.StringIO(office.run("batch", "errands.py", "goals.csv", "--csv")))
    assert (first["answer"], first["fields.answer"], first["copies"]) == ("'=1+1 x3 ['a']", "'=1+1", "3")
    assert second["answer"] == "\\x1b[2J,\n[/x] x1 []"
    assert "\\x1b[2J, [/x] x1" in office.run("batch", "--show", "last")
    assert office.batch("--show", "last")[0]["answer"] == "=1+1 x3 ['a']"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("goal,copys\na,1", ":2: Errands has no field 'copys'. Did you mean 'copies'"),
        ("goal,skills\na,/etc", "no field 'skills'"),
        ("goal,copies\na,1\nb,many", ":3: bad copies"),
        ("goal;copies\na;2.000", ":2: bad copies: 2.000 can be read in two ways. Write 2000, or 2"),
    ],
)
def test_one_bad_row_queues_nothing(office, rows, message):
    (office.folder / "goals.csv").write_text(rows, encoding="utf-8")
    with pytest.raises(LaunchError, match=message):
        submit(office.desk, RunOptions(agent="errands.py"), office.folder / "goals.csv", Limits(), own_worker=True)
    assert office.statuses() == []


def test_a_run_that_parks_with_nothing_for_the_inbox_is_not_sent_there(office):
    office.goals(1)
    office.batch(*BATCH, "--break", "tool:stamp", status=3)
    assert "1 parked with nothing for the inbox" in office.errors
    assert "Answer in the inbox" not in office.errors


def test_without_the_extra_a_batch_says_how_to_get_it(office, monkeypatch):
    monkeypatch.setitem(sys.modules, "dbos", None)
    for arguments in (["batch", *BATCH], ["worker", "errands.py"]):
        with pytest.raises(LaunchError, match="`fleet` extra"):
            cli.get_command(None, arguments[0]).main(arguments[1:], standalone_mode=False)
    assert office.statuses() == []


def test_the_total_budget_holds_the_batch_until_it_is_raised(either, office):
    office.goals(1, 2, 3)
    results = office.batch(*BATCH, "--worker", "-j", "1", "--max-tokens", "1", status=4)
    assert [(run["status"], run["steps"]) for run in results] == [("exhausted", 1), ("exhausted", 0), ("exhausted", 0)]
    assert "--resume" in office.errors
    assert [event.type for event in office.desk.store.events(results[0]["run"])].count("model_requested") == 1
    office.batch("--resume", "last", "--max-tokens", "1000000")
    assert office.effects() == ["stamp errand 1", "stamp errand 2", "stamp errand 3"]


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_puts_runs_back_and_a_later_batch_leaves_them_alone(office):
    office.goals(1, 2, 3)
    (office.folder / "think").unlink()
    process = office.start("batch", *BATCH, "-j", "2")
    office.reaches("running", "running", "queued")
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    first = office.desk.store.runs()[0].batch
    (office.folder / "think").touch()
    office.goals(4)
    office.batch(*BATCH)
    assert office.statuses() == ["queued", "queued", "queued", "finished"]
    office.batch("--resume", first)
    assert len(office.effects()) == len(set(office.effects())) == 4


def test_a_detached_batch_goes_on_alone_and_can_be_stopped(office):
    office.goals("1-ship", "2-gate", 3)
    name = office.run("batch", *BATCH, "-j", "1", "--detach").strip()
    office.reaches("parked", "running", "queued")
    eventually(lambda: len(office.effects()) == 2)
    assert [run["status"] for run in office.batch("--stop", name, status=1)] == ["stopped"] * 3
    assert (office.desk.store.inbox(), len(office.effects())) == ([], 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["errands.py"], "GOALS_FILE"),
        ([*BATCH, "--json", "--csv"], "Choose one"),
        ([*BATCH, "--max-cost", "nan"], "dollars"),
        (["--show", "last", "--yes"], "is for a new batch"),
    ],
)
def test_wrong_usage_is_explained(arguments, message):
    result = CliRunner().invoke(cli, ["batch", *arguments])
    assert (result.exit_code, message in result.output) == (2, True)
