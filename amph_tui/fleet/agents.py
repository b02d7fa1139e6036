"""What a batch and a fleet worker must agree on about an agent: its name in the fleet, and its fields."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from numbers import Number
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from amph_tui.context.context import CognitiveContext
from amph_tui.fleet.goals import Goal
from amph_tui.formats.user_files import UserFileError
from amph_tui.formats.values import explain
from amph_tui.loading.loader import load
from amph_tui.loading.sources import find_agent
from amph_tui.models.scripted import ScriptedLLM
from amph_tui.protocol.programs import program_name
from amph_tui.sessions.assembling import context_class, make_agent
from amph_tui.sessions.field_values import adapter_for, from_text

if TYPE_CHECKING:
    from amph_tui.sessions.sessions import Sessions

_POINT_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")


class FleetAgent:
    """The constructor loads the agent's file, so it may raise `LaunchError`. It needs no model."""

    def __init__(self, sessions: Sessions, spec: str) -> None:
        source = find_agent(spec, sessions.project)
        loaded = load(source, sessions.project)
        agent = make_agent(loaded, lambda own, needed: own or ScriptedLLM([]))
        keywords = loaded.launch.keywords
        self.spec = source.sample or str(source)
        self.title: str = agent.name
        self.own_goal = str(keywords.get("goal") or "")
        self.needs_goal = loaded.needs_goal and not self.own_goal
        self.context = context_class(loaded, agent)
        # The path differs between machines, so the file's name is used. The agent's name tells two `agent.py` apart.
        portable = f"{source.path.name}{f':{source.name}' if source.name else ''} ({self.title})"
        self.name = source.sample or (portable if sessions.store.url else self.spec)

    def fields_of(self, goal: Goal, columns: Mapping[str, str | None], path: Path) -> dict[str, Any]:
        """Return the goal's fields, checked against the context's types before anything is queued."""
        if goal.text is None and self.needs_goal:
            raise UserFileError(path, "this agent needs a `goal`, and none is given here", goal.line)
        fields = {}
        for given, value in goal.fields.items():
            if (name := columns[given]) is None:
                continue
            if name in fields:
                raise UserFileError(path, f"two columns fill the field {name!r}", goal.line)
            try:
                fields[name] = self._checked(name, value, goal.delimiter)
            except ValidationError as error:
                raise UserFileError(path, f"bad {name}: {explain(error)}", goal.line) from None
            except ValueError as error:
                raise UserFileError(path, f"bad {name}: {error}", goal.line) from None
        return fields

    def _checked(self, name: str, value: Any, delimiter: str) -> Any:
        if (adapter := adapter_for(self.context, name)) is None:
            return value
        if delimiter and (parsed := from_text(self.context, name, value)) is not value:
            return parsed
        read = adapter.validate_python(value)
        # Locales that separate cells with semicolons use a point for thousands. 2.000 is ambiguous for any integer
        # field too.
        is_ambiguous = isinstance(read, int) or (delimiter == ";" and isinstance(read, Number))
        if delimiter and is_ambiguous and _POINT_OR_THOUSANDS.fullmatch(value):
            number = value + "0" if value[-1] != "0" else f"{float(value):g}"
            raise ValueError(f"{value} can be read in two ways. Write {value.replace('.', '')}, or {number}")
        return value


class FleetProgram(FleetAgent):
    """A wrapped program has a goal and no fields."""

    def __init__(self, command: Sequence[str]) -> None:
        self.title = self.name = program_name(command)
        self.spec, self.own_goal, self.needs_goal, self.context = "", "", True, CognitiveContext
