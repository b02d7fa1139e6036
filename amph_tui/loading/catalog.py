"""The agents that the launcher offers. Files are parsed, never run."""

from __future__ import annotations

import ast
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from amph_tui.config.folders import bundled
from amph_tui.config.settings_file import PROJECT_FILE
from amph_tui.formats.user_files import collecting_guesses, read_text, read_toml
from amph_tui.loading.declared_fields import declared_fields, launched_class
from amph_tui.loading.python_source import READ_ERRORS, is_call_to, parse_source, top_level_assignments

Kind = Literal["sample", "project"]

MAX_FILES = 400
_AGENT_FOLDERS = (".", "agents")
_FIRST = ("order_desk", "assistant")


@dataclass(frozen=True)
class AgentEntry:
    spec: str
    name: str
    description: str
    goal: str
    kind: Kind
    needs_model: bool = True
    """False for a workflow, and for an agent that brings its own model."""
    converses: bool = False
    """Whether it has no goal of its own, so that it opens on an input line."""
    fields: dict[str, str] | None = None
    """Each field of its context that the file shows, with its value as one would type it. None if it has none."""


def sample_files() -> dict[str, Path]:
    files = [*sorted(bundled("sample_agents").glob("*.toml")), *sorted(bundled("sample_agents").glob("*.py"))]
    return {file.stem: file for file in files if not file.name.startswith(("_", "."))}


def list_agents(project: Path) -> list[AgentEntry]:
    """List the project's own agents, then the samples."""
    entries = [
        entry for file in _candidates(project) for entry in _entries_in(file, _relative(file, project), "project")
    ]
    samples = sample_files()
    for name in sorted(samples.keys() - {"tour"}, key=lambda name: ((*_FIRST, name).index(name), name)):
        entries += _entries_in(samples[name], name, "sample")[:1]
    return entries


def converses(file: Path) -> bool:
    return file.suffix.lower() == ".toml" and any(entry.converses for entry in _entries_in(file, "", "project"))


def _entries_in(file: Path, spec: str, kind: Kind) -> list[AgentEntry]:
    """List the agents that a file appears to define. An unreadable file has none."""
    list_entries = _toml_entries if file.suffix.lower() == ".toml" else _python_entries
    try:
        with collecting_guesses() as guesses:
            entries = list_entries(file, spec, kind)
    except READ_ERRORS:
        return []
    note = "Not UTF-8; read as Windows-1252. " if guesses else ""
    return [replace(entry, description=(note + entry.description).strip()) for entry in entries]


def _candidates(project: Path) -> list[Path]:
    files: list[Path] = []
    for folder in (project / name for name in _AGENT_FOLDERS):
        try:
            names = sorted(os.listdir(folder)) if folder.resolve() != bundled("sample_agents") else []
        except OSError:
            continue
        wanted = (n for n in names if n.endswith((".py", ".toml")) and not n.startswith((".", "test_")))
        files += [folder / name for name in wanted if name not in (PROJECT_FILE, "pyproject.toml", "conftest.py")]
    return files[:MAX_FILES]


def _relative(file: Path, project: Path) -> str:
    return file.relative_to(project).as_posix()


def _toml_entries(file: Path, spec: str, kind: Kind) -> list[AgentEntry]:
    data = read_toml(file)
    if "instructions" not in data and "phases" not in data:
        return []

    def text(key: str) -> str:
        return value.strip() if isinstance(value := data.get(key), str) else ""

    phases = data["phases"] if isinstance(data.get("phases"), list) else []
    has_goal = bool(text("goal")) or any(isinstance(phase, dict) and phase.get("goal") for phase in phases)
    return [AgentEntry(spec, file.stem, text("description"), text("goal"), kind, not text("model"), not has_goal)]


def _python_entries(file: Path, spec: str, kind: Kind) -> list[AgentEntry]:
    source = read_text(file)
    if "Launch" not in source and "AmphibiousAutoma" not in source:
        return []
    try:
        module = parse_source(source)
    except SyntaxError as error:  # The file is still listed, so that choosing it shows the error.
        return [AgentEntry(spec, file.stem, f"Has a syntax error on line {error.lineno}.", "", kind, needs_model=False)]
    classes = [node for node in module.body if isinstance(node, ast.ClassDef)]
    agents = [node for node in classes if any("AmphibiousAutoma" in ast.unparse(base) for base in node.bases)]
    values = top_level_assignments(module)
    launches = {name: value for name, value in values.items() if is_call_to(value, "Launch")}
    calls = [node for node in ast.walk(module) if isinstance(node, ast.Call)]
    workflows = (item for node in agents for item in node.body if getattr(item, "name", "") == "on_workflow")
    has_workflow = any(isinstance(inner, ast.Yield) for workflow in workflows for inner in ast.walk(workflow))
    has_own_model = any(keyword.arg == "llm" for call in calls for keyword in call.keywords)

    def entry(suffix: str, launch: ast.expr | None, agent: str) -> AgentEntry:
        own = [node for node in agents if node.name == agent] or agents
        about = ast.get_docstring(module) or next(filter(None, map(ast.get_docstring, own)), "")
        summary = " ".join(about.partition("\n\n")[0].split())
        fields = declared_fields(classes, agent, launch)
        goals = [keyword.value for keyword in getattr(launch, "keywords", []) if keyword.arg == "goal"]
        goal = _string_value(goals[0], values) if goals else ""
        needs_model = not (has_workflow or has_own_model)
        return AgentEntry(spec + suffix, file.stem + suffix, summary, goal, kind, needs_model, False, fields)

    if launches:
        alone = len(launches) == 1
        ordered = sorted(launches, key=lambda name: name != "launch")
        return [
            entry("" if alone or name == "launch" else f":{name}", launches[name], launched_class(launches[name]))
            for name in ordered
        ]
    return [entry("" if len(agents) == 1 else f":{node.name}", None, node.name) for node in agents]


def _string_value(node: ast.expr, values: dict[str, ast.expr]) -> str:
    node = values.get(node.id, node) if isinstance(node, ast.Name) else node
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
