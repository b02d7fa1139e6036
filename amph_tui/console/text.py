"""Makes untrusted text safe to show: it is never read as markup, and no control character reaches the terminal."""

from __future__ import annotations

import re
from typing import Any

from textual.content import Content, Span

from amph_tui.formats.display import HIDDEN, arguments_text, escaped, value_start, value_text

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
    return value_text(value, indent=2)


def gist(value: Any) -> str:
    """Enough of a JSON value to fill one row. Text goes without quotes."""
    return value[: _LINE_LIMIT * 2] if isinstance(value, str) else value_start(value, _LINE_LIMIT)


def call_line(tool: str, arguments: dict[str, Any]) -> Content:
    listed = arguments_text(dict(list(arguments.items())[:20]), lambda value: value_start(value, 200))
    return Content.assemble(safe_line(tool), safe_line(f"({listed})", "$muted"))
