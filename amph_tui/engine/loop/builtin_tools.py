"""The tools that every agent has, and which tools a unit may call."""

from __future__ import annotations

import functools

from amph_tui.context.data import Skill
from amph_tui.context.exposure import disclosed_indexes
from amph_tui.context.skill_files import bundled_files, read_bundled
from amph_tui.engine.loop.agent_run import AgentRun, current_run
from amph_tui.engine.loop.unit_run import UnitRun
from amph_tui.formats.run_format import began_before
from amph_tui.models.reply_styles import ReplyStyle
from amph_tui.tools.functions import FunctionToolSpec, tool
from amph_tui.tools.spec import ToolError, ToolSpec


@tool(read_only=True, timeout=None)
async def request_human(prompt: str) -> str:
    """Ask the person a question that only they can answer, and wait for the reply."""
    return await _run_for("request_human").agent.request_human(prompt)


@tool(read_only=True)
def read_skill_file(skill: str, path: str) -> str:
    """Read a file that comes with a skill, once you have read the skill itself."""
    skills = _run_for("read_skill_file").context.skills
    disclosed = disclosed_indexes(skills)
    for index, found in enumerate(skills):
        if found.name == skill and index in disclosed:
            return read_bundled(found, path)
    names = ", ".join(skills[index].name for index in disclosed) or "none"
    raise ToolError(f"Read the skill {skill!r} first. Skills read so far: {names}.")


request_human_tool = FunctionToolSpec.from_raw(request_human)


def tools_for(run: AgentRun, unit: UnitRun, style: ReplyStyle) -> list[ToolSpec]:
    """The context's tools and the built-in ones, as far as the unit and the operator allow them."""
    if unit.worker.output_schema:
        return []
    own, skills, allowed = run.context.tools.get_all(), run.context.skills, unit.spec.tools
    built_in = [request_human_tool]
    # In the `native` style it is there from the start, since a change of tools loses the provider's cache.
    readable = (index for index in run.skills_for(unit) if style == "native" or index in disclosed_indexes(skills))
    if any(files_of(skills[index]) for index in readable):
        built_in.append(_skill_file_reader())
    taken = {spec.tool_name for spec in own}
    usable = [
        spec
        for spec in own + [spec for spec in built_in if spec.tool_name not in taken]
        if spec.tool_name not in run.disabled_tools
        if allowed is None or spec.tool_name in allowed or spec.tool_name == "read_skill_file"
    ]
    companions = {} if began_before(3) else {each.tool_name: each for spec in usable for each in spec.companions}
    return usable + [spec for name, spec in companions.items() if name not in taken]


def files_of(skill: Skill) -> list[str]:
    folder = skill.metadata.get("folder")
    return _files_in(folder) if isinstance(folder, str) else []


@functools.lru_cache(maxsize=256)
def _files_in(folder: str) -> list[str]:
    return bundled_files(Skill(name="", metadata={"folder": folder}))


@functools.cache
def _skill_file_reader() -> FunctionToolSpec:
    return FunctionToolSpec.from_raw(read_skill_file)


def _run_for(tool_name: str) -> AgentRun:
    if run := current_run.get():
        return run
    raise ToolError(f"{tool_name} only works inside a run.")
