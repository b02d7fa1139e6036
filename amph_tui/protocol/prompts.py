"""A prompt as named sections, and as a delta against an earlier one."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from amph_tui.formats.images import count_images
from amph_tui.models.base import AssistantMessage, Message, NativeCall, ToolDefinition, ToolMessage, estimate_tokens

SCHEMA_ROLE = "schema"
"""The role of the section that holds the reply's JSON Schema, which travels beside the messages."""
TOOLS_ROLE = "tools"
"""The role of the section that holds the tool definitions, one to a line. They travel beside the messages too."""
REASONING_ROLE = "reasoning"
"""A section in this role stands for the opaque parts of the reply whose request it names."""
CALL_ROLE = "call"
RESULT_ROLE = "tool"
_IN_A_REPLY = (REASONING_ROLE, "assistant", CALL_ROLE)

Heading: TypeAlias = tuple[str, str]
Line: TypeAlias = str | Heading
Delta: TypeAlias = list[str | tuple[int, int] | tuple[int, int, str] | Heading]
"""Each part is one of: a new line of text; a (start, stop) range of the base's lines; a line that begins like one of
the base's, as (that line's number, how many characters it shares, the rest); or the (name, role) that opens a section.
"""

_IMAGE_TOKENS = 1200
_OPENING = 48
"""Two lines are compared further if this many of their first characters are the same."""


class Section(NamedTuple):
    name: str
    role: str
    text: str

    @property
    def tokens(self) -> int:
        """An estimate."""
        return 0 if self.role == SCHEMA_ROLE else estimate_tokens(self.text) + _IMAGE_TOKENS * count_images(self.text)


def is_long_value(name: str, text: str) -> bool:
    """Whether this is a field or an observation that is too long to keep in a growing prompt once it has changed."""
    return name in ("fields", "observation") and len(text) > 4000


def tools_section(tools: Iterable[ToolDefinition]) -> Section:
    return Section("tools", TOOLS_ROLE, "\n".join(json.dumps(vars(tool), ensure_ascii=False) for tool in tools))


def reasoning_section(name: str, request: int) -> Section:
    return Section(name, REASONING_ROLE, f"The provider's signed reasoning, as it came with reply {request}")


def call_section(name: str, call: NativeCall) -> Section:
    return Section(name, CALL_ROLE, f"{call.id} {call.name} {call.arguments}")


def result_section(name: str, call: NativeCall, result: str) -> Section:
    return Section(name, RESULT_ROLE, f"{call.id} {call.name}\n{result}")


def without_call_id(section: Section) -> Section:
    """Providers draw these ids at random, so they must not make two prompts differ."""
    return (
        section._replace(text=section.text.partition(" ")[2]) if section.role in (CALL_ROLE, RESULT_ROLE) else section
    )


def to_tools(section: Section) -> list[ToolDefinition]:
    return [ToolDefinition(**json.loads(line)) for line in section.text.split("\n")]


def request_of(reasoning: Section) -> int:
    return int(reasoning.text.rpartition(" ")[2])


def by_message(sections: Iterable[Section]) -> list[tuple[Section, ...]]:
    """Neighbouring sections of one role make one message. A result, or a section named `message`, stands alone."""
    groups: list[tuple[Section, ...]] = []
    last = ""
    for section in sections:
        name, role, _ = section
        if role in _IN_A_REPLY:
            role = "assistant"
        elif role in (SCHEMA_ROLE, TOOLS_ROLE):
            continue
        if role != last or role == RESULT_ROLE or name == "message":
            groups.append((section,))
        else:
            groups[-1] += (section,)
        last = role
    return groups


def to_message(group: Sequence[Section]) -> Message:
    """It has no opaque parts, since the sections only name those."""
    name, role, text = group[0]
    if name == "message" or all(each.role not in (REASONING_ROLE, CALL_ROLE, RESULT_ROLE) for each in group):
        return Message(role=role, content="\n\n".join(each.text for each in group))
    if role == RESULT_ROLE:
        heading, _, result = text.partition("\n")
        call, _, tool = heading.partition(" ")
        return ToolMessage(call=call, tool=tool, content=result)
    calls = [each.text.split(" ", 2) for each in group if each.role == CALL_ROLE]
    return AssistantMessage(
        content="\n\n".join(each.text for each in group if each.role == "assistant"),
        calls=[NativeCall(id=call, name=tool, arguments=arguments) for call, tool, arguments in calls],
    )


def to_messages(sections: Iterable[Section]) -> list[Message]:
    return [to_message(group) for group in by_message(sections)]


def tokens_by_section(sections: Iterable[Section]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for section in sections:
        if section.role != SCHEMA_ROLE:
            counts[section.name] = counts.get(section.name, 0) + section.tokens
    return counts


def to_text(sections: Iterable[Section]) -> str:
    """The whole prompt under headings, for reading and for diffs."""
    return "\n".join(f"── {section.name} ({section.role}) ──\n{section.text}" for section in sections) + "\n"


def to_lines(sections: Iterable[Section]) -> list[Line]:
    lines: list[Line] = []
    for section in sections:
        lines.append((section.name, section.role))
        lines += section.text.split("\n")
    return lines


def to_sections(lines: Iterable[Line]) -> list[Section]:
    groups: list[tuple[Heading, list[str]]] = []
    for line in lines:
        if not isinstance(line, str):
            groups.append((line, []))
        elif groups:
            groups[-1][1].append(line)
    return [Section(name, role, "\n".join(texts)) for (name, role), texts in groups]


def make_delta(base: list[Line], lines: list[Line]) -> Delta:
    first_at = {line: index for index, line in reversed(list(enumerate(base)))}
    opens_at = {line[:_OPENING]: index for index, line in enumerate(base) if len(line) >= _OPENING}
    delta: Delta = []
    at = 0
    while at < len(lines):
        start = first_at.get(lines[at])
        if start is None:
            line, like = lines[at], opens_at.get(lines[at][:_OPENING])
            if like is None or not isinstance(line, str):
                delta.append(line)
            else:
                shared = _shared(line, str(base[like]))
                delta.append((like, shared, line[shared:]))
            at += 1
            continue
        stop = start
        while at < len(lines) and stop < len(base) and base[stop] == lines[at]:
            at += 1
            stop += 1
        delta.append((start, stop))
    return delta


def _shared(one: str, other: str) -> int:
    return bisect_left(range(1, min(len(one), len(other)) + 1), True, key=lambda length: one[:length] != other[:length])


def apply_delta(base: list[Line], delta: Delta) -> list[Line]:
    lines: list[Line] = []
    for part in delta:
        if isinstance(part, tuple) and len(part) == 3:
            lines.append(str(base[part[0]])[: part[1]] + part[2])
        elif isinstance(part, tuple) and isinstance(part[0], int):
            lines += base[part[0] : part[1]]
        else:
            lines.append(part)
    return lines
