"""Tools as the model reads them, and as a reply's schema holds them."""

import functools
import json
from typing import Any
from weakref import WeakKeyDictionary

from pydantic import BaseModel

from amph_tui.formats.run_format import began_before
from amph_tui.tools.schemas import as_one_object, merged, self_contained, with_portable_patterns
from amph_tui.tools.spec import ToolSpec

_texts: WeakKeyDictionary[ToolSpec, str] = WeakKeyDictionary()
_schemas: WeakKeyDictionary[ToolSpec, dict[str, Any]] = WeakKeyDictionary()
_LIMITS = ("format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems")
_LAYOUTS = {"date": "YYYY-MM-DD", "time": "hh:mm:ss", "date-time": "YYYY-MM-DDThh:mm:ssZ"}


def tool_text(spec: ToolSpec) -> str:
    if spec not in _texts:
        schema = arguments_schema(spec)
        lines = [f"- {spec.tool_name}({_members(schema, described=False)}): {spec.tool_description}".rstrip(": ")]
        if schema.get("description") and not began_before(3):
            lines.append(f"  {schema['description']}")
        for name, part in schema["properties"].items():
            if isinstance(part, dict) and part.get("description"):
                lines.append(f"  {name}: {part['description']}")
        _texts[spec] = "\n".join(lines)
    return _texts[spec]


def arguments_schema(spec: ToolSpec) -> dict[str, Any]:
    if spec not in _schemas:
        if began_before(3):
            schema = self_contained(spec.tool_parameters)
        else:
            schema = with_portable_patterns(self_contained(as_one_object(spec.tool_parameters)))
        _schemas[spec] = {"type": "object", "properties": {}} | schema
    return _schemas[spec]


@functools.cache
def output_schema(model: type[BaseModel]) -> dict[str, Any]:
    return self_contained(model.model_json_schema())


def type_text(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    schema = schema if began_before(3) else merged(schema)
    if "const" in schema or "enum" in schema:
        return "|".join(json.dumps(value, ensure_ascii=False) for value in schema.get("enum", [schema.get("const")]))
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return "|".join(map(type_text, options))
    kind = schema.get("type", "any")
    if kind == "array":
        items = schema.get("prefixItems") or [schema.get("items")]
        text = f"[{', '.join(map(type_text, items))}{'' if 'prefixItems' in schema else ', ...'}]"
    elif schema.get("properties"):
        text = f"{{{_members(schema, described=True)}}}"
    elif isinstance(schema.get("additionalProperties"), dict):
        text = f"{{key: {type_text(schema['additionalProperties'])}, ...}}"
    else:
        text = "|".join(kind) if isinstance(kind, list) else str(kind)
    limits = ", ".join(f"{name} {_LAYOUTS.get(str(schema[name]), schema[name])}" for name in _LIMITS if name in schema)
    return f"{text} ({limits})" if limits else text


def _members(schema: dict[str, Any], *, described: bool) -> str:
    members = []
    for name, part in schema["properties"].items():
        details = part if isinstance(part, dict) else {}
        text = f"{name}{'' if name in schema.get('required', ()) else '?'}: {type_text(part)}"
        if details.get("default") is not None:
            text += f" = {json.dumps(details['default'], ensure_ascii=False, default=str)}"
        members.append(f"{text} ({details['description']})" if described and details.get("description") else text)
    return ", ".join(members)
