"""Run the tasks, and print each outcome as it comes, then the totals."""

import argparse
import asyncio
import json
import os
import time
from dataclasses import asdict
from pathlib import Path
from subprocess import PIPE
from typing import Any

from amph_tui import LLM, ModelError
from amph_tui.models.base import Listener
from amph_tui.models.local.server import shared_server
from amph_tui.models.local.source import is_local
from benchmarks import peers
from benchmarks.tasks.catalog import SETS, tasks_of
from benchmarks.tasks.ours import solve
from benchmarks.tasks.outcome import Outcome, judge, judge_again, totals
from benchmarks.tasks.task import MAX_TOKENS, Task

PEER = "pydantic-ai"
SOLVERS = ("action", "native", PEER)


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks tasks", description=__doc__)
    parser.add_argument("--solver", nargs="+", choices=[*SOLVERS, "decision"], default=SOLVERS)
    parser.add_argument("--set", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--draw", type=int, default=0, help="which sample of the leaderboard; 0 is the reported one")
    parser.add_argument("--tuning", action="store_true", help="leave out the tasks that are held out")
    parser.add_argument("--task", nargs="+", metavar="NAME", help="only these tasks, or kinds of task")
    parser.add_argument("--model", default="local")
    parser.add_argument("--base-url", help="an OpenAI-compatible server; its key is read from API_KEY")
    parser.add_argument("--record", type=Path, help="a file of outcomes, by which a run that was cut off goes on")
    parser.add_argument("--verbose", action="store_true", help="print every step of ours")
    chosen = parser.parse_args()
    if PEER in chosen.solver and not (is_local(chosen.model) or chosen.base_url):
        parser.error(f"{PEER} needs a local model or --base-url")
    return chosen


def select(chosen: argparse.Namespace) -> list[tuple[str, Task]]:
    tasks = [(name, task) for name in chosen.set for task in tasks_of(name, chosen.draw)]
    tasks = [(name, task) for name, task in tasks if not (chosen.tuning and task.held_out)]
    return [(name, task) for name, task in tasks if not chosen.task or {task.name, task.kind} & set(chosen.task)]


async def run_ours(style: Any, set_name: str, task: Task, chosen: argparse.Namespace) -> Outcome:
    key = os.environ.get("API_KEY") if chosen.base_url else None
    sampling: dict[str, Any] = {"temperature": 0, "max_tokens": MAX_TOKENS, "timeout": 1200}
    llm = LLM(chosen.model, api_base=chosen.base_url, api_key=key, reply_style=style, **sampling)
    await llm.prepare(Listener())
    began, answer, error = time.monotonic(), None, None
    try:
        answer = await solve(task, llm, verbose=chosen.verbose)
    except ModelError as raised:
        if raised.kind not in ("refused", "too_long"):  # a fault of the set-up says nothing about the task
            raise
        error = str(raised)
    return judge(style, set_name, task, answer, error, time.monotonic() - began)


async def run_peer(set_name: str, task: Task, chosen: argparse.Namespace) -> Outcome:
    request = {"solver": PEER, "set": set_name, "draw": chosen.draw, "task": task.name}
    request |= {"model": chosen.model.removeprefix("openai/"), "base_url": chosen.base_url}
    request["key"] = os.environ.get("API_KEY") or "none"
    if is_local(chosen.model):
        server = shared_server(chosen.model, None)
        request |= {"base_url": await server.ready(Listener()), "key": server.key}
    command = [str(peers.python("frameworks")), "-m", "benchmarks.tasks.on_pydantic_ai"]
    peer = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, cwd=peers.ROOT)
    printed, _ = await peer.communicate(json.dumps(request).encode())
    if peer.returncode:
        raise SystemExit(f"{PEER} could not run {task.name}.")
    return Outcome(**json.loads(printed.splitlines()[-1]))


def recorded(file: Path | None, model: str) -> dict[tuple[str, str], Outcome]:
    rows = map(json.loads, file.read_text(encoding="utf-8").splitlines() if file and file.exists() else [])
    outcomes = (Outcome(**row) for row in rows if row.pop("model", "local") == model)
    return {(outcome.solver, outcome.task): outcome for outcome in outcomes}


async def main() -> None:
    chosen = options()
    tasks, earlier, outcomes = select(chosen), recorded(chosen.record, chosen.model), []
    for solver, (set_name, task) in ((solver, task) for solver in chosen.solver for task in tasks):
        if outcome := earlier.get((solver, task.name)):
            outcome = judge_again(outcome, task)
        else:
            run = run_peer(set_name, task, chosen) if solver == PEER else run_ours(solver, set_name, task, chosen)
            outcome = await run
            if chosen.record:
                with chosen.record.open("a", encoding="utf-8") as file:
                    print(json.dumps(asdict(outcome) | {"model": chosen.model}), file=file)
        print(outcome, flush=True)
        outcomes.append(outcome)
    print("", totals(outcomes), sep="\n")


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except ModelError as error:
        raise SystemExit(str(error)) from None
