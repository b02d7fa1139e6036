"""A seeded sample of the Berkeley Function Calling Leaderboard (Patil and others, Apache-2.0).

The questions and their accepted answers are read from the `bfcl-eval` wheel, which is downloaded and never installed.
"""

import json
import random
import re
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import peers
from benchmarks.tasks.task import SchemaTool, Task, effects, report_of

RELEASE = "2026.3.23"
SEED = 0
KINDS = ("simple_python", "multiple", "parallel", "parallel_multiple", "irrelevance")
EACH_KIND = 8
_OPTIONAL = ""
"""Among an argument's accepted values, this means that it may be left out."""
_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}

Accepted = tuple[str, dict[str, list[Any]]]


@dataclass(frozen=True)
class LeaderboardTask(Task):
    accepted: Sequence[Accepted] = ()
    """The calls to make, each with the values that its arguments may have."""

    def wrong_effects(self) -> str | None:
        return None if pair_off(effects, self.accepted) else f"called {effects or 'nothing'}"

    def wrong_answer(self, answer: str) -> bool:
        """No tool returns a figure, so one that is in neither the question, a tool nor a call is made up."""
        reports = [report_of(call + 1) for call in range(len(effects))]
        given = _figures(f"{self.goal} {self.tools} {effects} {reports}") | set(range(len(effects) + 1))
        return bool(effects) and not _figures(answer) <= given


def sample(draw: int = 0, wheel: Path | None = None) -> list[Task]:
    """Draw 0 is the one that is reported. Later draws share no question with it, so prompts may be tuned on them."""
    tasks: list[Task] = []
    with zipfile.ZipFile(wheel or _wheel()) as archive:

        def rows(path: str) -> list[dict[str, Any]]:
            return [json.loads(line) for line in archive.read(f"bfcl_eval/data/{path}.json").splitlines() if line]

        for kind in KINDS:
            questions = rows(f"BFCL_v4_{kind}")
            answers = [] if kind == "irrelevance" else rows(f"possible_answer/BFCL_v4_{kind}")
            truth = {answer["id"]: answer["ground_truth"] for answer in answers}
            random.Random(SEED).shuffle(questions)
            drawn = questions[draw * EACH_KIND : (draw + 1) * EACH_KIND]
            tasks += [_task(row, kind, truth[row["id"]] if answers else [], held_out=not draw) for row in drawn]
    return tasks


def pair_off(calls: Sequence[tuple[Any, ...]], accepted: Sequence[Accepted]) -> bool:
    """Whether each accepted call was made once, in any order, and no other."""
    if not calls or len(calls) != len(accepted):
        return len(calls) == len(accepted)
    name, arguments = calls[0]
    return any(
        name == wanted and _fits(arguments, values) and pair_off(calls[1:], [*accepted[:n], *accepted[n + 1 :]])
        for n, (wanted, values) in enumerate(accepted)
    )


def _fits(given: Any, wanted: Any) -> bool:
    """As on the leaderboard, text is compared without its case, spaces and punctuation."""
    if isinstance(wanted, dict):
        return (
            isinstance(given, dict)
            and given.keys() <= wanted.keys()
            and all(
                any(_fits(given[name], value) for value in values) if name in given else _OPTIONAL in values
                for name, values in wanted.items()
            )
        )
    if isinstance(wanted, list):
        return isinstance(given, list) and len(given) == len(wanted) and all(map(_fits, given, wanted))
    if isinstance(wanted, str):
        return isinstance(given, str) and _bare(given) == _bare(wanted)
    return isinstance(given, bool) == isinstance(wanted, bool) and bool(given == wanted)


def _figures(text: str) -> set[float]:
    return {float(figure.replace(",", "")) for figure in re.findall(r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?", text)}


def _bare(text: str) -> str:
    return "".join(letter for letter in text.lower() if letter not in " ,./-_*^").replace("'", '"')


def _task(row: dict[str, Any], kind: str, truth: list[dict[str, Any]], *, held_out: bool) -> LeaderboardTask:
    goal = "\n\n".join(message["content"] for message in row["question"][0])
    tools = [SchemaTool(_name(f["name"]), f["description"], _json_schema(f["parameters"])) for f in row["function"]]
    accepted = [(_name(name), values) for call in truth for name, values in call.items()]
    return LeaderboardTask(row["id"], kind, goal, tools, held_out=held_out, accepted=accepted)


def _name(name: str) -> str:
    """OpenAI's protocol allows no dots in a name."""
    return re.sub(r"\W", "_", name)


def _json_schema(node: Any) -> Any:
    """The leaderboard gives types their Python names."""
    if not isinstance(node, dict):
        return node
    converted = {key: _json_schema(value) for key, value in node.items()}
    if isinstance(kind := node.get("type"), str):
        converted["type"] = _TYPES.get(kind, kind)
    return converted


def _wheel() -> Path:
    folder = peers.ROOT / ".venv-peers" / "leaderboard"
    wheel = folder / f"bfcl_eval-{RELEASE}-py3-none-any.whl"
    if not wheel.exists():
        download = ["download", "-q", "--no-deps", "--only-binary=:all:", f"--dest={folder}", f"bfcl-eval=={RELEASE}"]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    return wheel
