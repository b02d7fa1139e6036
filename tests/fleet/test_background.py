import os
import subprocess
import sys
import threading

import psutil
import pytest

from amph_tui.config import model_choice
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.fleet.batches import Limits, submit
from amph_tui.fleet.execution import JobExecution
from amph_tui.fleet.job_spec import JobSpec
from amph_tui.fleet.jobs import Job, Jobs
from amph_tui.fleet.parking import ParkingDelays
from amph_tui.fleet.roster import Roster
from amph_tui.fleet.unattended import run_detached
from amph_tui.journal.leases import whoami
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Approve, Edit, Pause, Reject, Resume
from tests.journal.stories import eventually, held, keep, numbered, started
from tests.journal.test_attached import Follower


def test_two_consoles_on_a_detached_run_and_the_first_verdict_wins(either, fleet):
    run = fleet.run("run", "shipping.py", "parcel 1-ship", "--detach").strip()
    fleet.reaches("waiting")
    one, other = Follower(fleet.client.store, run), Follower(fleet.client.store, run)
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
    assert fleet.client.store.info(run).answer == "Edited x1 []"
    assert fleet.effects() == ["ship parcel 1-ship", "stamp parcel 1-ship"]
    assert "stamping parcel 1-ship" in fleet.client.log_path(run).read_text(encoding="utf-8")


def park_detached(fleet):
    """Park a detached run at once, and return the processes that are left for it."""
    store, job_spec = (
        fleet.client.store,
        JobSpec.of(fleet.client, RunOptions(agent="shipping.py", goal="parcel 1-ship")),
    )
    Jobs(store).add([Job("r1", "Shipping", "parcel 1-ship", job_spec.dump())])
    run_detached(fleet.client, "r1", threading.Event(), ParkingDelays(0, 0, 0))
    assert fleet.statuses() == ["parked"]
    return [psutil.Process(int(name.split()[0])) for name in Roster(store).alive("r1")]


@pytest.fixture
def keyless(monkeypatch):
    for name in [name for name, value in os.environ.items() if value.strip() in model_choice.secrets()]:
        monkeypatch.delenv(name)


def test_a_parked_run_that_any_console_can_wake_leaves_no_process(keyless, fleet):
    assert park_detached(fleet) == []
    fleet.client.send("r1", Approve(call=fleet.client.store.inbox()[0].id))
    fleet.reaches("finished")


@pytest.mark.parametrize("entry", [("unattended", "run"), ("sleeper",)])
def test_a_process_of_release_0_1_0_can_still_wake_its_run(keyless, fleet, entry):
    park_detached(fleet)
    store, (module, *arguments) = fleet.client.store, entry
    store.post("r1", Approve(call=store.inbox()[0].id))
    subprocess.run([sys.executable, "-m", f"amph_tui.launch.fleet.{module}", *arguments, "r1"], check=True, timeout=120)
    assert fleet.statuses() == ["finished"]


def test_a_parked_run_keeps_its_keys_or_its_machine_in_a_small_process(keyless, either, fleet, monkeypatch):
    store = fleet.client.store
    if not store.url:
        monkeypatch.setenv("SHOP_API_KEY", "a-made-up-key")
    (sleeper,) = park_detached(fleet)
    store.post("r1", Approve(call=store.inbox()[0].id))  # as from elsewhere: nothing is started here
    fleet.reaches("finished")
    eventually(lambda: not sleeper.is_running())
    assert fleet.effects() == ["ship parcel 1-ship", "stamp parcel 1-ship"]


def test_deleting_a_parked_run_ends_its_process(fleet, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "a-made-up-key")
    (sleeper,) = park_detached(fleet)
    fleet.client.delete("r1")
    eventually(lambda: not sleeper.is_running())


def test_a_detached_run_of_another_machine_is_not_woken_here(fleet):
    store = fleet.client.store
    keep(store, numbered([started(), *held(), ev.RunFinished(status="parked")]))
    Jobs(store).add([Job("r1", "Shipping", "", JobSpec.of(fleet.client, RunOptions()).dump())])
    with pytest.raises(LaunchError, match="Your command is kept"):
        fleet.client.send("r1", Approve(call="c9"))
    assert (Roster(store).alive(), Jobs(store).wants_process("r1")) == (set(), True)


def test_detaching_keeps_yes(fleet):
    fleet.run("run", "shipping.py", "parcel 1-ship", "--detach", "--yes")
    fleet.reaches("finished")


def test_leaving_a_run_going_lets_its_tool_finish_first(fleet):
    link = fleet.client.start(RunOptions(agent="shipping.py", goal="parcel 1-gate"))

    def open_the_gate(events):
        if any(isinstance(event, ev.Paused) for event in events):
            (fleet.folder / "open").touch()

    threading.Thread(target=link.follow, args=[open_the_gate], daemon=True).start()
    eventually(fleet.effects)
    fleet.client.detach(link.run)
    fleet.reaches("finished")
    assert fleet.effects() == ["stamp parcel 1-gate"]


def test_a_verdict_from_the_inbox_carries_on_a_run_that_parked_in_the_foreground(fleet):
    fleet.run("run", "shipping.py", "parcel 1-ship", "--headless", status=3)
    (item,) = fleet.client.store.inbox()
    fleet.client.send(item.run.id, Approve(call=item.id))
    fleet.reaches("finished")
    with pytest.raises(LaunchError, match="has ended"):
        fleet.client.send(item.run.id, Approve(call=item.id))
    assert len(fleet.effects()) == 2


def test_a_run_from_another_machine_is_not_started_here_by_a_verdict(fleet):
    keep(fleet.client.store, numbered([started(), *held(), ev.RunFinished(status="parked")]))
    with pytest.raises(LaunchError, match="did not begin on this machine"):
        fleet.client.send("r1", Approve(call="c9"))


@pytest.mark.parametrize("breakpoint", ["cycle:1", "tool:stamp"])
def test_a_pause_outlasts_parking_until_a_person_lifts_it(fleet, breakpoint):
    fleet.goals(1)
    options = RunOptions(agent="shipping.py", breakpoints=(breakpoint,))
    submit(fleet.client, options, fleet.folder / "goals.txt", Limits(), own_fleet_worker=False)
    store, run = fleet.client.store, fleet.client.store.resolve("last")

    def execute(*commands):
        for command in commands:
            store.post(run, command)
        return JobExecution(fleet.client, run, ParkingDelays(0, 0, 0)).run(), store.info(run).status

    assert execute() == (True, "parked")
    assert execute() == (False, "parked")
    assert execute(Edit(field="answer", value="Edited")) == (True, "parked")
    assert fleet.effects() == []
    assert execute(Resume()) == (True, "finished")


def test_a_sleeper_loads_no_engine():
    program = "import sys, amph_tui.fleet.sleeper; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


def test_only_batches_and_workers_load_dbos():
    program = (
        "import sys, amph_tui.cli.batch, amph_tui.cli.worker, amph_tui.fleet.unattended;"
        "print({'dbos', 'psycopg', 'litellm', 'textual'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
