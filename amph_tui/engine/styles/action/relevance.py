"""Judging by shared words what is relevant to a goal. If none are shared, nothing is hidden or picked."""

import re
from collections import Counter
from collections.abc import Sequence

from amph_tui.engine.prompting.tool_effects import WORD
from amph_tui.formats.values import clip_middle
from amph_tui.tools.spec import ToolSpec

_PASSAGE = re.compile(r"[^\n]{1,240}?(?:\n|\Z|\}, |[.;] )|[^\n]{1,240}")
_LONGEST_SEARCHED = 1_000_000
_MOST_PASSAGES = 5


def words(text: str) -> set[str]:
    """The words of a text, cut to five letters so that "refund" matches "refunded"."""
    return {_in_ascii_digits(word) if word.isdecimal() else word.lower()[:5] for word in WORD.findall(text)}


def _in_ascii_digits(number: str) -> str:
    return number if number.isascii() else "".join(str(int(digit)) for digit in number)


def best_matches(goal: str, texts: Sequence[str]) -> list[int]:
    """The positions of the texts that share words with the goal, best first. A rarer word counts for more."""
    wanted = words(goal)
    shared = [words(text) & wanted for text in texts]
    uses = Counter(word for found in shared for word in found)
    scores = [sum(1 / uses[word] for word in sorted(found)) for found in shared]
    return sorted((n for n, score in enumerate(scores) if score), key=lambda n: -scores[n])


def excerpt(text: str, limit: int, goal: str, how_to_get: str) -> str:
    """A long text's head and tail, and between them the passages that are relevant to the goal."""
    if len(text) <= limit:
        return text
    passages = [match for match in _PASSAGE.finditer(text[:_LONGEST_SEARCHED]) if match[0].strip()]
    ends, room, chosen = limit // 2, limit // 2, []
    for n in best_matches(goal, [match[0] for match in passages])[:_MOST_PASSAGES]:
        if (room := room - len(passages[n][0])) >= 0:
            chosen.append(passages[n][0].strip())
    if not chosen:
        return clip_middle(text, limit, how_to_get)
    return "\n".join([clip_middle(text, ends, how_to_get), "Passages that share words with the goal:", *chosen])


def is_mentioned(spec: ToolSpec, text: str) -> bool:
    """Whether a text has a word of the tool's name, or one of the longer words of its description."""
    about = words(spec.tool_name) | {word for word in words(spec.tool_description) if len(word) > 3}
    return bool(words(text) & about)


def is_named(spec: ToolSpec, text: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(spec.tool_name)}(?!\w)", text) is not None
