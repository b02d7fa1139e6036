"""Applying an operator's changes to a context, all or nothing."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import ValidationError

from amph_tui.context.context import HISTORY, exposures, layered, plain_fields, require_field, saved_fields
from amph_tui.context.data import ActionResult, Skill, Step, calls_of
from amph_tui.context.exposure import LayeredExposure
from amph_tui.context.skill_files import read_skill
from amph_tui.formats.values import explain, suggest, to_json_or_text
from amph_tui.protocol.commands import Change
from amph_tui.protocol.records import AppliedChange
from amph_tui.runtime.mirror import Edited, EditError, typed_value

if TYPE_CHECKING:
    from amph_tui.engine.mind import Mind

T = TypeVar("T")
SETTINGS = ("working_memory_size", "short_term_size", "compress_threshold", "demote_batch", "compressed_summary")
FOLDED = ("short_term_floor", "compressed_count", "compressed_summary")


def apply_changes(mind: Mind, changes: list[Change]) -> Edited:
    revert = _checkpoint(mind)
    applied = []
    for change in changes:
        try:
            applied.append(_apply(mind, change))
        except Exception as error:  # the context's own validators may raise anything
            revert()
            reason = explain(error) if isinstance(error, ValidationError) else str(error)
            raise EditError(change.field, reason.removeprefix(f"{change.field}: ")) from None
    return Edited(applied, revert)


def _checkpoint(mind: Mind) -> Callable[[], None]:
    """Edits replace objects and never change one in place, so shallow copies are enough to go back."""
    context, history, models = mind.context, mind.context.cognitive_history, mind.seam.models
    containers: list[Any] = [vars(context), history._pages, mind.switched_off, mind.rewritten_instructions]
    containers += [mind.seam.editing.notes, history._items, context.skills._items]
    containers += [exposure._disclosed for exposure in layered(context).values()]
    for phase in mind.phases:
        containers += [phase.saved, *(disclosed for _, disclosed in phase.disclosed)]
    copies = [container.copy() for container in containers]
    before = history._shape, models.chosen, models.chosen_as, mind.compress_after

    def revert() -> None:
        history._shape, models.chosen, models.chosen_as, mind.compress_after = before
        for container, copied in zip(containers, copies, strict=True):
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(copied)

    return revert


def _apply(mind: Mind, change: Change) -> AppliedChange:
    value, field = change.value, change.field
    previous: Any
    match field.split("."):
        case [name]:
            return _field(mind, name, change)
        case ["worker", "instructions", *unit]:
            return _instructions(mind, ".".join(unit), value)
        case ["run", "notes", number]:
            previous = mind.seam.editing.notes.pop(_index(number, 2**31, "note"), None)
            if value is not None:
                mind.seam.editing.notes[int(number)] = _must_be(str, value)
        case ["run", "model"]:
            previous, value = mind.seam.models.chosen_as, _switch_model(mind, value)
        case ["steps", number, *part]:
            previous = _step(mind, _index(number, len(mind.context.cognitive_history), "step"), part, value)
        case ["history", setting]:
            previous = _history(mind, setting, value)
        case ["skills", "add"]:
            return _add_skill(mind, value)
        case ["skills", *name, "disclosed"] if name:
            return _disclose(mind, mind.context.skills, _skill(mind, ".".join(name)), change)
        case ["skills", *name, "content" | "description" as part] if name:
            skills, index = mind.context.skills._items, _skill(mind, ".".join(name))
            previous = getattr(skills[index], part)
            skills[index] = skills[index].model_copy(update={part: _must_be(str, value)})
        case ["skills", *name]:
            previous = _place_skill(mind, ".".join(name), value)
        case ["tools", *name, "enabled"]:
            previous = _switch_tool(mind, ".".join(name), _must_be(bool, value))
        case [name, number, "disclosed"] if name in layered(mind.context):
            exposure = layered(mind.context)[name]
            return _disclose(mind, exposure, _index(number, len(exposure), "item"), change)
        case _:
            raise ValueError("nothing in the context has this path")
    return AppliedChange(field=field, value=value, previous=to_json_or_text(previous), scope="run")


def _field(mind: Mind, name: str, change: Change) -> AppliedChange:
    context = mind.context
    require_field(type(context), name)
    if name in exposures(context) or name not in plain_fields(type(context)):
        example = (
            "steps.0.content" if name == HISTORY else f"{name}.NAME.{'enabled' if name == 'tools' else 'disclosed'}"
        )
        raise ValueError(f"edit its items one by one, by a path such as {example}")
    if name not in saved_fields(context) and name != "observation":
        raise ValueError("it holds a value with no JSON form")
    value = typed_value(context, name, change.value)
    overriding = [phase for phase in mind.phases if name in phase.saved]
    if overriding and change.scope == "run":
        previous, overriding[0].saved[name] = overriding[0].saved[name], value
    else:
        previous = getattr(context, name)
        vars(context)[name] = value
    scope = change.scope if overriding else "run"
    return AppliedChange(field=name, value=change.value, previous=to_json_or_text(previous), scope=scope)


def _instructions(mind: Mind, unit: str, value: Any) -> AppliedChange:
    """They hold for that unit for the rest of the run. Null brings the worker's own back."""
    if not unit and mind.turn is None:
        raise ValueError("no unit has begun to think yet")
    unit = unit or (mind.turn.unit.name if mind.turn else "")
    previous = mind.rewritten_instructions.pop(unit, None)
    if value is not None:
        mind.rewritten_instructions[unit] = _must_be(str, value)
    return AppliedChange(field=f"worker.instructions.{unit}", value=value, previous=previous, scope="run")


def _switch_model(mind: Mind, value: Any) -> dict[str, Any] | None:
    models = mind.seam.models
    choice = {"name": value} if isinstance(value, str) else value
    if choice is None:
        models.chosen = models.chosen_as = None
        return None
    if not isinstance(choice, dict) or not str(choice.get("name") or "").strip() or set(choice) - {"name", "base_url"}:
        raise ValueError('expected a model\'s name, or {"name": ..., "base_url": ...}')
    models.chosen = models.make(choice["name"].strip(), choice.get("base_url") or None)
    address = getattr(models.chosen, "address", None) if choice.get("base_url") else None
    models.chosen_as = {"name": models.chosen.name, "base_url": address}
    return models.chosen_as


def _step(mind: Mind, index: int, part: list[str], value: Any) -> Any:
    history = mind.context.cognitive_history
    step: Step = history[index]
    previous: Any
    match part:
        case ["omitted" | "pinned" as mark]:
            marked = set(getattr(history._shape, mark))
            history._reshape(**{mark: sorted(marked | {index} if _must_be(bool, value) else marked - {index})})
            return index in marked
        case ["content"]:
            previous, update = step.content, {"content": _must_be(str, value)}
        case ["result"] if not calls_of(step):
            previous, update = step.result, {"result": value}
        case ["result"] | ["results", _]:
            calls = list(calls_of(step))
            if part == ["result"] and len(calls) > 1:
                raise ValueError(f"the step has {len(calls)} results: name one, as in steps.{index}.results.0")
            nth = _index(part[1] if part[1:] else "0", len(calls), "result")
            key = "tool_result" if calls[nth].success else "error"
            previous = getattr(calls[nth], key)
            calls[nth] = calls[nth].model_copy(update={key: value if calls[nth].success else _must_be(str, value)})
            update = {"result": ActionResult(results=calls)}  # type: ignore[dict-item]
        case _:
            raise ValueError("a step has content, result, results.N, omitted and pinned")
    history._items[index] = step.model_copy(update=update)
    mind.touched_steps.add(index)
    return previous


def _history(mind: Mind, setting: str, value: Any) -> Any:
    history = mind.context.cognitive_history
    shape = history._shape
    if setting in SETTINGS:
        history._reshape(**{setting: value})
        return getattr(shape, setting)
    if setting != "compress":
        raise ValueError(f"a history has no such setting.{suggest(setting, [*SETTINGS, 'compress'])}")
    if isinstance(value, dict) and set(value) == set(FOLDED):  # an undo
        history._reshape(**value)
    elif value is not True:
        raise ValueError("expected true")
    elif history._tiers.working.start <= shape.compressed_count:
        raise ValueError("there is nothing to compress: every step is in working memory, or in the summary already")
    else:
        history._reshape(short_term_floor=history._tiers.working.start)
        mind.compress_after = 0
    return {name: getattr(shape, name) for name in FOLDED}


def _skill(mind: Mind, name: str) -> int:
    names = [skill.name for skill in mind.context.skills]
    if name not in names:
        raise ValueError(f"there is no skill called {name!r}.{suggest(name, names)}")
    return names.index(name)


def _add_skill(mind: Mind, path: Any) -> AppliedChange:
    """Recorded by its text, so that a replay does not need the file."""
    skill = read_skill(Path(_must_be(str, path).strip()).expanduser())
    value = to_json_or_text(skill.model_dump(exclude={"name"}))
    previous = _place_skill(mind, skill.name, value)
    return AppliedChange(field=f"skills.{skill.name}", value=value, previous=previous, scope="run")


def _place_skill(mind: Mind, name: str, value: Any) -> Any:
    """Add, replace or (with null) remove a skill."""
    skills = mind.context.skills
    if value is not None and all(skill.name != name for skill in skills):
        skills._items.append(Skill(**_must_be(dict, value) | {"name": name}))
        return None
    index = _skill(mind, name)
    previous = to_json_or_text(skills[index].model_dump(exclude={"name"}))
    if value is not None:
        skills._items[index] = Skill(**_must_be(dict, value) | {"name": name})
        return previous
    del skills._items[index]
    saved = [disclosed for phase in mind.phases for exposure, disclosed in phase.disclosed if exposure is skills]
    for disclosed in (skills._disclosed, *saved):
        shifted = {i - (i > index): text for i, text in disclosed.items() if i != index}
        disclosed.clear()
        disclosed.update(shifted)
    return previous


def _disclose(mind: Mind, exposure: LayeredExposure[Any], index: int, change: Change) -> AppliedChange:
    previous = index in exposure._disclosed
    if _must_be(bool, change.value):
        exposure.reveal(index)
    else:
        exposure._disclosed.pop(index, None)
    return AppliedChange(
        field=change.field, value=change.value, previous=previous, scope="current" if mind.phases else "run"
    )


def _switch_tool(mind: Mind, name: str, enabled: bool) -> bool:
    names = [*(spec.tool_name for spec in mind.context.tools), "request_human", "read_skill_file"]
    if name not in names:
        raise ValueError(f"there is no tool called {name!r}.{suggest(name, names)}")
    previous = name not in mind.switched_off
    (mind.switched_off.discard if enabled else mind.switched_off.add)(name)
    return previous


def _index(text: str, count: int, what: str) -> int:
    if not text.isdecimal() or int(text) >= count:
        raise ValueError(f"there is no {what} {text}" + (f"; they run from 0 to {count - 1}" if count else ""))
    return int(text)


def _must_be(kind: type[T], value: Any) -> T:
    if not isinstance(value, kind):
        wanted = {"str": "text", "bool": "true or false", "dict": "an object"}[kind.__name__]
        raise ValueError(f"expected {wanted}, not {value!r}")
    return value
