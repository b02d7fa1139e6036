"""Reading and parsing an agent's Python file without running it."""

from __future__ import annotations

import ast
import warnings
from pathlib import Path

from amph_tui.formats.collector import collector_off
from amph_tui.formats.user_files import UserFileError, read_text

READ_ERRORS = (UserFileError, SyntaxError, ValueError, RecursionError, MemoryError)


def find_script_start(file: Path) -> tuple[str, int] | None:
    """Find where a file without a `Launch` starts its agent as a script. Returns "watch" or "arun", and the line."""
    try:
        module = parse_source(read_text(file))
    except READ_ERRORS:
        return None
    if any(is_call_to(value, "Launch") for value in top_level_assignments(module).values()):
        return None
    # Calls inside classes are skipped, because a tool or a hook there may run a different agent.
    outside_agents = [node for top in module.body if not isinstance(top, ast.ClassDef) for node in ast.walk(top)]
    ours = {"amph_tui.watch"} | {
        alias.asname or "watch"
        for node in outside_agents
        if isinstance(node, ast.ImportFrom) and node.module == "amph_tui"
        for alias in node.names
        if alias.name in ("watch", "*")
    }
    calls = [node for node in outside_agents if isinstance(node, ast.Call)]
    starts = [("watch", call.lineno) for call in calls if ast.unparse(call.func) in ours]
    starts += [("arun", call.lineno) for call in calls if is_call_to(call, "arun") and call.keywords]
    return next(iter(starts), None)


def parse_source(source: str) -> ast.Module:
    # A collection lets other threads run, and Python 3.11 fails this parse if one of them parses too.
    with collector_off(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)


def top_level_assignments(module: ast.Module) -> dict[str, ast.expr]:
    values = {}
    for node in module.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, ast.Name):
                values[target.id] = node.value
    return values


def is_call_to(node: ast.expr, name: str) -> bool:
    return isinstance(node, ast.Call) and name in (getattr(node.func, "id", ""), getattr(node.func, "attr", ""))
