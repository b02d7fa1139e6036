"""How much of a prompt a provider can read from its cache, which holds only the beginning of an earlier one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from amph_tui.protocol.prompts import REASONING_ROLE, SCHEMA_ROLE, TOOLS_ROLE, Section


class SharedStart(NamedTuple):
    tokens: int
    broken_by: str | None
    """The name of the first section that differs. None if the later prompt only adds to the earlier one."""


def shared_start(earlier: Sequence[Section], later: Sequence[Section]) -> SharedStart:
    earlier, later = _as_cached(earlier), _as_cached(later)
    tokens = 0
    for at, old in enumerate(earlier):
        new = later[at] if at < len(later) else None
        has_grown = new is not None and at == len(earlier) - 1 and new[:2] == old[:2] and new.text.startswith(old.text)
        if new != old and not has_grown:
            is_inserted = new is not None and later[at + 1 : at + 2] == [old]
            return SharedStart(tokens, new.name if new and is_inserted else old.name)
        tokens += old.tokens
    return SharedStart(tokens, None)


def _as_cached(sections: Sequence[Section]) -> list[Section]:
    """A reply schema comes first. Reasoning is left out only after another change, which is the cause."""
    # Beside tools a schema goes only to llama.cpp, where it is no part of the prompt.
    left_out = (REASONING_ROLE, SCHEMA_ROLE if sections and sections[0].role == TOOLS_ROLE else None)
    return sorted((each for each in sections if each.role not in left_out), key=lambda each: each.role != SCHEMA_ROLE)
