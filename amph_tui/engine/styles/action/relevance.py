"""Judging by shared English words what is relevant to a goal. If none are shared, nothing is hidden or picked."""

import re
from collections import Counter
from collections.abc import Sequence

from amph_tui.engine.prompting.tool_effects import DESTRUCTIVE_VERBS, WORD, destroys_things
from amph_tui.formats.values import clip_middle
from amph_tui.tools.spec import ToolSpec

_COMMON = frozenset(
    WORD.findall(
        "a about an and any are as at be by can did do does each for from get has have how i if in is it its me my "
        "of on or that the then there this to use was what when where which who with you your"
    )
)
_QUESTION = re.compile(r"\s*(?:how|wh(?:at|en|ere|ich|o|ose|y)|is|are|was|were|does|did)\b[^?]*\?\s*", re.IGNORECASE)
_PASSAGE = re.compile(r"[^\n]{1,240}?(?:\n|\Z|\}, |[.;] )|[^\n]{1,240}")
_LONGEST_SEARCHED = 1_000_000
_MOST_PASSAGES = 5


def words(text: str) -> set[str]:
    """The words of a text, truncated so that "refund" matches "refunded" and "rose" matches "roses"."""
    found = (word.lower() for word in WORD.findall(text))
    return {word if word.isdecimal() else word.removesuffix("s")[:5] for word in found if word not in _COMMON}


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


def asks_for(text: str, spec: ToolSpec) -> bool:
    """Whether a text seems to need a tool. A destructive tool matches only if the text has a destructive verb."""
    about = " ".join(DESTRUCTIVE_VERBS) if destroys_things(spec) else f"{spec.tool_name} {spec.tool_description}"
    return bool(words(text) & words(about))


def is_question(goal: str) -> bool:
    """Whether the goal is one question and nothing more."""
    return _QUESTION.fullmatch(goal) is not None


def is_named(spec: ToolSpec, text: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(spec.tool_name)}(?!\w)", text) is not None
