"""YAML as plain JSON data.

The data is built from PyYAML's parser events. Its loaders accept a repeated key, read `1.10` and `no` as a number and a
boolean, and have no limit on nesting or on what aliases expand to.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

from amph_tui.formats.file_errors import MAX_BYTES, MAX_NESTING, FileErrorKind, Source, UserFileError, too_deep
from amph_tui.formats.text_files import ODD_SPACES

MAX_ALIASES = 1000
MAX_VALUES = 100_000

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_LAYOUT = re.compile(rf"^[ {ODD_SPACES}]*(?:-[ {ODD_SPACES}]+)?(?:[\w-]+[ {ODD_SPACES}]*:[ {ODD_SPACES}]+)?")


def load(text: str, source: Source, first_line: int = 1) -> Any:
    text = "\n".join(map(with_plain_layout, text.split("\n")))
    if bad := yaml.reader.Reader.NON_PRINTABLE.search(text):
        line = first_line + text.count("\n", 0, bad.start())
        raise UserFileError(source, f"not valid YAML: it holds the control character {bad[0]!r}", line, kind="syntax")
    events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        return _Builder(events, source, first_line).document()
    except yaml.MarkedYAMLError as error:
        unclosed = "end of stream" in str(error.problem) or "flow" in str(error.context) or "key" in str(error.context)
        mark = (error.context_mark if unclosed else None) or error.problem_mark
        row = mark.line if mark else 0
        if "nesting depth" in str(error.problem):  # libyaml reads ahead, so it can reach its own limit first
            raise too_deep(source, first_line + row) from None
        tabbed = re.match(r" *\t", "".join(text.split("\n")[row : row + 1]))
        cause = "indent with spaces, not tabs" if tabbed else " ".join(filter(None, (error.problem, error.context)))
        raise UserFileError(source, f"not valid YAML: {cause}", first_line + row, kind="syntax") from None


def with_plain_layout(line: str) -> str:
    """Replace the no-break spaces that indent a line, follow its key or end it with ordinary spaces."""
    if line.isascii():
        return line
    return _LAYOUT.sub(lambda found: re.sub(f"[{ODD_SPACES}]", " ", found[0]), line.rstrip(ODD_SPACES))


def _scalar(text: str) -> Any:
    """Convert to a number only if it prints back the same, so that `1.10`, `007`, `no` and dates stay text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for kind in (int, float):
        try:
            if str(number := kind(text)) == text and math.isfinite(number):
                return number
        except (ValueError, OverflowError):
            continue
    return text


class _Builder:
    def __init__(self, events: Iterator[Any], source: Source, first_line: int) -> None:
        self._events, self._source, self._first_line = events, source, first_line
        self._anchors: dict[str, tuple[Any, int, int, int]] = {}
        self._aliases = self._values = self._characters = 0

    def document(self) -> Any:
        found: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                if found:
                    raise self._error(event, "there is more than one YAML document")
                found.append(self._node(event, 0)[0])
        return found[0] if found else None

    def _error(self, event: Any, cause: str, kind: FileErrorKind = "other") -> UserFileError:
        return UserFileError(self._source, cause, self._first_line + event.start_mark.line, kind=kind)

    def _node(self, event: Any, depth: int) -> tuple[Any, int]:
        """A value and how many levels it nests. An alias counts towards the limits at its expanded size."""
        values, characters = self._values, self._characters
        value: Any
        if isinstance(event, yaml.AliasEvent):
            value, height = self._alias(event)
        elif event.tag and not re.fullmatch(r"tag:yaml.org,2002:(str|int|float|bool|null|map|seq)", event.tag):
            raise self._error(event, f"the YAML tag {event.tag} is not supported; put the value in quotes")
        elif isinstance(event, yaml.ScalarEvent):
            is_text = event.style or (event.tag or "").endswith(":str")
            value, height = event.value if is_text else _scalar(event.value), 0
            self._characters += len(event.value)
        elif depth < MAX_NESTING:
            value, height = self._collection(event, depth)
        else:
            value, height = None, 1
        self._values += 1
        if depth + height > MAX_NESTING:
            raise too_deep(self._source, self._first_line + event.start_mark.line)
        if self._values > MAX_VALUES or self._characters > MAX_BYTES:
            limit = f"{MAX_VALUES:,} values or {MAX_BYTES >> 20} MiB"
            raise self._error(event, f"with its aliases expanded, the YAML passes the limit of {limit}")
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self._anchors[event.anchor] = (value, height, self._values - values, self._characters - characters)
        return value, height

    def _alias(self, event: Any) -> tuple[Any, int]:
        self._aliases += 1
        if self._aliases > MAX_ALIASES:
            raise self._error(event, f"more than the limit of {MAX_ALIASES:,} YAML aliases")
        if event.anchor not in self._anchors:
            raise self._error(event, f"the alias *{event.anchor} names nothing that ends before it")
        value, height, values, characters = self._anchors[event.anchor]
        self._values += values
        self._characters += characters
        return value, height

    def _collection(self, start: Any, depth: int) -> tuple[Any, int]:
        items, height = [], 0
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            value, below = self._node(event, depth + 1)
            items.append((event, value))
            height = max(height, below)
        if isinstance(start, yaml.SequenceStartEvent):
            return [value for _, value in items], height + 1
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for (event, key), (_, value) in zip(items[::2], items[1::2], strict=True):
            if isinstance(key, dict | list):
                raise self._error(event, "a key must be plain text; put a value that starts with { in quotes", "syntax")
            name = getattr(event, "value", str(key))
            parents = value if isinstance(value, list) else [value]
            if name == "<<" and all(isinstance(parent, dict) for parent in parents):
                for parent in parents:
                    merged = parent | merged
            elif name in own:
                raise self._error(event, f"{name!r} is given twice")
            else:
                own[name] = value
        return merged | own, height + 1
