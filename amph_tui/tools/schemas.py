"""A tool's JSON Schema in the plain form that models and providers take."""

import json
import re
from typing import Any

_COMBINING = ("$ref", "allOf", "anyOf", "oneOf", "if", "then", "else", "not", "enum")
_MAPS_OF_SCHEMAS = ("properties", "patternProperties", "dependentSchemas")
_VALUES = ("default", "const", "enum", "examples")


def self_contained(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema with its references inlined, so that it can be nested in another. A recursive one is left open."""

    def expand(node: Any, within: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [expand(item, within) for item in node]
        if not isinstance(node, dict):
            return node
        reference = node.get("$ref")
        rest = {key: expand(value, within) for key, value in node.items() if key not in ("$ref", "$defs", "$schema")}
        if not isinstance(reference, str) or reference in within or len(within) > 8:
            return rest
        target: Any = schema
        for key in reference.split("/")[1:]:
            target = dict(enumerate(target)) if isinstance(target, list) else target
            target = {str(k): v for k, v in target.items()}.get(key, {}) if isinstance(target, dict) else {}
        return expand(target, (*within, reference)) | rest if isinstance(target, dict) else rest

    return dict(expand({key: value for key, value in schema.items() if key != "definitions"}, ()))


def as_one_object(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema with all its parameters under `properties`, since providers refuse `allOf` and its kin at the root.

    The result accepts at least what the schema does. What it cannot express of `anyOf` is in its description.
    """
    if not any(key in schema for key in _COMBINING):
        return schema
    if "$ref" in schema:  # as a part of `allOf`, its properties are merged with those beside it
        rest = {key: value for key, value in schema.items() if key != "$ref"}
        schema = rest | {"allOf": [*schema.get("allOf", ()), {"$ref": schema["$ref"]}]}
    return _flattened(self_contained(schema)) | {"type": "object"}


def merged(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema with the parts of its `allOf` folded into it."""
    result = {key: value for key, value in schema.items() if key != "allOf"}
    for part in _schemas(schema.get("allOf")):
        result = _both(result, merged(part))
    return result


def with_portable_patterns(schema: Any) -> Any:
    r"""A pattern such as `\p{L}` moves to the description, since a provider that cannot compile it refuses the tool."""
    if isinstance(schema, list):
        return [with_portable_patterns(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = dict(schema)
    for key, value in schema.items():
        if key in _MAPS_OF_SCHEMAS and isinstance(value, dict):
            result[key] = {name: with_portable_patterns(part) for name, part in value.items()}
        elif key not in _VALUES:
            result[key] = with_portable_patterns(value)
    if isinstance(pattern := schema.get("pattern"), str):
        try:
            re.compile(pattern)
        except (re.error, OverflowError):
            _add_description(result, f"It must match {result.pop('pattern')}")
    return result


def _flattened(schema: dict[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = {"properties": {}} | {key: value for key, value in schema.items() if key not in _COMBINING}
    for part in _schemas(schema.get("allOf")):
        result = _both(result, _flattened(part))
    for key in ("anyOf", "oneOf"):
        forms = [_flattened(form) for form in _schemas(schema.get(key)) if form.get("type") != "null"]
        result = _both(result, _either(forms))
        if len(forms) > 1 and all(form.get("required") for form in forms):
            _add_description(result, f"Give one of these sets of arguments: {' or '.join(map(_needs, forms))}.")
    conditional = [_flattened(part) for part in _schemas([schema.get("then"), schema.get("else")])]
    result["properties"] = result["properties"] | {
        name: part for name, part in _either(conditional)["properties"].items() if name not in result["properties"]
    }
    result["properties"] |= {name: {} for name in result.get("required", ()) if name not in result["properties"]}
    return result


def _both(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    result = first | {key: value for key, value in second.items() if key not in first}
    if "properties" in first and "properties" in second:
        result["properties"] = dict(first["properties"])
        for name, part in second["properties"].items():
            known = result["properties"].get(name)
            result["properties"][name] = _both(known, part) if isinstance(known, dict) and _schemas([part]) else part
    if "required" in first and "required" in second:
        result["required"] = list(dict.fromkeys([*first["required"], *second["required"]]))
    return result


def _either(forms: list[dict[str, Any]]) -> dict[str, Any]:
    options: dict[str, list[Any]] = {}
    for form in forms:
        for name, part in form["properties"].items():
            if part is not False and part not in options.setdefault(name, []):
                options[name].append(part)
    properties = {name: parts[0] if len(parts) == 1 else {"anyOf": parts} for name, parts in options.items()}
    required = [name for name in properties if all(name in form.get("required", ()) for form in forms)]
    return {"properties": properties} | ({"required": required} if required else {})


def _needs(form: dict[str, Any]) -> str:
    def named(name: str) -> str:
        part = form["properties"][name]
        values = part.get("enum", [part["const"]] if "const" in part else []) if isinstance(part, dict) else []
        return f"{name}={json.dumps(values[0], ensure_ascii=False)}" if len(values) == 1 else name

    return f"({', '.join(map(named, form['required']))})"


def _add_description(schema: dict[str, Any], sentence: str) -> None:
    schema["description"] = f"{schema.get('description', '')} {sentence}".strip()


def _schemas(parts: Any) -> list[dict[str, Any]]:
    return [part for part in parts or () if isinstance(part, dict)]
