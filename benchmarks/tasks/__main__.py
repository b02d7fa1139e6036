"""Write the tasks as cases, have `amph-tui eval` run them for each solver, and print the totals."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.tasks.catalog import SETS, tasks_of
from benchmarks.tasks.table import totals
from benchmarks.tasks.task import MAX_TOKENS

PEER = "pydantic-ai"
SOLVERS = ("action", "native", PEER)
HERE = Path(__file__).parent


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks tasks", description=__doc__)
    parser.add_argument("--solver", nargs="+", choices=[*SOLVERS, "decision"], default=SOLVERS)
    parser.add_argument("--set", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--draw", type=int, default=0, help="which sample of the leaderboard; 0 is the reported one")
    parser.add_argument("--tuning", action="store_true", help="leave out the tasks that are held out")
    parser.add_argument("--task", nargs="+", metavar="NAME", help="only these tasks, or kinds of task")
    parser.add_argument("--model", default="local")
    parser.add_argument("--base-url", help="an OpenAI-compatible server; its key is read from API_KEY")
    parser.add_argument("--resume", nargs="+", metavar="EVAL", help="go on with these evals, and print their totals")
    chosen = parser.parse_args()
    if PEER in chosen.solver and not (chosen.model.startswith("local") or chosen.base_url):
        parser.error(f"{PEER} needs a local model or --base-url")
    return chosen


def cases(chosen: argparse.Namespace) -> list[dict[str, Any]]:
    return [
        {"case": task.name, "goal": task.goal, "task": f"{name}/{chosen.draw}/{task.name}"}
        | {"human_reply": "Nobody is here to answer.", "set": name, "kind": task.kind, "held_out": task.held_out}
        for name in chosen.set
        for task in tasks_of(name, chosen.draw)
        if not (chosen.tuning and task.held_out) and (not chosen.task or {task.name, task.kind} & set(chosen.task))
    ]


def flags_for(solver: str, file: Path, chosen: argparse.Namespace) -> list[str]:
    flags = [f"{HERE / 'solvers.py'}:{'Peer' if solver == PEER else 'Ours'}", str(file), f"--model={chosen.model}"]
    flags += [f"--scorer={HERE / 'scorers.py'}:{name}" for name in ("right_calls", "true_answer")]
    flags += [f"--model-option={each}" for each in ("temperature=0", f"max_tokens={MAX_TOKENS}", "timeout=1200")]
    flags += [f"--base-url={chosen.base_url}"] if chosen.base_url else []
    return [*flags, "--concurrency=1", "--worker", "--yes", *([] if solver == PEER else [f"--reply-style={solver}"])]


def evaluate(*flags: str) -> Any:
    done = subprocess.run([sys.executable, "-m", "amph_tui", "eval", *flags, "--json"], stdout=subprocess.PIPE)
    if done.returncode or (report := json.loads(done.stdout))["errors"]:
        raise SystemExit("The eval did not run to its end. Go on with: python -m benchmarks tasks --resume EVAL")
    return report


def main() -> None:
    chosen = options()
    if chosen.resume:
        return print(totals({name: evaluate("--resume", name) for name in chosen.resume}))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "tasks.jsonl")
        file.write_text("".join(json.dumps(case) + "\n" for case in cases(chosen)), encoding="utf-8")
        return print(totals({solver: evaluate(*flags_for(solver, file, chosen)) for solver in chosen.solver}))


if __name__ == "__main__":
    main()
