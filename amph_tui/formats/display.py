"""Text for people: values, calls and counts in words, and outside text made safe for a terminal.

The console, the command line and the reports all use these. This does not import pydantic, so they start quickly.
"""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

# Control characters, direction overrides, invisible separators and tags, and lone surrogates.
# Zero-width joiners are not listed, because some scripts need them.
HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    "\ud800-\udfff\ufeff\ufff9-\ufffb\U000e0000-\U000e007f]"
)

POLICY_NAMES = {"acquiring": "acquiring", "rehearsal": "prediction", "reflection": "reflection"}
"""What people read for each policy. To them, rehearsal is the operator's mode that holds calls."""


def escaped(text: str) -> str:
    """The text with every character that a terminal would obey or hide written as its escape."""
    return HIDDEN.sub(lambda found: found[0].encode("unicode_escape").decode("ascii"), text)


def escaped_json(line: str, characters: re.Pattern[str] = HIDDEN) -> str:
    """The same JSON, with these characters written as JSON escapes."""
    return characters.sub(lambda found: json.dumps(found[0])[1:-1].replace("\x7f", r"\u007f"), line)


def json_text(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, default=str)


def value_text(value: Any, indent: int | None = None) -> str:
    """Text as it is, and any other JSON value as JSON."""
    return value if isinstance(value, str) else json_text(value, indent)


def value_start(value: Any, room: int) -> str:
    """About the first `room` characters of a JSON value, at a cost that does not grow with the value."""
    if isinstance(value, str):
        return json_text(value[:room])
    if not isinstance(value, dict | list):
        return json_text(value)
    parts = []
    for item in value:
        if room <= 0:
            parts.append("…")
            break
        if isinstance(value, dict):
            parts.append(f"{str(item)[:room]}: {value_start(value[item], room - 2)}")
        else:
            parts.append(value_start(item, room - 2))
        room -= len(parts[-1]) + 2
    return ("{%s}" if isinstance(value, dict) else "[%s]") % ", ".join(parts)


def one_line(text: str, limit: int) -> str:
    """The text on one line, in at most `limit` characters. Only its start is read, however long it is."""
    start = text[: limit * 2]
    line = " ".join(start.split())
    return line if len(line) <= limit and len(start) == len(text) else line[: limit - 1] + "…"


def value_line(value: Any, limit: int = 80) -> str:
    """A value on one line of a report. Indentation does not count towards the limit."""
    return one_line(" ".join(value_text(value)[: limit * 10].split()), limit)


def arguments_text(arguments: Mapping[str, Any], show: Callable[[Any], str] = json_text) -> str:
    return ", ".join([f"{name}={show(value)}" for name, value in arguments.items()])


def signature(tool: str, arguments: Mapping[str, Any]) -> str:
    return f"{tool}({arguments_text(arguments)})"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(cost: float, mark: str = "") -> str:
    """`mark` is `~` for an estimate, and `≥` if some call had no price."""
    return "cost unknown" if mark == "≥" and not cost else f"{mark}${cost:.{4 if 0 < cost < 0.1 else 2}f}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else stopwatch(seconds)


def stopwatch(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"
