"""Checking a call against its server's schema. Whatever cannot be checked with certainty is left to the server."""

import copy
import functools
import json
import operator
from collections.abc import Iterable, Iterator
from typing import Any

import referencing
import regex
from jsonschema import Draft4Validator, Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match

from amph_tui.formats.display import one_line
from amph_tui.formats.values import suggest
from amph_tui.tools.schemas import as_one_object
from amph_tui.tools.spec import ArgumentError

_PATTERN_SECONDS = 0.1
_MAX_ROUNDS = 4
"""Text that is converted to an object can hold more that needs converting."""


class ArgumentChecker:
    def __init__(self, schema: dict[str, Any]) -> None:
        dialect = _dialect_of(schema)
        self.schema = _repaired(dialect, schema)
        """The schema without the keywords that are not valid, for which a provider would refuse a whole request."""
        unlabelled = {key: value for key, value in self.schema.items() if key != "$schema"}
        # An empty registry, since the default one downloads whatever a `$ref` names.
        self._validator = _lenient(dialect)(unlabelled, registry=referencing.Registry())
        self._as_shown = self._validator.evolve(schema=as_one_object(unlabelled))

    def converted(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Models write `"5"` for 5, and null for what they leave out. Only values that the schema refuses change."""
        result = copy.deepcopy(arguments)
        for _ in range(_MAX_ROUNDS):
            if not [error for error in _with_causes(_errors(self._as_shown, result)) if _convert(result, error)]:
                break
        return result

    def checked(self, arguments: dict[str, Any], known: Iterable[str]) -> dict[str, Any]:
        converted, known = self.converted(arguments), list(known)
        if (error := best_match(_errors(self._validator, converted))) is None:
            return converted
        where = ".".join(map(str, error.absolute_path))
        hints = "".join(suggest(name, known) for name in arguments if name not in known)
        raise ArgumentError((f"{where}: " if where else "") + one_line(error.message, 300) + (hints and f".{hints}"))


def _errors(validator: Any, arguments: dict[str, Any]) -> list[ValidationError]:
    try:
        return list(validator.iter_errors(arguments))
    except Exception:  # such as a remote reference, or a name in `patternProperties` that Python cannot compile
        return []


def _with_causes(errors: Iterable[ValidationError]) -> Iterator[ValidationError]:
    for error in errors:
        yield error
        yield from _with_causes(error.context or ())


def _convert(arguments: dict[str, Any], error: ValidationError) -> bool:
    """Change the value that the error is about, if that can help, and say whether it did."""
    try:
        *parents, key = error.absolute_path
        holder = _at(arguments, parents)
        if (value := holder[key]) is None and isinstance(key, str):
            del holder[key]
            return True
        if isinstance(value, str) and error.validator == "type":
            parsed = json.loads(value)
            if not isinstance(parsed, str) and Draft202012Validator({"type": error.validator_value}).is_valid(parsed):
                holder[key] = parsed
                return True
    except (ValueError, LookupError):  # the error is about the whole call, the text is no JSON, or the value is gone
        pass
    return False


def _dialect_of(schema: dict[str, Any]) -> Any:
    declared: Any = Draft202012Validator
    if isinstance(schema.get("$schema"), str):
        declared = validators.validator_for(schema, default=declared)
    # Many servers write an older draft without saying so. That draft does not look inside `$defs`.
    is_older = _faults(declared, schema) and not _faults(
        Draft4Validator, {"definitions": schema.get("$defs", {})} | schema
    )
    return Draft4Validator if is_older else declared


def _at(data: Any, path: Iterable[str | int]) -> Any:
    return functools.reduce(operator.getitem, path, data)


def _faults(dialect: Any, schema: dict[str, Any]) -> list[ValidationError]:
    return list(dialect(dialect.META_SCHEMA).iter_errors(schema))


def _repaired(dialect: Any, schema: dict[str, Any]) -> dict[str, Any]:
    schema = copy.deepcopy(schema)
    while faults := _faults(dialect, schema):
        path = max((list(each.absolute_path) for each in _with_causes(faults[:1])), key=len)
        while path and isinstance(path[-1], int):
            path.pop()
        holder = _at(schema, path[:-1])
        if not path:
            return {"type": "object", "properties": schema.get("properties", {})}
        if path[-2:-1] == ["properties"] and not isinstance(holder[path[-1]], dict):
            holder[path[-1]] = {}
        else:
            del holder[path[-1]]
    return schema


@functools.cache
def _lenient(dialect: Any) -> Any:
    """A pattern that is skipped must not turn into a refusal, as it could under `oneOf`, `not` and `if`."""
    # `multipleOf` is skipped because of rounding: 0.07 would not be a multiple of 0.01.
    skipped = dict.fromkeys(("not", "if", "multipleOf"), lambda *_: ())
    own = {"pattern": _pattern, "allOf": _all_of, "oneOf": Draft202012Validator.VALIDATORS["anyOf"]}
    return validators.extend(dialect, skipped | own)  # type: ignore[no-untyped-call]


def _all_of(validator: Any, parts: list[Any], value: Any, schema: Any) -> Iterator[ValidationError]:
    """Generators close each part of an intersection, which read strictly would forbid the other parts' properties."""
    for part in parts:
        is_closed = isinstance(part, dict) and part.get("additionalProperties") is False
        yield from validator.descend(value, part | {"additionalProperties": True} if is_closed else part)


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    r"""Whether `\w` and its kin reach beyond ASCII depends on the server's language, so either reading may match."""
    try:
        readings = (regex.search(pattern, value, flag, timeout=_PATTERN_SECONDS) for flag in (regex.U, regex.A))
        if isinstance(value, str) and not any(readings):
            yield ValidationError(f"{value!r} does not match {pattern}")
    except (regex.error, ValueError, TimeoutError):
        return
