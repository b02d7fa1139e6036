"""Values for a context's fields that people type as text, checked by each field's type."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from amph_tui.config.options import LaunchError
from amph_tui.context.context import Context, custom_fields
from amph_tui.formats.values import explain, suggest


@functools.lru_cache(maxsize=256)
def adapter_for(context: type[Context], name: str) -> TypeAdapter[Any] | None:
    """None for a type that only the context itself can validate."""
    field = context.model_fields[name]
    constrained: Any = Annotated[(field.annotation, *field.metadata, name)]
    try:
        return TypeAdapter(constrained)
    except PydanticUserError:
        return None


def from_text(context: type[Context], name: str, text: str) -> Any:
    """The text itself if the field takes it, and otherwise the JSON that it spells. Raises `ValidationError`."""
    if (adapter := adapter_for(context, name)) is None:
        return text
    try:
        adapter.validate_python(text)
    except ValidationError as refusal:
        try:
            parsed = json.loads(text)
        except (ValueError, RecursionError):
            raise refusal from None
        adapter.validate_python(parsed)
        return parsed
    return text


def read_fields(context: type[Context], typed: Mapping[str, str], agent: str) -> dict[str, Any]:
    known, fields = custom_fields(context), {}
    for name, text in typed.items():
        if name not in known:
            has = f"Its fields: {', '.join(known)}." if known else "Its context has no fields of its own."
            raise LaunchError(f"{agent} has no field {name!r}.{suggest(name, known)} {has}")
        try:
            value, adapter = from_text(context, name, text), adapter_for(context, name)
            # A number is kept as one. Anything else stays as given, so that no validator is applied twice.
            is_number = adapter and value is text and isinstance(adapter.validate_python(text), int | float)
            fields[name] = _number(text) if is_number else value
        except ValidationError as error:
            is_nested = error.errors()[0]["type"].partition("_")[0] in ("list", "dict", "set", "tuple", "model")
            advice = 'Write a list or an object as JSON, such as ["a", "b"].' * is_nested
            raise LaunchError(f"The field {name} cannot take that value: {explain(error)}", advice) from None
    return fields


def _number(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text
