"""A server's result as the text that the model reads, with each piece of data in it once."""

import ast
import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from mcp import types

from amph_tui.toolkits.mcp.blobs import Blobs

_OPENING = re.compile(r"[{\[]")
_MAX_FALSE_STARTS = 200
_WORTH_CUTTING = 80
"""A shorter text is left in the structured data even if a part of the result has it too."""


def result_text(result: types.CallToolResult) -> str:
    blobs = Blobs()
    parts = [_as_text(part, blobs) for part in result.content]
    blobs.find(result.structured_content)
    parts = blobs.replaced(parts)
    if result.structured_content is not None:
        blocks = [part.model_dump(mode="json", by_alias=True, exclude_none=True) for part in result.content]
        shown, data = _Shown(parts, blobs.replaced(blocks)), blobs.replaced(result.structured_content)
        if not (parts and shown.has(data)):
            parts.append(json.dumps(shown.cut_from(data), ensure_ascii=False))
    return "\n".join(parts)


class _Shown:
    """What the parts of a result already say."""

    def __init__(self, texts: list[str], blocks: list[Any]) -> None:
        self._text = "\n".join(texts)
        values = [*blocks, *(value for text in texts for value in _values_in(text))]
        self._values = set(map(_canonical, values))
        self._objects = [value for value in values if isinstance(value, dict)]

    def has(self, data: Any) -> bool:
        if self._has_whole(data):
            return True
        if not isinstance(data, dict):
            return False
        # Servers wrap a value that is no object, as in {"result": 5}.
        is_wrapper = len(data) == 1 and self._has_whole(*data.values())
        return is_wrapper or any(data.items() <= other.items() for other in self._objects)

    def cut_from(self, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {
            key: "[shown above]" if _is_bulky(item) and self._has_whole(item) else item for key, item in data.items()
        }

    def _has_whole(self, value: Any) -> bool:
        if isinstance(value, str) and len(value) >= _WORTH_CUTTING and value in self._text:
            return True
        if _canonical(value) in self._values:
            return True
        return isinstance(value, list) and bool(value) and all(_canonical(item) in self._values for item in value)


def _is_bulky(value: Any) -> bool:
    return bool(value) if isinstance(value, dict | list) else len(str(value)) >= _WORTH_CUTTING


def _values_in(text: str) -> Iterator[Any]:
    """The text itself, and the data that it spells out, whether alone or among other words."""
    yield text
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            yield json.loads(json.dumps(parse(text)))
            return
    decoder, position, false_starts = json.JSONDecoder(), 0, 0
    while (opening := _OPENING.search(text, position)) and false_starts < _MAX_FALSE_STARTS:
        try:
            value, position = decoder.raw_decode(text, opening.start())
            yield value
        except (ValueError, RecursionError):
            position, false_starts = opening.end(), false_starts + 1


def _canonical(value: Any) -> str:
    """The same text for equal data, whatever the order of its keys, and whether it says 2 or 2.0."""
    return json.dumps(json.loads(json.dumps(value), parse_float=_number), sort_keys=True)


def _number(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number


def _as_text(part: Any, blobs: Blobs) -> str:
    if isinstance(part, types.TextContent):
        return part.text
    if isinstance(part, types.ImageContent | types.AudioContent):
        return blobs.shown(part.data, part.mime_type, part.type)
    if isinstance(part, types.ResourceLink):
        return f"[link: {part.name}, {part.uri}]"
    if isinstance(part, types.EmbeddedResource):
        resource = part.resource
        if isinstance(resource, types.TextResourceContents):
            return f"[{resource.uri}]\n{resource.text}"
        if resource.mime_type and resource.mime_type.startswith("image/"):
            return f"[{resource.uri}]\n{blobs.shown(resource.blob, resource.mime_type, 'image')}"
        return blobs.shown(resource.blob, resource.mime_type, str(resource.uri))
    return f"[{getattr(part, 'type', 'content')}; not shown]"
