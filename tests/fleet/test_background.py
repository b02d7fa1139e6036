import os
import subprocess
import sys
import threading

import psutil
import pytest

from amph_tui.config import model_choice
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.fleet.batches import Limits, submit
from amph_tui.fleet.job_spec import JobSpec
from amph_tui.fleet.jobs import Job, Jobs
from amph_tui.fleet.roster import Roster
from amph_tui.fleet.turns import Patience, Turn
from amph_tui.fleet.unattended import carry_run
from amph_tui.journal.leases import whoami
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Approve, Edit, Pause, Reject, Resume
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


def park_detached(office):
    """The run, and the processes that are left for it once its own has tired of waiting."""
    store, orders = office.desk.store, JobSpec.of(office.desk, RunOptions(agent="errands.py", goal="errand 1-ship"))
    Jobs(store).add([Job("r1", "Errands", "errand 1-ship", orders.dump())])
    carry_run(office.desk, "r1", threading.Event(), Patience(0, 0, 0))
    assert office.statuses() == ["parked"]
    return [psutil.Process(int(name.split()[0])) for name in Roster(store).alive("r1")]


@pytest.fixture
def keyless(monkeypatch):
    for name in [name for name, value in os.environ.items() if value.strip() in model_choice.secrets()]:
        monkeypatch.delenv(name)


def test_a_parked_run_that_any_console_can_wake_leaves_no_process(keyless, office):
    assert park_detached(office) == []
    office.desk.send("r1", Approve(call=office.desk.store.inbox()[0].id))
    office.reaches("finished")


def test_a_parked_run_keeps_its_keys_or_its_machine_in_a_small_process(keyless, either, office, monkeypatch):
    store = office.desk.store
    if not store.url:
        monkeypatch.setenv("SHOP_API_KEY", "a-made-up-key")
    (sleeper,) = park_detached(office)
    store.post("r1", Approve(call=store.inbox()[0].id))  # as from elsewhere: nothing is started here
    office.reaches("finished")
    eventually(lambda: not sleeper.is_running())
    assert office.effects() == ["ship errand 1-ship", "stamp errand 1-ship"]


def test_deleting_a_parked_run_ends_its_process(office, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "a-made-up-key")
    (sleeper,) = park_detached(office)
    office.desk.delete("r1")
    eventually(lambda: not sleeper.is_running())


def test_a_detached_run_of_another_machine_is_not_woken_here(office):
    store = office.desk.store
    keep(store, numbered([started(), *held(), ev.RunFinished(status="parked")]))
    Jobs(store).add([Job("r1", "Errands", "", JobSpec.of(office.desk, RunOptions()).dump())])
    with pytest.raises(LaunchError, match="Your command is kept"):
        office.desk.send("r1", Approve(call="c9"))
    assert (Roster(store).alive(), Jobs(store).wants_process("r1")) == (set(), True)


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


def test_a_sleeper_loads_no_engine():
    program = "import sys, amph_tui.fleet.sleeper; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


def test_only_batches_and_workers_load_dbos():
    program = (
        "import sys, amph_tui.cli.batch, amph_tui.cli.worker, amph_tui.fleet.unattended;"
        "print({'dbos', 'psycopg', 'litellm', 'textual'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
