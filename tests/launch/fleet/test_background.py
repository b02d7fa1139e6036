import subprocess
import sys
import threading

import pytest

from amph_tui.journal.leases import whoami
from amph_tui.launch.fleet.batches import Limits, submit
from amph_tui.launch.fleet.turns import Patience, Turn
from amph_tui.launch.options import LaunchError, RunOptions
from amph_tui.run import events as ev
from amph_tui.run.commands import Approve, Edit, Pause, Reject, Resume
from tests.journal.stories import eventually, held, keep, numbered, started
from tests.journal.test_attached import Follower


def test_two_consoles_on_a_detached_run_and_the_first_verdict_wins(either, office):
    run = office.run("run", "errands.py", "errand 1-ship", "--detach").strip()
    office.reaches("waiting")
    one, other = Follower(office.desk.store, run), Follower(office.desk.store, run)
    call = one.next(ev.ApprovalRequested).call
    one.link.send(Pause())
    one.link.send(Edit(field="answer", value="Edited"))
    one.link.send(Approve(call=call, id="first"))
    assert one.next(ev.ApprovalResolved).id == "first"
    other.link.send(Reject(call=call, id="second"))
    refusal = other.next(ev.CommandRefused)
    assert (refusal.id, refusal.reason) == ("second", f"Call {call} was already approved by {whoami()}.")
    other.link.send(Resume())
    one.thread.join(120)
    assert office.desk.store.info(run).answer == "Edited x1 []"
    assert office.effects() == ["ship errand 1-ship", "stamp errand 1-ship"]
    assert "stamping errand 1-ship" in office.desk.log_path(run).read_text(encoding="utf-8")


def test_detaching_keeps_yes(office):
    office.run("run", "errands.py", "errand 1-ship", "--detach", "--yes")
    office.reaches("finished")


def test_leaving_a_run_going_lets_its_tool_finish_first(office):
    link = office.desk.start(RunOptions(agent="errands.py", goal="errand 1-gate"))

    def open_the_gate(events):
        if any(isinstance(event, ev.Paused) for event in events):
            (office.folder / "open").touch()

    threading.Thread(target=link.follow, args=[open_the_gate], daemon=True).start()
    eventually(office.effects)
    office.desk.detach(link.run)
    office.reaches("finished")
    assert office.effects() == ["stamp errand 1-gate"]


def test_a_verdict_from_the_inbox_carries_on_a_run_that_parked_in_the_foreground(office):
    office.run("run", "errands.py", "errand 1-ship", "--headless", status=3)
    (item,) = office.desk.store.inbox()
    office.desk.send(item.run.id, Approve(call=item.id))
    office.reaches("finished")
    with pytest.raises(LaunchError, match="has ended"):
        office.desk.send(item.run.id, Approve(call=item.id))
    assert len(office.effects()) == 2


def test_a_run_from_another_machine_is_not_started_here_by_a_verdict(office):
    keep(office.desk.store, numbered([started(), *held(), ev.RunFinished(status="parked")]))
    with pytest.raises(LaunchError, match="did not begin on this machine"):
        office.desk.send("r1", Approve(call="c9"))


@pytest.mark.parametrize("breakpoint", ["cycle:1", "tool:stamp"])
def test_a_pause_outlasts_parking_until_a_person_lifts_it(office, breakpoint):
    office.goals(1)
    options = RunOptions(agent="errands.py", breakpoints=(breakpoint,))
    submit(office.desk, options, office.folder / "goals.txt", Limits(), own_worker=False)
    store, run = office.desk.store, office.desk.store.resolve("last")

    def turn(*commands):
        for command in commands:
            store.post(run, command)
        return Turn(office.desk, run, Patience(0, 0, 0)).take(), store.info(run).status

    assert turn() == (True, "parked")
    assert turn() == (False, "parked")
    assert turn(Edit(field="answer", value="Edited")) == (True, "parked")
    assert office.effects() == []
    assert turn(Resume()) == (True, "finished")


def test_only_batches_and_workers_load_dbos():
    program = (
        "import sys, amph_tui.cli.batch, amph_tui.cli.worker, amph_tui.launch.fleet.unattended;"
        "print({'dbos', 'psycopg', 'litellm', 'textual'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
