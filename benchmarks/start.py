"""How soon the command shows something, against a bare Textual app."""

import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.referee import AMPH_TUI, scratch
from benchmarks.terminal import BARE_APP, FOOTER, Terminal

ROUNDS = 9

Start = tuple[Sequence[str | Path], str]
"""A command, and the text that shows that it is ready."""


def measure() -> Iterator[Figure]:
    starts: dict[str, tuple[Start, str]] = {
        "First frame of the launcher": (([AMPH_TUI], FOOTER), "≤ 2"),
        "First frame of `run`": (([AMPH_TUI, "run", "release_check", "--paused"], FOOTER), "≤ 2"),
        "`run`, until the agent is loaded and shown": (([AMPH_TUI, "run", "release_check", "--paused"], "paused"), ""),
        "`--help`": (([AMPH_TUI, "--help"], "completion"), "≤ 1"),
        "`runs`": (([AMPH_TUI, "runs"], "crashed"), "≤ 1"),
    }
    with scratch() as home:
        bare, *times = median_milliseconds([(BARE_APP, FOOTER), *(start for start, _ in starts.values())], home, ROUNDS)
    for (what, (_, target)), milliseconds in zip(starts.items(), times, strict=True):
        yield Figure.of(f"{what} / the bare app's first frame", milliseconds, bare, "ms", target)


def median_milliseconds(starts: Sequence[Start], home: Path, rounds: int) -> list[float]:
    """The commands alternate. The first round fills the caches of bytecode and files, and is not counted."""

    def seconds(command: Sequence[str | Path], text: str) -> float:
        with Terminal(command, home) as terminal:
            return terminal.paints(text)

    taken = [[seconds(*start) for start in starts] for _ in range(rounds + 1)]
    return [1000 * statistics.median(column) for column in zip(*taken[1:], strict=True)]
