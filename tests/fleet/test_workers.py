import ast
import contextlib
import json
import os
import shutil
import signal
import sqlite3
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from amph_tui.config.options import RunOptions
from amph_tui.fleet.agents import FleetAgent
from amph_tui.fleet.batches import Limits, submit
from amph_tui.fleet.job_spec import on_a_worker
from amph_tui.fleet.jobs import Jobs
from amph_tui.fleet.queue import Tickets
from amph_tui.fleet.roster import Roster
from amph_tui.fleet.turns import IN_A_WORKER, MOST_ATTEMPTS, Turn
from amph_tui.journal.store import StoreError
from amph_tui.journal.writer import Writer
from amph_tui.protocol.commands import Approve, Reject
from tests.journal.stories import eventually, lapse

pytest.importorskip("dbos")


def queue(office, *goals, agent="errands.py", **limits):
    office.goals(*goals)
    return submit(office.desk, RunOptions(agent=agent), office.folder / "goals.txt", Limits(**limits), own_worker=False)


def held_by(office, process):
    return [run for run in office.desk.store.runs() if run.live and run.owner.endswith(f" {process.pid})")]


@pytest.mark.skipif(os.name != "posix", reason="tells workers apart by their process ids")
def test_forty_runs_outlast_a_killed_worker_and_a_crash_of_the_database(shared, office, postgres):
    store = office.desk.store
    kinds = ["gate"] * 8 + ["plain", "plain", "ship", "plain"] * 3 + ["lock"] * 4 + ["plain", "ship"] * 8
    goals = [f"{number}-{kind}" for number, kind in enumerate(kinds)]
    office.goals(*goals)
    doomed, survivor = (office.start("worker", "errands.py") for _ in range(2))
    batch = office.start("batch", "errands.py", "goals.txt", "--json")

    # Each blow falls while every slot is inside a tool that has had its effect, however slow or fast the machine is.
    eventually(lambda: sum("gate" in line for line in office.effects()) == 8)
    cut_off = {run.id for run in held_by(office, doomed)}
    doomed.kill()
    doomed.wait()
    (office.folder / "open").touch()
    eventually(lambda: sum("lock" in line for line in office.effects()) == 4)
    assert "queued" in office.statuses()
    postgres.stop()
    (office.folder / "key").touch()  # so that four results have to wait for the database
    postgres.start()

    results = json.loads(batch.communicate(timeout=200)[0])
    assert batch.returncode == 3
    assert Counter(run["status"] for run in results) == {"finished": 25, "parked": 15}
    inbox = store.inbox()
    assert len(cut_off) == 4
    assert {item.run.id for item in inbox if item.kind == "unknown"} == cut_off

    for item in inbox:
        store.post(item.run.id, Reject(call=item.id) if item.kind == "unknown" else Approve(call=item.id))
    office.reaches(*["finished"] * 40)
    shipped = [f"ship errand {goal}" for goal in goals if "ship" in goal]
    assert office.effects() == sorted([f"stamp errand {goal}" for goal in goals] + shipped)
    assert survivor.poll() is None
    assert psutil.CONN_LISTEN not in {it.status for it in psutil.Process(survivor.pid).net_connections()}


@pytest.mark.skipif(os.name != "posix", reason="freezes a process")
def test_a_worker_that_wakes_without_its_lease_starts_no_effect(shared, office):
    (office.folder / "think").unlink()
    queue(office, 1)
    frozen = office.start("worker", "errands.py")
    store = office.desk.store
    (run,) = eventually(lambda: held_by(office, frozen))
    eventually(lambda: store.events(run.id) and store.events(run.id)[-1].type == "model_requested")
    frozen.send_signal(signal.SIGSTOP)
    lapse(store, run.id)
    (office.folder / "think").touch()
    assert Turn(office.desk, run.id, IN_A_WORKER, RunOptions(agent="errands.py")).take()
    events = store.events(run.id)
    frozen.send_signal(signal.SIGCONT)
    eventually(lambda: run.id in frozen.stderr.readline())
    assert (office.effects(), store.events(run.id)) == (["stamp errand 1"], events)


def test_workers_keep_to_their_own_agents_and_to_the_batchs_limit(either, office):
    shutil.copy(office.folder / "errands.py", office.folder / "other.py")
    queue(office, 0, agent="other.py")
    batch = queue(office, "1-gate", "2-gate", "3-gate", "4-gate", concurrency=3)
    office.start("worker", "errands.py", "-j", "2")
    office.start("worker", "errands.py", "-j", "5")
    eventually(lambda: len(Roster(office.desk.store).alive(batch.agent)) == 2)
    office.reaches("queued", "running", "running", "running", "queued")
    (office.folder / "open").touch()
    office.reaches("queued", *["finished"] * 4)
    assert len(office.effects()) == 4


@pytest.mark.skipif(os.name != "posix", reason="sends SIGTERM")
@pytest.mark.parametrize("is_told_twice", [False, True])
def test_a_worker_that_is_stopped_lets_its_tool_finish_unless_told_twice(office, is_told_twice):
    queue(office, "1-gate")
    worker = office.start("worker", "errands.py")
    eventually(office.effects)
    assert psutil.Process(worker.pid).net_connections() == []
    worker.terminate()
    eventually(lambda: "Stopping" in worker.stderr.readline())
    run = office.desk.store.resolve("last")
    eventually(lambda: office.statuses() == ["paused"])
    worker.terminate() if is_told_twice else (office.folder / "open").touch()
    assert (worker.wait(120), office.statuses()) == (130, ["queued"])
    Turn(office.desk, run, IN_A_WORKER).take()
    assert [item.kind for item in office.desk.store.inbox()] == ["unknown"] * is_told_twice
    assert office.statuses() == ["parked" if is_told_twice else "finished"]
    assert office.effects() == ["stamp errand 1-gate"]


def test_a_ticket_that_was_taken_and_never_served_strands_neither_its_run_nor_its_slot(office, amph_home):
    served, go_on = [], threading.Event()

    def turn(run):
        served.append(run)
        go_on.wait(120)

    with contextlib.closing(Tickets(office.desk.store, "me", ["errands"], 1, turn)) as tickets:
        tickets.issue(["first"])
        eventually(lambda: served)
        tickets.issue(["lost"])
        with contextlib.closing(sqlite3.connect(amph_home / "journal" / "queue.db")) as queue, queue:
            taken = "UPDATE workflow_status SET status = 'PENDING', executor_id = 'me' WHERE deduplication_id = 'lost'"
            assert queue.execute(taken).rowcount == 1
        go_on.set()

        def sweep():
            tickets.tidy(lambda: ["me"])
            tickets.issue(["lost"])
            return "lost" in served

        eventually(sweep, 30)


def test_a_run_that_is_taken_over_gets_the_workspace_of_its_new_worker(office):
    queue(office, "1-ship")
    store, run = office.desk.store, office.desk.store.resolve("last")
    there, here = office.folder / "there", office.folder / "here"
    there.mkdir()
    Turn(office.desk, run, IN_A_WORKER, RunOptions(agent="errands.py", workspace=there)).take()
    there.rename(here)
    store.post(run, Approve(call=store.inbox()[0].id))
    Turn(office.desk, run, IN_A_WORKER, RunOptions(agent="errands.py", workspace=here)).take()
    assert office.statuses() == ["finished"]


@pytest.mark.parametrize(("model", "is_served"), [(None, True), ("openai/larger", True), ("anthropic/any", False)])
def test_a_batchs_model_at_a_provider_does_not_go_to_the_workers_server(model, is_served):
    own = RunOptions(model="openai/small", base_url="http://127.0.0.1:8080/v1")
    assert on_a_worker(RunOptions(model=model), own).base_url == (own.base_url if is_served else None)


def test_slots_may_load_their_agent_at_the_same_time(office, monkeypatch):
    """Python 3.11's `ast.parse` fails if a collection lets another thread into it."""
    parse, inside, overlaps = ast.parse, [], []

    def watched(*arguments, **keywords):
        inside.append(1)
        time.sleep(0.02)
        overlaps.append(len(inside) > 1)
        inside.pop()
        return parse(*arguments, **keywords)

    monkeypatch.setattr(ast, "parse", watched)
    with ThreadPoolExecutor(4) as slots:
        list(slots.map(lambda _: FleetAgent(office.desk, "errands.py"), range(4)))
    assert overlaps and not any(overlaps)


def test_a_long_queue_is_read_only_as_far_as_asked_but_what_has_begun_is_all_there(either, office):
    batch, jobs = queue(office, *range(5)), Jobs(office.desk.store)
    runs = list(jobs.orders_in(batch.id))
    jobs.mark(runs[3], "running")
    with office.desk.store.claim(runs[4]):
        found = [(demand.run, demand.held) for demand in jobs.demand(batch=batch.id, most_queued=2)]
        assert sorted(found) == sorted([(runs[0], False), (runs[1], False), (runs[3], False), (runs[4], True)])
        assert jobs.at_work(batch.id) == 1


def test_a_run_that_cannot_be_launched_fails_with_the_cause(office):
    queue(office, 1)
    (run,) = office.desk.store.runs()
    (office.folder / "errands.py").write_text("import no_such_module", encoding="utf-8")
    assert Turn(office.desk, run.id, IN_A_WORKER).take()
    events = []
    office.desk.open(run.id).follow(events.extend)
    assert (events[-1].status, "no_such_module" in events[-1].reason) == ("failed", True)


def test_a_run_that_keeps_killing_its_process_is_given_up(office):
    queue(office, "1-crash")
    (run,) = office.desk.store.runs()
    for _ in range(MOST_ATTEMPTS - 1):
        Jobs(office.desk.store).count_attempt(run.id)
    assert office.start("worker", "errands.py").wait(120) == 9
    office.start("worker", "errands.py")
    office.reaches("failed")
    assert "taken up 5 times" in office.desk.store.info(run.id).reason


def test_a_run_that_parked_because_the_store_failed_goes_back_to_the_queue(office, monkeypatch):
    queue(office, 1)
    run, append, failures = office.desk.store.resolve("last"), Writer.append, [StoreError("The server is away.")] * 2

    def flaky(writer, events):
        if events[-1].type == "tool_started" and failures:
            raise failures.pop()
        append(writer, events)

    monkeypatch.setattr(Writer, "append", flaky)
    Turn(office.desk, run, IN_A_WORKER).take()
    assert (office.statuses(), office.effects()) == (["queued"], [])
