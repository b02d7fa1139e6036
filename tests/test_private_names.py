"""No module uses another module's `_private` names."""

import ast
from pathlib import Path

import pytest

import amph_tui

PACKAGE = Path(amph_tui.__file__).parent

# Names that begin with an underscore, and are still documented for outside use.
DOCUMENTED = {"_DELEGATE", "_exit", "_replace", "_revealed"}
# Private members of libraries that have no public equivalent. The console also overrides Textual's `_fatal_error`,
# `_compositor_refresh` and `_repaint_required`. pyproject.toml pins Textual to the releases checked for all of these.
# The hook checks for its name in the installed Agents SDK, and says so if that is gone.
UNAVOIDABLE = {
    "cli/main.py": {"_run_exitfuncs"},
    "console/base_app.py": {"_driver", "_notifications", "_unnotify"},
    "gateway/hook/amph_tui_hook/frameworks.py": {"_invoke_function_tool_with_metadata"},
}


def defined_in(tree):
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
                yield name
            case ast.Attribute(ast.Name("self" | "cls"), name, ast.Store()):
                yield name


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in DOCUMENTED


def foreign_names(source, inherited=frozenset()):
    """`inherited` are the names that a subclass may reach through `self` or `super()`."""
    tree = ast.parse(source)
    own, found = set(defined_in(tree)), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.Attribute) and node.attr not in own:
            through_self = ast.unparse(node.value) in ("self", "cls", "super()")
            found |= set() if through_self and node.attr in inherited else {node.attr}
    return set(filter(is_private, found))


def test_the_package_uses_no_private_name_of_another_module():
    sources = {path.relative_to(PACKAGE).as_posix(): path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}
    ours = {name for source in sources.values() for name in defined_in(ast.parse(source))}
    used = {file: names for file, source in sources.items() if (names := foreign_names(source, ours))}
    assert used == UNAVOIDABLE


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("history._shape", {"_shape"}),
        ("from x import _helper", {"_helper"}),
        ("other._mine = 1", {"_mine"}),
        ("class A:\n    def f(self, other):\n        self._mine = other._mine", set()),
    ],
)
def test_the_check_itself(source, names):
    assert foreign_names(source) == names
