"""The fields of an agent's context, as far as its source shows them without being run."""

from __future__ import annotations

import ast
import json
from collections.abc import Sequence

_BUILT_IN = ("goal", "observation", "tools", "skills", "cognitive_history", "model_config")


def launched_class(launch: ast.expr) -> str:
    """The name in `Launch(Agent)` or `Launch(Agent(...))`."""
    first = next(iter(getattr(launch, "args", ())), None)
    return getattr(first.func if isinstance(first, ast.Call) else first, "id", "")


def declared_fields(classes: Sequence[ast.ClassDef], agent: str, launch: ast.expr | None) -> dict[str, str] | None:
    """None if the agent is known to have no context of its own. A value that is computed is given as empty."""
    by_name = {node.name: node for node in classes}
    if agent not in by_name:
        return {}
    bases = [base for node in _with_bases(by_name, agent) for base in node.bases if isinstance(base, ast.Subscript)]
    if not bases or (context := ast.unparse(bases[-1].slice)).endswith("CognitiveContext"):
        return None
    given = {keyword.arg: keyword.value for keyword in getattr(launch, "keywords", ())}
    declared = (item for node in _with_bases(by_name, context) for item in node.body if isinstance(item, ast.AnnAssign))
    return {
        name: _as_typed(given.get(name) or _default(item.value))
        for item in declared
        if (name := ast.unparse(item.target)) not in _BUILT_IN and not name.startswith("_")
        if not any(word in ast.unparse(item.annotation) for word in ("ClassVar", "Exposure"))
    }


def _with_bases(classes: dict[str, ast.ClassDef], name: str) -> list[ast.ClassDef]:
    if (node := classes.get(name)) is None:
        return []
    others = {other: each for other, each in classes.items() if other != name}
    return [*(found for base in node.bases for found in _with_bases(others, ast.unparse(base))), node]


def _default(value: ast.expr | None) -> ast.expr | None:
    if not (isinstance(value, ast.Call) and ast.unparse(value.func).endswith("Field")):
        return value
    return next(iter([*value.args, *(keyword.value for keyword in value.keywords if keyword.arg == "default")]), None)


def _as_typed(node: ast.expr | None) -> str:
    try:
        value = ast.literal_eval(node) if node else None
        text = value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
    except (ValueError, TypeError):
        return ""
    return "" if "\n" in text else text
