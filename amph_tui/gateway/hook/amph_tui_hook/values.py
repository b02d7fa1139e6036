"""A tool's value as JSON, and back. No class is imported or called on the word of a journal, as pickle would do."""

from __future__ import annotations

import base64
import dataclasses
import datetime
import decimal
import enum
import math
import pathlib
import sys
import uuid
from collections.abc import Callable
from typing import Any

_TAG, _DEEPEST = "$amph", 50
_FROM_TEXT: dict[type, Callable[[str], Any]] = {
    datetime.datetime: datetime.datetime.fromisoformat,
    datetime.date: datetime.date.fromisoformat,
    datetime.time: datetime.time.fromisoformat,
    decimal.Decimal: decimal.Decimal,
    uuid.UUID: uuid.UUID,
    pathlib.PurePath: pathlib.Path,
    float: float,
    bytes: base64.b64decode,
}
_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}


def encode(value: Any, depth: int = 0) -> Any:
    """What has no other form becomes its text, which is what frameworks show the model of it."""

    def inner(item: Any) -> Any:
        return encode(item, depth + 1)

    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if depth > _DEEPEST:
        return "..."
    if isinstance(value, list):
        return list(map(inner, value))
    if isinstance(value, dict):
        if all(type(key) is str for key in value) and _TAG not in value:
            return {key: inner(item) for key, item in value.items()}
        return {_TAG: "dict", "value": [[inner(key), inner(item)] for key, item in value.items()]}
    if isinstance(value, (tuple, set, frozenset)):
        name = next(name for name, each in _COLLECTIONS.items() if isinstance(value, each))
        return {_TAG: name, "value": list(map(inner, value))}
    named = {"class": [kind.__module__, kind.__qualname__]}
    if isinstance(value, enum.Enum):
        return {_TAG: "enum", "value": inner(value.value), **named}
    if isinstance(value, BaseException):
        return {
            _TAG: "error",
            "value": str(value),
            "args": inner(list(value.args)),
            "fields": inner(vars(value)),
            **named,
        }
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
        return {_TAG: "dataclass", "value": inner(fields), **named}
    if _is_model(kind):
        return {_TAG: "model", "value": inner({**vars(value), **(value.__pydantic_extra__ or {})}), **named}
    for scalar in _FROM_TEXT:
        if isinstance(value, scalar):
            text = base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
            return {_TAG: scalar.__name__, "value": text}
    return str(value)


def plain(form: Any) -> Any:
    """The form without its types, for people to read."""
    if isinstance(form, list):
        return list(map(plain, form))
    if not isinstance(form, dict):
        return form
    if form.get(_TAG) == "bytes":
        return f"[{len(base64.b64decode(form['value'])):,} bytes]"
    if form.get(_TAG) == "dict":
        return {str(plain(key)): plain(item) for key, item in form["value"]}
    return plain(form["value"]) if _TAG in form else {key: plain(item) for key, item in form.items()}


def decode(form: Any) -> Any:
    """A value whose class the program has not loaded stays plain."""
    if isinstance(form, list):
        return list(map(decode, form))
    if not isinstance(form, dict):
        return form
    if _TAG not in form:
        return {key: decode(item) for key, item in form.items()}
    tag, value, kind = form[_TAG], decode(form["value"]), _loaded_class(*form.get("class", ("", "")))
    if tag == "error":
        return _error(kind if issubclass(kind, Exception) else RuntimeError, value, form)
    if tag == "enum" and issubclass(kind, enum.Enum):
        return kind(value)
    if tag == "model" and _is_model(kind):
        return kind.model_construct(**value)
    if tag == "dataclass" and dataclasses.is_dataclass(kind):
        made = object.__new__(kind)  # type: ignore[arg-type]
        for name, item in value.items():
            object.__setattr__(made, name, item)
        return made
    makers: dict[str, Any] = {
        "dict": dict,
        **_COLLECTIONS,
        **{each.__name__: make for each, make in _FROM_TEXT.items()},
    }
    return makers[tag](value) if tag in makers else value


def _is_model(kind: type) -> bool:
    base = getattr(sys.modules.get("pydantic"), "BaseModel", None)
    return base is not None and issubclass(kind, base) and hasattr(kind, "model_construct")


def _loaded_class(module: str, name: str) -> Any:
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found if isinstance(found, type) else object


def _error(kind: Any, message: str, form: dict[str, Any]) -> Exception:
    try:
        error: Exception = kind.__new__(kind)
        error.args = tuple(decode(form["args"]))
        vars(error).update(decode(form["fields"]))
        if str(error) != message:  # as for an OSError, whose file's name is kept elsewhere
            worded: Any = type(kind.__name__, (kind,), {"__str__": lambda _: message, "__module__": kind.__module__})
            return _error(worded, message, form)
    except Exception:  # a class that cannot be made without its constructor
        return RuntimeError(message)
    return error
