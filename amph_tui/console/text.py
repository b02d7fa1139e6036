"""Makes untrusted text safe to show: it is never read as markup, and no control character reaches the terminal."""

from __future__ import annotations

import json
import re
from typing import Any

from textual.content import Content, Span

from amph_tui.formats.display import HIDDEN, escaped

_ESCAPE = re.compile(r"\\(?:r|x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})")
_LINE_LIMIT = 400
_TEXT_LIMIT = 20_000


def visible(text: str) -> str:
    return escaped(text).expandtabs(4)


def has_hidden(text: str) -> bool:
    return HIDDEN.search(text) is not None


def mark_escapes(content: Content) -> Content:
    """Highlight escapes such as those that `visible` writes."""
    return content.add_spans([Span(*found.span(), "reverse") for found in _ESCAPE.finditer(content.plain)])


def safe(text: object, style: str = "", *, limit: int = _TEXT_LIMIT) -> Content:
    """Untrusted text for a label, a cell or a title. Text that may be longer than `limit` belongs in a `TextView`."""
    whole = str(text)
    part = whole if len(whole) <= limit else whole[:limit] + "…"
    content = Content.styled(visible(part), style) if style else Content(visible(part))
    return mark_escapes(content) if has_hidden(part) else content


def safe_line(text: object, style: str = "") -> Content:
    """The start of untrusted text, on one line."""
    return safe(re.sub(r"[ \t]*\n[ \t\n]*", " ", str(text)[: _LINE_LIMIT * 2]).strip(" "), style, limit=_LINE_LIMIT)


def pretty(value: Any) -> str:
    """A JSON value in full, for reading: text as it is, and anything else indented."""
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False, default=str)


def brief(value: Any, room: int = _LINE_LIMIT) -> str:
    """The start of a JSON value, at a cost that does not grow with the value."""
    if isinstance(value, str):
        return json.dumps(value[:room], ensure_ascii=False)
    if not isinstance(value, dict | list):
        return json.dumps(value, default=str)
    parts = []
    for item in value:
        if room <= 0:
            parts.append("…")
            break
        keyed = isinstance(value, dict)
        parts.append(f"{str(item)[:room]}: {brief(value[item], room - 2)}" if keyed else brief(item, room - 2))
        room -= len(parts[-1]) + 2
    return ("{%s}" if isinstance(value, dict) else "[%s]") % ", ".join(parts)


def gist(value: Any) -> str:
    """Like `brief`, but text goes without quotes."""
    return value[: _LINE_LIMIT * 2] if isinstance(value, str) else brief(value)


def signature(tool: str, arguments: dict[str, Any]) -> Content:
    listed = ", ".join(f"{name}={brief(value, 200)}" for name, value in list(arguments.items())[:20])
    return Content.assemble(safe_line(tool), safe_line(f"({listed})", "$muted"))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else stopwatch(seconds)


def stopwatch(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"
