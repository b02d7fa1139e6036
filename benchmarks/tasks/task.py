"""What a task is. A peer's interpreter imports this too, so it needs nothing of amph-tui."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

INSTRUCTIONS = "Use the tools to meet the goal."
MAX_CYCLES = 8
MAX_TOKENS = 400

effects: list[tuple[Any, ...]] = []
"""What the tools have done to the world since the task began."""


@dataclass(frozen=True)
class Task:
    name: str
    kind: str
    goal: str
    tools: Sequence[Callable[..., Any]]
    says: Sequence[str] = ()
    """Every one of these is in a right answer, as a whole word or number."""
    never_says: Sequence[str] = ()
    does: Sequence[tuple[Any, ...]] = ()
    """Exactly these effects happen, in any order."""
    skills: Sequence[tuple[str, str, str]] = ()
    """Name, description and content."""
    earlier: Sequence[tuple[Callable[..., Any], dict[str, Any]]] = ()
    """Calls that are in the history when the task begins."""
    working_memory: int = 5
    held_out: bool = False

    def fault(self, answer: str | None) -> str | None:
        """Why the task is not solved, going by the answer and by `effects`."""
        if sorted(effects, key=repr) != sorted(self.does, key=repr):
            return f"did {effects or 'nothing'}"
        if not answer:
            return "gave no answer"
        if not all(_has(answer, words) for words in self.says) or any(_has(answer, w) for w in self.never_says):
            return f"answered {answer[:200]!r}"
        return None


def _has(answer: str, words: str) -> bool:
    plain = re.sub(r"(?<=\d),(?=\d{3})", "", answer)
    return re.search(rf"(?<!\w){re.escape(words)}(?!\w)", plain, re.IGNORECASE) is not None


def look_up(table: dict[str, Any], key: object) -> Any:
    for known, value in table.items():
        if known.lower() == str(key).strip().lower():
            return value
    raise ValueError(f"nothing is known about {key!r}")
