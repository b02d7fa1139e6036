"""Building an agent from its `Launch`, with its model and the keywords for `arun`."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from amph_tui.config.options import LaunchError
from amph_tui.context.context import CognitiveContext, custom_fields
from amph_tui.context.data import Skill
from amph_tui.engine.agent import AmphibiousAutoma
from amph_tui.engine.assembly import choose_mode, fresh_keywords, has_workflow, make_context
from amph_tui.engine.modes import RunMode
from amph_tui.engine.units import ThinkUnitDescriptor
from amph_tui.formats.redaction import MIN_SECRET_LENGTH
from amph_tui.loading.loaded_agent import LoadedAgent
from amph_tui.loading.loader import running_user_code
from amph_tui.loading.toolsets import name_clash, toolkit_tools
from amph_tui.models.base import Model
from amph_tui.sessions.origin import Origin
from amph_tui.tools.spec import ToolSpec

Agent = AmphibiousAutoma[Any]
ModelChooser = Callable[[Model | None, bool], Model | None]
"""Takes the model that the agent's code brings and whether the agent needs one, and returns the model to use."""

_NOT_FIELDS = ("context", "mode", "max_consecutive_fallbacks", "trace_running", "approver")


def make_agent(loaded: LoadedAgent, choose: ModelChooser) -> Agent:
    launch, maker = loaded.launch, loaded.launch.agent
    with running_user_code(loaded.source):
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


def context_class(loaded: LoadedAgent, agent: Agent) -> type[CognitiveContext]:
    given = loaded.launch.keywords.get("context")
    return type(given) if given else agent.__context_class__


def make_keywords(
    loaded: LoadedAgent, agent: Agent, origin: Origin, workspace: Path, found: Sequence[Skill], warnings: list[str]
) -> dict[str, Any]:
    """Return the keywords for `arun`, with a complete `context`. The agent's own skills override `found` ones."""
    with running_user_code(loaded.source):
        fields = fresh_keywords(loaded.launch.keywords) | origin.fields
        if origin.goal is not None:
            fields["goal"] = origin.goal
        keywords = {name: fields.pop(name) for name in _NOT_FIELDS if name in fields}
        choose_mode(agent, keywords.get("mode", RunMode.AUTO))
        context = keywords["context"] = _context_for(agent, keywords.get("context"), fields)
        if origin.images:
            context.goal = "\n".join(filter(None, [context.goal, *origin.images]))
        add_tools(keywords, toolkit_tools(loaded.launch.toolkits, workspace, _key_variables(agent)))
        taken = {skill.name: skill for skill in context.skills}
        warnings += [text for skill in found if skill.name in taken for text in name_clash(taken[skill.name], skill)]
        added = [skill for skill in found if skill.name not in taken]
        for skill in added:
            context.skills.add(skill)
        origin.skills = {skill.name: _file_of(skill, origin) for skill in added}
        return keywords


def _context_for(agent: Agent, given: CognitiveContext | None, fields: dict[str, Any]) -> CognitiveContext:
    kind = agent.__context_class__
    try:
        return make_context(kind, given, fields)
    except ValueError:
        lacking = [name for name in custom_fields(kind) if kind.model_fields[name].is_required() and name not in fields]
        if given is not None or not lacking:
            raise
        advice = f"Give --set {lacking[0]}=VALUE, fill the launcher's Fields, or add a column to the goals or cases."
        raise LaunchError(f"{type(agent).__name__} needs a value for {', '.join(lacking)}.", advice) from None


def add_tools(keywords: dict[str, Any], tools: Sequence[ToolSpec]) -> None:
    for tool in tools:
        keywords["context"].tools.add(tool)


def tool_names(keywords: dict[str, Any]) -> list[str]:
    return [tool.tool_name for tool in keywords["context"].tools]


def reachable_tool_names(tools: Iterable[ToolSpec]) -> list[str]:
    return [name for it in tools for name in (it.tool_name, *reachable_tool_names([*it.companions, *it.inner_tools]))]


def _key_variables(agent: Agent) -> list[str]:
    """Return the names of the environment variables whose value is a key of one of the agent's models."""
    keys = {key for model in (agent.llm, *worker_models(type(agent))) if model for key in model.secrets}
    return [name for name, value in os.environ.items() if value.strip() in keys and len(value) >= MIN_SECRET_LENGTH]


def _file_of(skill: Skill, origin: Origin) -> str | None:
    return origin.relative(Path(path)) if (path := skill.metadata.get("path")) else None


def _checked(made: object) -> Agent:
    if not isinstance(made, AmphibiousAutoma):
        raise TypeError(f"The function given to Launch must return an agent, not {type(made).__name__}.")
    return made


def _wants_model(maker: Callable[..., Any]) -> bool:
    """Return whether the user's constructor takes `llm`, which it may pass on to its workers."""
    if getattr(maker, "__init__", None) is AmphibiousAutoma.__init__:
        return False
    return "llm" in inspect.signature(maker).parameters


def worker_models(kind: type) -> list[Model | None]:
    members = {name: value for base in reversed(kind.__mro__) for name, value in vars(base).items()}
    return [unit.worker.llm for unit in members.values() if isinstance(unit, ThinkUnitDescriptor)]


def _needs_model(kind: object) -> bool:
    """A workflow needs no model, and neither does an agent whose workers all have their own."""
    return not isinstance(kind, type) or (not has_workflow(kind) and None in worker_models(kind))
