"""Values and calls as words, for the reports on a run."""

import json
from typing import Any

from amph_tui.formats.display import escaped
from amph_tui.protocol.records import CallData


def visible(text: str) -> str:
    return escaped(text.replace("\r\n", "\n"))


def as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, default=str)


def as_text(value: Any, indent: int | None = None) -> str:
    return value if isinstance(value, str) else as_json(value, indent)


def brief(value: Any, length: int = 80) -> str:
    """On one line."""
    text = " ".join(as_text(value)[: length * 10].split())
    return text if len(text) <= length else text[: length - 1] + "…"


def signature(call: CallData) -> str:
    return f"{call.tool}({', '.join(f'{name}={as_json(value)}' for name, value in call.arguments.items())})"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
