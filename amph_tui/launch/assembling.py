"""From a `Launch` to an agent with its model, and the keywords to run it with."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from amph_tui.context.catalogs import CognitiveSkills
from amph_tui.context.data import Skill
from amph_tui.context.function_tools import as_spec
from amph_tui.context.tools import ToolSpec
from amph_tui.engine.agent import AmphibiousAutoma
from amph_tui.engine.assembly import fresh_keywords
from amph_tui.engine.units import ThinkUnit
from amph_tui.launch.loading import Loaded, users_code
from amph_tui.launch.origin import Origin
from amph_tui.launch.supplies import toolkit_tools
from amph_tui.models.base import Model

Agent = AmphibiousAutoma[Any]
Chooser = Callable[[Model | None, bool], Model | None]
"""Given the model that the agent's code brings, and whether it needs one, the model that it gets."""


def make_agent(loaded: Loaded, choose: Chooser) -> Agent:
    launch, maker = loaded.launch, loaded.launch.agent
    with users_code(loaded.source):
        if not isinstance(maker, AmphibiousAutoma) and _wants_model(maker):
            model = choose(launch.llm, _needs_model(maker))
            agent = _checked(maker(llm=model))
            if agent.llm is None or agent.llm is model:
                agent.llm = model
                return agent
        else:
            agent = maker if isinstance(maker, AmphibiousAutoma) else _checked(maker())
        agent.llm = choose(launch.llm or agent.llm, _needs_model(type(agent)))
        return agent


def make_keywords(loaded: Loaded, origin: Origin, workspace: Path, found: Sequence[Skill]) -> dict[str, Any]:
    """`origin.skills` is set to those of `found` that are added: the agent's own skills outrank them."""
    with users_code(loaded.source):
        keywords = fresh_keywords(loaded.launch.keywords) | origin.fields
        if origin.goal is not None:
            keywords["goal"] = origin.goal
        add_tools(keywords, toolkit_tools(loaded.launch.toolkits, workspace))
        if found:
            own = CognitiveSkills()
            for skill in _given(keywords, "skills"):
                own.add(skill)
            taken = {skill.name for skill in own}
            added = [skill for skill in found if skill.name not in taken]
            keywords["skills"] = [*own, *added]
            origin.skills = {skill.name: _file_of(skill, origin) for skill in added}
        return keywords


def add_tools(keywords: dict[str, Any], tools: Sequence[ToolSpec]) -> None:
    if tools:
        keywords["tools"] = [*_given(keywords, "tools"), *tools]


def tool_names(keywords: dict[str, Any]) -> list[str]:
    return [as_spec(tool).tool_name for tool in _given(keywords, "tools")]


def _given(keywords: dict[str, Any], name: str) -> list[Any]:
    return list(keywords.get(name) or getattr(keywords.get("context"), name, None) or ())


def _file_of(skill: Skill, origin: Origin) -> str | None:
    return origin.relative(Path(path)) if (path := skill.metadata.get("path")) else None


def _checked(made: object) -> Agent:
    if not isinstance(made, AmphibiousAutoma):
        raise TypeError(f"The function given to Launch must return an agent, not {type(made).__name__}.")
    return made


def _wants_model(maker: Callable[..., Any]) -> bool:
    """Whether the user's own constructor takes `llm`, and so may pass it on to workers."""
    if getattr(maker, "__init__", None) is AmphibiousAutoma.__init__:
        return False
    return "llm" in inspect.signature(maker).parameters


def workers_models(kind: type) -> list[Model | None]:
    members = {name: value for base in reversed(kind.__mro__) for name, value in vars(base).items()}
    return [unit.worker.llm for unit in members.values() if isinstance(unit, ThinkUnit)]


def _needs_model(kind: object) -> bool:
    """A workflow runs without one, and so does an agent whose workers all bring their own."""
    if not isinstance(kind, type):
        return True
    if getattr(kind, "on_workflow", None) is not getattr(AmphibiousAutoma, "on_workflow", None):
        return False
    return None in workers_models(kind)
