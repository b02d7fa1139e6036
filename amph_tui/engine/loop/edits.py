"""Applying one of the operator's changes to a context."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from amph_tui.context.context import HISTORY, exposures, layered, plain_fields, require_field, saved_fields, typed_value
from amph_tui.context.data import ActionResult, Skill, calls_of
from amph_tui.context.exposure import LayeredExposure, disclosed_indexes, hide, items_of, set_disclosed, splice
from amph_tui.context.history import checkpoint_history, memory_of, reshape, shape_of
from amph_tui.context.skill_files import read_skill
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.formats.values import must_be, suggest, to_json_or_text
from amph_tui.protocol import paths
from amph_tui.protocol.commands import Change
from amph_tui.protocol.records import AppliedChange

SETTINGS = ("working_memory_size", "short_term_size", "compress_threshold", "demote_batch", "compressed_summary")
CHANGED_BY_COMPRESSION = ("short_term_floor", "compressed_count", "compressed_summary")


def checkpoint(run: AgentRun) -> Callable[[], None]:
    """Edits replace objects and never mutate them, so shallow copies are enough to revert them."""
    context, skills, compress_after = run.context, run.context.skills, run.compress_after
    restore_history, saved_skills = checkpoint_history(run.history), list(items_of(skills))
    disclosed = [(exposure, list(disclosed_indexes(exposure))) for exposure in layered(context).values()]
    containers: list[Any] = [vars(context), run.disabled_tools, run.edited_instructions]
    for phase in run.phases:
        containers += [phase.saved, *(indexes for _, indexes in phase.disclosed)]
    copies = [container.copy() for container in containers]

    def revert() -> None:
        run.compress_after = compress_after
        restore_history()
        splice(skills, slice(None), saved_skills)
        for exposure, indexes in disclosed:
            set_disclosed(exposure, indexes)
        for container, copied in zip(containers, copies, strict=True):
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(copied)

    return revert


def apply(run: AgentRun, change: Change) -> AppliedChange:
    context, value = run.context, change.value
    previous: Any
    match path := paths.parse_path(change.field):
        case paths.FieldPath(name):
            return _set_field(run, name, change)
        case paths.InstructionsPath(unit):
            return _set_instructions(run, unit, value)
        case paths.StepPath():
            previous = _edit_step(run, path, value)
        case paths.HistoryPath(setting):
            previous = _edit_history(run, setting, value)
        case paths.AddSkillPath():
            return _add_skill(run, value)
        case paths.SkillPath(name, None):
            previous = _set_skill(run, name, value)
        case paths.SkillPath(name, "disclosed"):
            return _set_disclosed(run, context.skills, _skill_index(run, name), change)
        case paths.SkillPath(name, str(part)):
            index = _skill_index(run, name)
            previous = getattr(context.skills[index], part)
            edited = context.skills[index].model_copy(update={part: must_be(str, value)})
            splice(context.skills, slice(index, index + 1), [edited])
        case paths.ToolPath(name):
            previous = _switch_tool(run, name, must_be(bool, value))
        case paths.ItemPath(field, index) if field in layered(context):
            exposure = layered(context)[field]
            return _set_disclosed(run, exposure, _in_range(index, len(exposure), "item"), change)
        case _:
            raise ValueError(path.reason if isinstance(path, paths.InvalidPath) else paths.NO_SUCH_PATH)
    return AppliedChange(field=change.field, value=value, previous=to_json_or_text(previous), scope="run")


def _set_field(run: AgentRun, name: str, change: Change) -> AppliedChange:
    context = run.context
    require_field(type(context), name)
    if name in exposures(context) or name not in plain_fields(type(context)):
        examples = {HISTORY: paths.StepPath(0, "content"), "tools": paths.ToolPath("NAME")}
        example = examples.get(name, f"{name}.NAME.disclosed")
        raise ValueError(f"edit its items one by one, by a path such as {example}")
    if name not in saved_fields(context) and name != "observation":
        raise ValueError("it holds a value with no JSON form")
    value = typed_value(context, name, change.value)
    overriding = [phase for phase in run.phases if name in phase.saved]
    if overriding and change.scope == "run":
        previous, overriding[0].saved[name] = overriding[0].saved[name], value
    else:
        previous = getattr(context, name)
        vars(context)[name] = value
    scope = change.scope if overriding else "run"
    return AppliedChange(field=name, value=change.value, previous=to_json_or_text(previous), scope=scope)


def _set_instructions(run: AgentRun, unit: str, value: Any) -> AppliedChange:
    """The new instructions apply to that unit for the rest of the run. None restores the worker's own."""
    if not unit:
        if run.deliberation is None:
            raise ValueError("no unit has begun to think yet")
        unit = run.deliberation.unit.name
    previous = run.edited_instructions.pop(unit, None)
    if value is not None:
        run.edited_instructions[unit] = must_be(str, value)
    return AppliedChange(field=str(paths.InstructionsPath(unit)), value=value, previous=previous, scope="run")


def _edit_step(run: AgentRun, path: paths.StepPath, value: Any) -> Any:
    history = run.history
    index = _in_range(path.index, len(history), "step")
    step, calls = history[index], list(calls_of(history[index]))
    update: dict[str, Any]
    if path.part in ("omitted", "pinned"):
        marked = set(getattr(shape_of(history), path.part))
        reshape(history, **{path.part: sorted(marked | {index} if must_be(bool, value) else marked - {index})})
        return index in marked
    if path.part == "content":
        previous, update = step.content, {"content": must_be(str, value)}
    elif path.call is None and not calls:
        previous, update = step.result, {"result": value}
    elif path.call is None and len(calls) > 1:
        raise ValueError(f"the step has {len(calls)} results: name one, as in {paths.StepPath(index, 'result', 0)}")
    else:
        nth = _in_range(path.call or 0, len(calls), "result")
        key = "tool_result" if calls[nth].success else "error"
        previous = getattr(calls[nth], key)
        calls[nth] = calls[nth].model_copy(update={key: value if calls[nth].success else must_be(str, value)})
        update = {"result": ActionResult(results=calls)}
    splice(history, slice(index, index + 1), [step.model_copy(update=update)])
    run.changed_steps.add(index)
    return previous


def _edit_history(run: AgentRun, setting: str, value: Any) -> Any:
    history, before = run.history, memory_of(run.history)
    if setting in SETTINGS:
        reshape(history, **{setting: value})
        return getattr(before.shape, setting)
    if setting != "compress":
        raise ValueError(f"a history has no such setting.{suggest(setting, [*SETTINGS, 'compress'])}")
    if isinstance(value, dict) and set(value) == set(CHANGED_BY_COMPRESSION):  # an undo
        reshape(history, **value)
    elif value is not True:
        raise ValueError("expected true")
    elif before.tiers.working.start <= before.shape.compressed_count:
        raise ValueError("there is nothing to compress: every step is in working memory, or in the summary already")
    else:
        reshape(history, short_term_floor=before.tiers.working.start)
        run.compress_after = 0
    return {name: getattr(before.shape, name) for name in CHANGED_BY_COMPRESSION}


def _skill_index(run: AgentRun, name: str) -> int:
    names = [skill.name for skill in run.context.skills]
    if name not in names:
        raise ValueError(f"there is no skill called {name!r}.{suggest(name, names)}")
    return names.index(name)


def _add_skill(run: AgentRun, file: Any) -> AppliedChange:
    """The edit records the skill's text, so that a replay does not need the file."""
    skill = read_skill(Path(must_be(str, file).strip()).expanduser())
    value = to_json_or_text(skill.model_dump(exclude={"name"}))
    previous = _set_skill(run, skill.name, value)
    return AppliedChange(field=str(paths.SkillPath(skill.name)), value=value, previous=previous, scope="run")


def _set_skill(run: AgentRun, name: str, value: Any) -> Any:
    """Add or replace a skill, or remove it if `value` is None."""
    skills = run.context.skills
    if value is not None and all(skill.name != name for skill in skills):
        splice(skills, slice(len(skills), None), [Skill(**must_be(dict, value) | {"name": name})])
        return None
    index = _skill_index(run, name)
    previous = to_json_or_text(skills[index].model_dump(exclude={"name"}))
    if value is not None:
        splice(skills, slice(index, index + 1), [Skill(**must_be(dict, value) | {"name": name})])
        return previous

    def renumbered(indexes: list[int]) -> list[int]:
        return [other - (other > index) for other in indexes if other != index]

    splice(skills, slice(index, index + 1), [])
    set_disclosed(skills, renumbered(list(disclosed_indexes(skills))))
    for phase in run.phases:
        for exposure, indexes in phase.disclosed:
            if exposure is skills:
                indexes[:] = renumbered(indexes)
    return previous


def _set_disclosed(run: AgentRun, exposure: LayeredExposure[Any], index: int, change: Change) -> AppliedChange:
    previous = index in disclosed_indexes(exposure)
    if must_be(bool, change.value):
        exposure.reveal(index)
    else:
        hide(exposure, index)
    return AppliedChange(
        field=change.field, value=change.value, previous=previous, scope="current" if run.phases else "run"
    )


def _switch_tool(run: AgentRun, name: str, enabled: bool) -> bool:
    names = [*(spec.tool_name for spec in run.context.tools), "request_human", "read_skill_file"]
    if name not in names:
        raise ValueError(f"there is no tool called {name!r}.{suggest(name, names)}")
    previous = name not in run.disabled_tools
    (run.disabled_tools.discard if enabled else run.disabled_tools.add)(name)
    return previous


def _in_range(index: int, count: int, noun: str) -> int:
    if index >= count:
        raise ValueError(f"there is no {noun} {index}" + (f"; they run from 0 to {count - 1}" if count else ""))
    return index
