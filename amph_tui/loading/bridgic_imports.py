"""Refusing an agent that still imports Bridgic, before any of its code runs."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from amph_tui.config.options import LaunchError
from amph_tui.formats.run_format import began_before
from amph_tui.formats.user_files import read_text
from amph_tui.loading.python_source import READ_ERRORS, is_call_to, parse_source

PORTING_STEPS = """To port a program from Bridgic Amphibious 0.1.1:
  1. Import every name from amph_tui: from amph_tui import AmphibiousAutoma, FunctionToolSpec, Message, ...
  2. Replace its model with LLM("provider/model"), or leave it out and pass --model.
  3. Give what it gives to arun() to a Launch: launch = Launch(YourAgent, goal="...", tools=[...])
     and keep any call of your own under `if __name__ == "__main__":`.
Installing Bridgic does not help: it needs an older pydantic than amph-tui does, and its 0.2 is another API.
The manual lists the differences, in docs/bridgic.md."""


def is_bridgic(module: str | None) -> bool:
    return (module or "").partition(".")[0] == "bridgic"


def refuse_bridgic_imports(file: Path, folders: Sequence[Path]) -> None:
    """Look in the file, and in every module of these folders that it imports, directly or not."""
    if began_before(2):
        return
    files, seen, places = [file], {os.path.realpath(file)}, []
    for importer in files:
        for line, level, module in _imports_of(importer):
            if not level and is_bridgic(module):
                places.append(f"{importer}:{line}")
                continue
            for found in _files_of(module, importer.parents[level - 1 : level] if level else folders):
                if os.path.realpath(found) not in seen:
                    seen.add(os.path.realpath(found))
                    files.append(found)
    if places:
        first, *others = dict.fromkeys(places)
        more = f"It is also imported at {', '.join(others)}.\n" if others else ""
        raise LaunchError(f"{first} imports bridgic, which amph-tui does not run.", more + PORTING_STEPS)


def _imports_of(file: Path) -> list[tuple[int, int, str]]:
    """The line, the number of leading dots and the name of each module that the file may import."""
    try:
        return list(_imports_in(parse_source(read_text(file))))
    except READ_ERRORS:  # importing the file reports this better
        return []


def _imports_in(node: ast.AST) -> Iterator[tuple[int, int, str]]:
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Import(names):
            yield from ((node.lineno, 0, alias.name) for alias in names)
        case ast.ImportFrom(module, names, level):
            yield from ((node.lineno, level, f"{module}.{alias.name}" if module else alias.name) for alias in names)
            if level:
                yield node.lineno, level, "__init__"
        case ast.Call(args=[ast.Constant(str(name)), *_]) if not name.startswith("."):
            if is_call_to(node, "import_module") or is_call_to(node, "__import__"):
                yield node.lineno, 0, name
        case ast.If(test=ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
            children = [*node.orelse]
        case ast.Try(body, handlers) if _has_import_of_ours([*body, *(line for one in handlers for line in one.body)]):
            yield from (found for child in children for found in _imports_in(child) if not is_bridgic(found[2]))
            return  # a program for both engines
    for child in children:
        yield from _imports_in(child)


def _has_import_of_ours(statements: list[ast.stmt]) -> bool:
    imports = (ast.unparse(line) for line in statements if isinstance(line, ast.Import | ast.ImportFrom))
    return any(line.startswith(("from amph_tui ", "from amph_tui.", "import amph_tui")) for line in imports)


def _files_of(module: str, folders: Sequence[Path]) -> Iterator[Path]:
    """The files that importing this module runs: its own, and those of the packages around it."""
    parts = module.split(".")
    for folder in folders:
        paths = [folder.joinpath(*parts[:length]) for length in range(1, len(parts) + 1)]
        files = [file for path in paths for file in (path / "__init__.py", Path(f"{path}.py")) if os.path.isfile(file)]
        if files:
            yield from files
            return
