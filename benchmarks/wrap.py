"""What the gateway adds to a wrapped program's model calls."""

import contextlib
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import workload
from benchmarks.figures import Figure, percentile_95
from benchmarks.referee import AMPH_TUI, contender, environment, scratch
from benchmarks.scripted_server import ScriptedServer
from stand_ins import OpenAIChat, Reply, Request

CLIENT = [sys.executable, str(Path(__file__).with_name("wrapped_client.py"))]
ROUNDS, STEPS, LONG_RESULT, PIECE_SECONDS = 15, 20, 4000, 0.02


def measure() -> Iterator[Figure]:
    cases = [(False, 300, "≤ 1"), (True, 300, "≤ 1"), (False, LONG_RESULT, "≤ 1")]
    added: dict[tuple[bool, int], list[float]] = {(streams, size): [] for streams, size, _ in cases}
    with contextlib.ExitStack() as stack:
        server, home = stack.enter_context(ScriptedServer()), stack.enter_context(scratch())
        bare = stack.enter_context(contender([sys.executable, "-m", "benchmarks.bare_call"], home, **server.variables))
        bare.advance(STEPS)
        cpu = 0.0
        for _ in range(ROUNDS):
            cpu += 1000 * bare.advance(STEPS) / (ROUNDS * STEPS)
            for (streams, size), samples in added.items():
                direct, wrapped = (_calls(streams, size, is_wrapped) for is_wrapped in (False, True))
                samples += [1000 * (slow - fast) for slow, fast in zip(wrapped, direct, strict=True)]
    for streams, size, target in cases:
        what = f"Delay added to a {'streamed ' * streams}call, {STEPS} steps of {size:,} characters"
        yield Figure.of(
            f"{what} / a bare litellm call's CPU", statistics.median(added[streams, size]), cpu, "ms", target
        )
    lags = [1000 * lag for _ in range(ROUNDS) for lag in _lags()]
    what = "From a piece of text's leaving the provider to its reaching the program, p95 / the time between pieces"
    yield Figure.of(what, percentile_95(lags), 1000 * PIECE_SECONDS, "ms", "≤ 0.25")


def _calls(streams: bool, size: int, is_wrapped: bool) -> list[float]:
    """The seconds that each call took. The first opens connections, and is left out."""

    def script(request: Request) -> Reply:
        step = sum(turn.role == "tool" for turn in request.turns)
        return Reply(workload.reasoning(step), [("read", {"page": step})] * (step <= STEPS))

    with OpenAIChat(script) as server:
        return [call["ended"] - call["began"] for call in _run(server, is_wrapped, streams, size)][1 : STEPS + 1]


def _lags() -> list[float]:
    sent: list[float] = []

    def pace() -> None:
        time.sleep(PIECE_SECONDS)
        sent.append(time.monotonic())

    with OpenAIChat([Reply("0123456789abcdef" * 40)]) as server:
        server.after_event = pace
        (call,) = _run(server, True, True, 0)
    return [arrived - left for arrived, left in zip(call["pieces"], sent, strict=False)]


def _run(server: OpenAIChat, is_wrapped: bool, streams: bool, size: int) -> list[Any]:
    with scratch() as home, scratch() as folder:
        command = [*[str(AMPH_TUI), "wrap", "--headless", "--"] * is_wrapped, *CLIENT, str(int(streams)), str(size)]
        variables = environment(home) | {"OPENAI_BASE_URL": server.url}
        subprocess.run(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        return list(json.loads((folder / "calls.json").read_text()))
