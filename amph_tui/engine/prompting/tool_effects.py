"""Guessing from a tool's options and its first English verb whether it changes anything."""

import re

from amph_tui.tools.spec import ToolSpec

WORD = re.compile(r"[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_READING_VERBS = frozenset(
    WORD.findall("check describe fetch find get inspect list locate look lookup read search show view")
)
_CHANGING_VERBS = frozenset(
    WORD.findall(
        "append approve assign book buy cancel charge close create delete deploy drop edit issue move pay post "
        "publish refund remove rename reserve reset restart save sell send set ship submit transfer update write"
    )
)


def changes_things(spec: ToolSpec) -> bool:
    return not spec.options.read_only and _verb(spec) in _CHANGING_VERBS


def _verb(spec: ToolSpec) -> str:
    """The description's verb comes before the name's, since `book_title` may be described as "Get a book's title"."""
    starts = (WORD.search(text) for text in (spec.tool_description, spec.tool_name.rpartition("__")[2]))
    verbs = [start[0].lower() for start in starts if start]
    return next((verb for verb in verbs if verb in _READING_VERBS or verb in _CHANGING_VERBS), "")
