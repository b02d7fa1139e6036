"""What a checkpoint costs in a large repository, against `git status` there."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from amph_tui.rewind.checkpoints import Checkpoints, CheckpointTaker
from amph_tui.rewind.folder_index import Limits
from benchmarks.figures import Figure
from benchmarks.referee import scratch

FILES, ROUNDS = 20_000, 21


def measure() -> Iterator[Figure]:
    with scratch() as home:
        files = _repository(workspace := home.resolve() / "workspace")
        taker = CheckpointTaker(Checkpoints(home / "run", home / "stores"), workspace, Limits(), ())
        first = _milliseconds(taker.take)
        status, changed, unchanged = [], [], []
        for file in files[:: FILES // ROUNDS][:ROUNDS]:
            file.write_text("changed\n", encoding="utf-8")
            status.append(_milliseconds(lambda: _git(workspace, "status")))
            changed.append(_milliseconds(taker.take))
            unchanged.append(_milliseconds(taker.take))
    usual, among = statistics.median(status), f"among {FILES:,} files / `git status`"
    yield Figure.of(f"A checkpoint after one change {among}", statistics.median(changed), usual, "ms", "≤ 2")
    yield Figure.of(f"A checkpoint after no change {among}", statistics.median(unchanged), usual, "ms", "")
    yield Figure.of(f"A workspace's first checkpoint {among}", first, usual, "ms", "")


def _repository(folder: Path) -> list[Path]:
    files = [folder / f"package{n // 1000}" / f"module{n // 20}" / f"file{n}.py" for n in range(FILES)]
    for number, file in enumerate(files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"value = {number}\n" * 100, encoding="utf-8")
    time.sleep(1.1)  # git reads a file again if it is no older than the index
    _git(folder, "init")
    _git(folder, "add", ".")
    _git(
        folder,
        "-c",
        "user.name=benchmark",
        "-c",
        "user.email=b@example.invalid",
        "-c",
        "gc.auto=0",
        "commit",
        "-mFiles",
    )
    return files


def _git(folder: Path, *arguments: str) -> None:
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(["git", *arguments], cwd=folder, env=environment, check=True, capture_output=True)


def _milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)
