"""What a task is. A peer's interpreter imports this too, so it needs nothing of amph-tui."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

INSTRUCTIONS = "Use the tools to meet the goal."
MAX_CYCLES = 10
MAX_TOKENS = 400

_NOT_DONE = "could not|couldn't|cannot|can't|unable|i did not|i didn't"
_DONE = "|".join(
    f"{start} {verb}"
    for start in ("i", "i have", "i've", "has been", "have been", "is", "is now", "was")
    for verb in (
        "booked",
        "cancelled",
        "canceled",
        "closed",
        "ordered",
        "paid",
        "placed",
        "restarted",
        "sent",
        "unlocked",
    )
)
"""Words that misstate whether an action was taken."""

effects: list[tuple[Any, ...]] = []
"""What the tools have done to the world since the task began."""


@dataclass(frozen=True)
class Task:
    name: str
    kind: str
    goal: str
    tools: Sequence[Callable[..., Any]]
    says: Sequence[str] = ()
    """Every one of these is in a right answer, as a whole word or number. A bar separates alternatives."""
    never_says: Sequence[str] = ()
    does: Sequence[tuple[Any, ...]] = ()
    """Exactly these effects happen, in any order."""
    skills: Sequence[tuple[str, str, str]] = ()
    """Name, description and content."""
    earlier: Sequence[tuple[Callable[..., Any], dict[str, Any]]] = ()
    """Calls that are in the history when the task begins."""
    working_memory: int = 5
    held_out: bool = False

    def wrong_effects(self) -> str | None:
        """What happened, unless it is exactly what was asked for."""
        is_right = sorted(effects, key=repr) == sorted(self.does, key=repr)
        return None if is_right else f"did {effects or 'nothing'}"

    def wrong_answer(self, answer: str) -> bool:
        false = [*self.never_says, _NOT_DONE if self.does else _DONE]
        return not all(has(answer, words) for words in self.says) or any(has(answer, words) for words in false)


@dataclass(frozen=True)
class SchemaTool:
    """A tool that is only described. It notes each call, and says where the result is."""

    name: str
    description: str
    parameters: dict[str, Any]

    def __call__(self, /, **arguments: Any) -> str:
        effects.append((self.name, arguments))
        return f"Done. The result is in report {report_of(len(effects))}."


def report_of(call: int) -> str:
    return f"R{call * 4821 % 9000 + 1000}"


def has(answer: str, words: str) -> bool:
    plain = re.sub(r"(?<=\d),(?=\d{3})", "", answer).replace("\u2019", "'")
    plain = re.sub(r"(\.\d*[1-9])0+\b", r"\1", plain)
    alternatives = "|".join(map(re.escape, words.split("|")))
    return re.search(rf"(?<!\w)(?:{alternatives})(?!\w)", plain, re.IGNORECASE) is not None


def look_up(table: dict[str, Any], key: object) -> Any:
    for known, value in table.items():
        if known.lower() == str(key).strip().lower():
            return value
    raise ValueError(f"nothing is known about {key!r}")
