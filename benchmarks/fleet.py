"""Throughput with one worker and with two, and the inbox with 1,000 runs: python benchmarks/fleet.py

It uses a PostgreSQL server of its own where `initdb` is installed, and SQLite otherwise.
"""

from __future__ import annotations

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

from amph_tui.journal.store import Store, open_store
from amph_tui.launch.desk import Desk
from amph_tui.launch.fleet.batches import Limits, submit
from amph_tui.launch.options import RunOptions
from amph_tui.run import events as ev
from amph_tui.run.records import CallData

RUNS = 48
SLOTS = 4
LATENCY = 0.3
WAITING_RUNS = 1_000
INSTANT = 0.1
"""Seconds within which an answer feels immediate."""

AGENT = f'''
import asyncio

from amph_tui import AmphibiousAutoma, CognitiveContext, CognitiveWorker, Launch, ScriptedLLM, think_unit


def look_up(shelf: int) -> str:
    """Count what is on a shelf."""
    return "x" * 300


async def reply(request):
    await asyncio.sleep({LATENCY})
    shelf = sum(message.content.count("Next shelf") for message in request.messages)
    if shelf == 2:
        return {{"step_content": "Done", "finish": True}}
    return {{"step_content": "Next shelf", "output": [{{"tool": "look_up", "tool_arguments": {{"shelf": shelf}}}}]}}


class Clerk(AmphibiousAutoma[CognitiveContext]):
    count = think_unit(CognitiveWorker.inline("Count."), max_attempts=3)

    async def on_agent(self, ctx):
        await self.count


launch = Launch(Clerk, llm=ScriptedLLM(reply), tools=[look_up])
'''


def measure() -> list[tuple[str, float, str]]:
    with tempfile.TemporaryDirectory() as scratch, _database() as url:
        folder, kind = Path(scratch), "PostgreSQL" if url else "SQLite"
        with mock.patch.dict(os.environ, AMPH_HOME=str(folder / "home"), AMPH_DATABASE_URL=url or ""):
            one, two = _throughputs(folder)
        with open_store(folder / "home", url) as store:
            seconds = _inbox_seconds(store)
    return [
        (f"Runs a second on {kind}, 2 workers ({two:.1f}) over 1 ({one:.1f})", two / one, "≥ 1.8"),
        (f"Reading the inbox and the list, {WAITING_RUNS:,} runs waiting, over 100 ms", seconds / INSTANT, "≤ 1"),
    ]


@contextlib.contextmanager
def _database() -> Iterator[str | None]:
    with mock.patch.object(sys, "path", [str(Path(__file__).resolve().parent.parent), *sys.path]):
        from tests.journal.servers import Postgres, find_programs

    if programs := find_programs():
        with Postgres(programs) as server:
            yield server.new_database()
    else:
        yield None


def _throughputs(folder: Path) -> list[float]:
    (folder / "clerk.py").write_text(AGENT, encoding="utf-8")
    command = [sys.executable, "-c", "from amph_tui.cli.main import main; main()", "worker", "clerk.py", f"-j{SLOTS}"]
    desk, rates = Desk(folder), []
    with contextlib.ExitStack() as stack:
        stack.callback(desk.store.close)
        for count in (1, 2):
            worker = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True))
            stack.callback(worker.terminate)
            if "Working on" not in (line := worker.stderr.readline() if worker.stderr else ""):
                raise RuntimeError(f"A worker did not start: {line}")
            _batch_seconds(desk, 2 * count * SLOTS)  # so that what a worker does only once is not timed
            rates.append(RUNS / _batch_seconds(desk, RUNS))
    return rates


def _batch_seconds(desk: Desk, runs: int) -> float:
    """From the first run's start to the last one's end."""
    goals = desk.project / "goals.txt"
    goals.write_text("\n".join(f"Count aisle {number}" for number in range(runs)), encoding="utf-8")
    batch = submit(desk, RunOptions(agent="clerk.py"), goals, Limits(), own_worker=False)
    deadline = time.monotonic() + 300
    while (statuses := {run.status for run in desk.store.runs(batch=batch.id)}) != {"finished"}:
        if statuses - {"finished", "queued", "running"} or time.monotonic() > deadline:
            raise RuntimeError(f"The batch did not finish: {statuses}")
        time.sleep(0.2)
    done = desk.store.runs(batch=batch.id)
    return max(run.updated for run in done) - min(run.started for run in done)


def _inbox_seconds(store: Store) -> float:
    call = CallData(call="c1", tool="ship", arguments={"note": "x" * 300})
    for number in range(WAITING_RUNS):
        events = [
            ev.RunStarted(agent="Clerk", goal=f"Ship order {number}"),
            ev.CallsProposed(calls=[call]),
            ev.ApprovalRequested(call=call.call, tool=call.tool, arguments=call.arguments),
            ev.RunFinished(status="parked"),
        ]
        with store.claim(store.new_run_id()) as writer:
            for seq, event in enumerate(events, 1):
                event.run, event.seq, event.time = writer.run, seq, time.time()
            writer.append(events)
    assert len(store.inbox()) == WAITING_RUNS
    return statistics.median(_seconds(lambda: (store.inbox(), store.runs())) for _ in range(15))


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


if __name__ == "__main__":
    for what, ratio, target in measure():
        print(f"{what}: {ratio:.2f} (target {target})")
