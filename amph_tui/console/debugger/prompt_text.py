"""A prompt, and the difference between two, for reading."""

from __future__ import annotations

import contextlib
import difflib
import json
from collections.abc import Sequence

from amph_tui.console.widgets.text_view import Block
from amph_tui.protocol.prompts import SCHEMA_ROLE, Section

_LABELS = {"long_term": "long-term", "short_term": "short-term", "reply_schema": "reply schema"}
_COLORS = {"long_term": "$tier-long", "short_term": "$tier-short", "working": "$tier-working", "notes": "$operator"}


def label_of(name: str) -> str:
    return _LABELS.get(name, name)


def color_of(name: str) -> str:
    return _COLORS.get(name, "$primary")


def signed(number: int) -> str:
    return f"{number:+,}" if number else "±0"


def section_heading(section: Section) -> Block:
    size = "sent beside the messages" if section.role == SCHEMA_ROLE else f"{section.role} · ~{section.tokens:,} tokens"
    return Block(f"{label_of(section.name)} · {size}", f"bold {color_of(section.name)}", "heading")


def readable(section: Section) -> str:
    """The section's text. The reply schema is stored on one line, so it is indented here."""
    if section.role == SCHEMA_ROLE:
        with contextlib.suppress(ValueError):
            return json.dumps(json.loads(section.text), indent=1, ensure_ascii=False)
    return section.text


def prompt_blocks(sections: Sequence[Section]) -> list[Block]:
    """Two blocks for each section: its heading and its text."""
    return [block for section in sections for block in (section_heading(section), Block(section.text))]


def diff_blocks(before: Sequence[Section], after: Sequence[Section], context: int = 1) -> list[Block]:
    """The sections that differ, each with its change in tokens. Empty if none does."""
    old, new = _by_name(before), _by_name(after)
    blocks = []
    for key in new | old:
        was, now = old.get(key), new.get(key)
        if was == now:
            continue
        change = (now.tokens if now else 0) - (was.tokens if was else 0)
        state = "new · " if was is None else "gone · " if now is None else ""
        size = "changed" if key[0] == "reply_schema" else f"{state}{signed(change)} token{'s' * (abs(change) != 1)}"
        lines = [readable(part).split("\n") if part else [] for part in (was, now)]
        hunks = list(difflib.unified_diff(lines[0], lines[1], lineterm="", n=context))[3:]
        blocks.append(Block(f"{label_of(key[0])} · {size}", f"bold {color_of(key[0])}", "heading"))
        blocks.append(Block("\n".join(" ⋮" if line.startswith("@@") else line for line in hunks), kind="diff"))
    return blocks


def _by_name(sections: Sequence[Section]) -> dict[tuple[str, int], Section]:
    named: dict[tuple[str, int], Section] = {}
    seen: dict[str, int] = {}
    for section in sections:
        seen[section.name] = seen.get(section.name, 0) + 1
        named[section.name, seen[section.name]] = section
    return named
