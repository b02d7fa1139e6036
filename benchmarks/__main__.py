"""Run the benchmarks, and print each ratio against its target as a Markdown table. Exits 1 if a target is missed."""

import argparse
import importlib
import os
import platform
import subprocess
import sys
import time
import traceback
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks.figures import Figure, Grid, tables
from benchmarks.page import put_into
from benchmarks.peers import ROOT

GROUPS = ("cost", "cpu", "engine", "start", "console", "checkpoints", "fleet", "kills", "wrap")
NEED_POSIX = ("start", "console", "kills")
PAGE = ROOT / "docs" / "performance.md"


def main() -> int:
    if sys.argv[1:2] == ["tasks"]:
        return subprocess.call([sys.executable, "-m", "benchmarks.tasks", *sys.argv[2:]], cwd=ROOT)
    tasks = "`python -m benchmarks tasks` runs the tasks on the local model instead."
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__, epilog=tasks)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--write", action="store_true", help="put these groups' tables into docs/performance.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no group is called {min(unknown)}; choose from {', '.join(GROUPS)}")
    passed = [_run(group, arguments.write) for group in arguments.groups or GROUPS]
    return int(not all(passed))


def _run(group: str, write: bool) -> bool:
    """Return whether the group ran to its end and met its targets."""
    if group in NEED_POSIX and os.name != "posix":
        print(f"{group} needs a POSIX system, and is left out.", file=sys.stderr)
        return True
    began, finished = time.monotonic(), True
    results: list[Figure | Grid] = []
    try:
        for result in importlib.import_module(f"benchmarks.{group}").measure():
            results.append(result)
    except Exception:  # the figures so far, and those of the other groups, are still worth having
        traceback.print_exc()
        finished = False
    report = f"{_machine()}\n\n{tables(results)}"
    print(f"{group} {'took' if finished else 'failed after'} {time.monotonic() - began:.0f} s", file=sys.stderr)
    print(report, end="\n\n", flush=True)
    if write and finished:
        put_into(PAGE, group, report)
    return finished and not any(isinstance(result, Figure) and result.missed for result in results)


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="utf-8").splitlines() if info.exists() else []
    processor = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    libraries = ", ".join(f"{name} {version(name)}" for name in ("textual", "litellm", "pydantic"))
    return (
        f"Measured on {os.cpu_count()} cores of {processor} with {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}, {libraries}."
    )


if __name__ == "__main__":
    sys.exit(main())
