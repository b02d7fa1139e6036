"""Judging by words alone what bears on a goal. Where words give no sign, nothing is hidden or picked out."""

import re
from collections import Counter
from collections.abc import Sequence

from amph_tui.formats.values import clip_middle
from amph_tui.tools.spec import ToolSpec

_WORD = re.compile(r"[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_COMMON = frozenset(
    _WORD.findall(
        "a about an and any are as at be by can did do does each for from get has have how i if in is it its me my "
        "of on or that the then there this to use was what when where which who with you your"
    )
)
_LOOKS = frozenset(_WORD.findall("check describe fetch find get inspect list locate look lookup read search show view"))
_CHANGES = frozenset(
    _WORD.findall(
        "append approve assign book buy cancel charge close create delete deploy drop edit issue move pay post "
        "publish refund remove rename reserve reset restart save sell send set ship submit transfer update write"
    )
)
_DESTROYS = frozenset(_WORD.findall("cancel clean clear delete drop erase purge remove reset wipe"))
_QUESTION = re.compile(r"\s*(?:how|wh(?:at|en|ere|ich|o|ose|y)|is|are|was|were|does|did)\b[^?]*\?\s*", re.IGNORECASE)
_PASSAGE = re.compile(r"[^\n]{1,240}?(?:\n|\Z|\}, |[.;] )|[^\n]{1,240}")
_LONGEST_SEARCHED = 1_000_000
_MOST_PASSAGES = 5


def words(text: str) -> set[str]:
    """Cut short, so that "refund" meets "refunded" and "rose" meets "roses"."""
    found = (word.lower() for word in _WORD.findall(text))
    return {word if word.isdecimal() else word.removesuffix("s")[:5] for word in found if word not in _COMMON}


def best_matches(goal: str, texts: Sequence[str]) -> list[int]:
    """The positions of the texts that share words with the goal, best first. A rarer word counts for more."""
    wanted = words(goal)
    shared = [words(text) & wanted for text in texts]
    uses = Counter(word for found in shared for word in found)
    scores = [sum(1 / uses[word] for word in sorted(found)) for found in shared]
    return sorted((n for n, score in enumerate(scores) if score), key=lambda n: -scores[n])


def excerpt(text: str, limit: int, goal: str, how_to_get: str) -> str:
    """A long text's head and tail, and between them the passages that bear on the goal."""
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


def only_looks(spec: ToolSpec) -> bool:
    return spec.options.read_only or (_verb(spec) in _LOOKS and not spec.options.needs_approval)


def changes_things(spec: ToolSpec) -> bool:
    return not spec.options.read_only and _verb(spec) in _CHANGES


def asks_for(text: str, spec: ToolSpec) -> bool:
    """Whether a text seems to call for a tool. One that destroys something needs a word to that effect."""
    about = " ".join(_DESTROYS) if _verb(spec) in _DESTROYS else f"{spec.tool_name} {spec.tool_description}"
    return bool(words(text) & words(about))


def is_question(goal: str) -> bool:
    """Whether the goal is one question and nothing more."""
    return _QUESTION.fullmatch(goal) is not None


def is_named(spec: ToolSpec, text: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(spec.tool_name)}(?!\w)", text) is not None


def _verb(spec: ToolSpec) -> str:
    """The description's counts before the name's, as `book_title` may say "Get a book's title"."""
    starts = (_WORD.search(text) for text in (spec.tool_description, spec.tool_name.rpartition("__")[2]))
    verbs = [start[0].lower() for start in starts if start]
    return next((verb for verb in verbs if verb in _LOOKS or verb in _CHANGES), "")
