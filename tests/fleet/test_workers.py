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
from amph_tui.fleet.execution import MAX_STARTS_WITHOUT_PROGRESS, JobExecution
from amph_tui.fleet.job_spec import merge_options
from amph_tui.fleet.jobs import Jobs
from amph_tui.fleet.parking import FLEET_WORKER_DELAYS
from amph_tui.fleet.queue import RunQueue
from amph_tui.fleet.roster import Roster
from amph_tui.journal.store import StoreError
from amph_tui.journal.writer import Writer
from amph_tui.protocol.commands import Approve, Reject
from tests.journal.stories import eventually, lapse

pytest.importorskip("dbos")


def queue(fleet, *goals, agent="shipping.py", **limits):
    fleet.goals(*goals)
    return submit(
        fleet.client, RunOptions(agent=agent), fleet.folder / "goals.txt", Limits(**limits), own_fleet_worker=False
    )


def held_by(fleet, process):
    return [run for run in fleet.client.store.runs() if run.live and run.owner.endswith(f" {process.pid})")]


@pytest.mark.skipif(os.name != "posix", reason="tells workers apart by their process ids")
def test_forty_runs_outlast_a_killed_worker_and_a_crash_of_the_database(shared, fleet, postgres):
    store = fleet.client.store
    kinds = ["gate"] * 8 + ["plain", "plain", "ship", "plain"] * 3 + ["lock"] * 4 + ["plain", "ship"] * 8
    goals = [f"{number}-{kind}" for number, kind in enumerate(kinds)]
    fleet.goals(*goals)
    doomed, survivor = (fleet.start("worker", "shipping.py") for _ in range(2))
    batch = fleet.start("batch", "shipping.py", "goals.txt", "--json")

    # Each failure comes while every slot is inside a tool that has had its effect, whatever the machine's speed.
    eventually(lambda: sum("gate" in line for line in fleet.effects()) == 8)
    cut_off = {run.id for run in held_by(fleet, doomed)}
    doomed.kill()
    doomed.wait()
    (fleet.folder / "open").touch()
    eventually(lambda: sum("lock" in line for line in fleet.effects()) == 4)
    assert "queued" in fleet.statuses()
    postgres.stop()
    (fleet.folder / "key").touch()  # so that four results have to wait for the database
    postgres.start()

    results = json.loads(batch.communicate(timeout=200)[0])
    assert batch.returncode == 3
    assert Counter(run["status"] for run in results) == {"finished": 25, "parked": 15}
    inbox = store.inbox()
    assert len(cut_off) == 4
    assert {item.run.id for item in inbox if item.kind == "unknown"} == cut_off

    for item in inbox:
        store.post(item.run.id, Reject(call=item.id) if item.kind == "unknown" else Approve(call=item.id))
    fleet.reaches(*["finished"] * 40)
    shipped = [f"ship parcel {goal}" for goal in goals if "ship" in goal]
    assert fleet.effects() == sorted([f"stamp parcel {goal}" for goal in goals] + shipped)
    assert survivor.poll() is None
    assert psutil.CONN_LISTEN not in {it.status for it in psutil.Process(survivor.pid).net_connections()}


@pytest.mark.skipif(os.name != "posix", reason="freezes a process")
def test_a_worker_that_wakes_without_its_lease_starts_no_effect(shared, fleet):
    (fleet.folder / "think").unlink()
    queue(fleet, 1)
    frozen = fleet.start("worker", "shipping.py")
    store = fleet.client.store
    (run,) = eventually(lambda: held_by(fleet, frozen))
    eventually(lambda: store.events(run.id) and store.events(run.id)[-1].type == "model_requested")
    frozen.send_signal(signal.SIGSTOP)
    lapse(store, run.id)
    (fleet.folder / "think").touch()
    assert JobExecution(fleet.client, run.id, FLEET_WORKER_DELAYS, RunOptions(agent="shipping.py")).run()
    events = store.events(run.id)
    frozen.send_signal(signal.SIGCONT)
    eventually(lambda: run.id in frozen.stderr.readline())
    assert (fleet.effects(), store.events(run.id)) == (["stamp parcel 1"], events)


def test_workers_keep_to_their_own_agents_and_to_the_batchs_limit(either, fleet):
    shutil.copy(fleet.folder / "shipping.py", fleet.folder / "other.py")
    queue(fleet, 0, agent="other.py")
    batch = queue(fleet, "1-gate", "2-gate", "3-gate", "4-gate", concurrency=3)
    fleet.start("worker", "shipping.py", "-j", "2")
    fleet.start("worker", "shipping.py", "-j", "5")
    eventually(lambda: len(Roster(fleet.client.store).alive(batch.agent)) == 2)
    fleet.reaches("queued", "running", "running", "running", "queued")
    (fleet.folder / "open").touch()
    fleet.reaches("queued", *["finished"] * 4)
    assert len(fleet.effects()) == 4


@pytest.mark.skipif(os.name != "posix", reason="sends SIGTERM")
@pytest.mark.parametrize("is_told_twice", [False, True])
def test_a_worker_that_is_stopped_lets_its_tool_finish_unless_told_twice(fleet, is_told_twice):
    queue(fleet, "1-gate")
    worker = fleet.start("worker", "shipping.py")
    eventually(fleet.effects)
    assert psutil.Process(worker.pid).net_connections() == []
    worker.terminate()
    eventually(lambda: "Stopping" in worker.stderr.readline())
    run = fleet.client.store.resolve("last")
    eventually(lambda: fleet.statuses() == ["paused"])
    worker.terminate() if is_told_twice else (fleet.folder / "open").touch()
    assert (worker.wait(120), fleet.statuses()) == (130, ["queued"])
    JobExecution(fleet.client, run, FLEET_WORKER_DELAYS).run()
    assert [item.kind for item in fleet.client.store.inbox()] == ["unknown"] * is_told_twice
    assert fleet.statuses() == ["parked" if is_told_twice else "finished"]
    assert fleet.effects() == ["stamp parcel 1-gate"]


def test_a_queue_entry_that_was_taken_and_never_served_strands_neither_its_run_nor_its_slot(fleet, amph_home):
    served, go_on = [], threading.Event()

    def execute(run):
        served.append(run)
        go_on.wait(120)

    with contextlib.closing(RunQueue(fleet.client.store, "me", "shipping", 1, execute)) as run_queue:
        run_queue.enqueue(["first"])
        eventually(lambda: served)
        run_queue.enqueue(["lost"])
        with contextlib.closing(sqlite3.connect(amph_home / "journal" / "queue.db")) as queue, queue:
            taken = "UPDATE workflow_status SET status = 'PENDING', executor_id = 'me' WHERE deduplication_id = 'lost'"
            assert queue.execute(taken).rowcount == 1
        go_on.set()

        def sweep():
            run_queue.clean_up(lambda: ["me"])
            run_queue.enqueue(["lost"])
            return "lost" in served

        eventually(sweep, 30)


def test_a_run_that_is_taken_over_gets_the_workspace_of_its_new_worker(fleet):
    queue(fleet, "1-ship")
    store, run = fleet.client.store, fleet.client.store.resolve("last")
    there, here = fleet.folder / "there", fleet.folder / "here"
    there.mkdir()
    JobExecution(fleet.client, run, FLEET_WORKER_DELAYS, RunOptions(agent="shipping.py", workspace=there)).run()
    there.rename(here)
    store.post(run, Approve(call=store.inbox()[0].id))
    JobExecution(fleet.client, run, FLEET_WORKER_DELAYS, RunOptions(agent="shipping.py", workspace=here)).run()
    assert fleet.statuses() == ["finished"]


@pytest.mark.parametrize(("model", "is_served"), [(None, True), ("openai/larger", True), ("anthropic/any", False)])
def test_a_batchs_model_at_a_provider_does_not_go_to_the_workers_server(model, is_served):
    worker_options = RunOptions(model="openai/small", base_url="http://127.0.0.1:8080/v1")
    assert merge_options(RunOptions(model=model), worker_options).base_url == (
        worker_options.base_url if is_served else None
    )


def test_slots_may_load_their_agent_at_the_same_time(fleet, monkeypatch):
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
        list(slots.map(lambda _: FleetAgent(fleet.client, "shipping.py"), range(4)))
    assert overlaps and not any(overlaps)


def test_a_long_queue_is_read_only_as_far_as_asked_but_what_has_begun_is_all_there(either, fleet):
    batch, jobs = queue(fleet, *range(5)), Jobs(fleet.client.store)
    runs = list(jobs.job_specs_in(batch.id))
    jobs.mark(runs[3], "running")
    with fleet.client.store.claim(runs[4]):
        found = [(job.run, job.leased) for job in jobs.active(batch=batch.id, max_queued=2)]
        assert sorted(found) == sorted([(runs[0], False), (runs[1], False), (runs[3], False), (runs[4], True)])
        assert jobs.count_leased(batch.id) == 1


def test_a_run_that_cannot_be_launched_fails_with_the_cause(fleet):
    queue(fleet, 1)
    (run,) = fleet.client.store.runs()
    (fleet.folder / "shipping.py").write_text("import no_such_module", encoding="utf-8")
    assert JobExecution(fleet.client, run.id, FLEET_WORKER_DELAYS).run()
    events = []
    fleet.client.open(run.id).follow(events.extend)
    assert (events[-1].status, "no_such_module" in events[-1].reason) == ("failed", True)


def test_a_run_that_keeps_killing_its_process_is_given_up(fleet):
    queue(fleet, "1-crash")
    (run,) = fleet.client.store.runs()
    for _ in range(MAX_STARTS_WITHOUT_PROGRESS - 1):
        Jobs(fleet.client.store).count_start(run.id)
    assert fleet.start("worker", "shipping.py").wait(120) == 9
    fleet.start("worker", "shipping.py")
    fleet.reaches("failed")
    assert "taken up 5 times" in fleet.client.store.info(run.id).reason


def test_a_run_that_parked_because_the_store_failed_goes_back_to_the_queue(fleet, monkeypatch):
    queue(fleet, 1)
    run, append, failures = fleet.client.store.resolve("last"), Writer.append, [StoreError("The server is away.")] * 2

    def flaky(writer, events):
        if events[-1].type == "tool_started" and failures:
            raise failures.pop()
        append(writer, events)

    monkeypatch.setattr(Writer, "append", flaky)
    JobExecution(fleet.client, run, FLEET_WORKER_DELAYS).run()
    assert (fleet.statuses(), fleet.effects()) == (["queued"], [])
