"""The parts of a context, each as a page of fields for the editor."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from amph_tui.console.debugger.draft import BASE_URL, FormField, ValueKind
from amph_tui.console.text import call_line
from amph_tui.console.widgets.rows import RowKey
from amph_tui.formats.display import counted
from amph_tui.protocol.paths import (
    AddSkillPath,
    FieldPath,
    HistoryPath,
    InstructionsPath,
    ItemPath,
    ModelPath,
    NotePath,
    SkillPath,
    StepPath,
    ToolPath,
)
from amph_tui.state.run_state import RunState

GOAL: RowKey = ("goal",)
HISTORY = "cognitive_history"
BASE_URL_PLACEHOLDER = 'blank keeps the server; or a URL, or "provider"'

_SEEN = {
    "working": "Working memory: the model sees all of it.",
    "short_term": "Short-term: the model sees no results.",
    "pending": "Long-term: the model sees one line.",
    "long_term": "Compressed: unseen unless you pin it.",
}


@dataclass(frozen=True)
class EditorPage:
    fields: list[FormField]
    about: str = ""
    section: str = ""
    """The section of the prompt that these fields appear in."""


def page_of(state: RunState, key: RowKey) -> EditorPage:
    context, shape = state.context, state.history.shape
    match key:
        case ("instructions",) if state.is_wrapped and not context.cycle:
            return EditorPage([], "The program has not asked for a reply yet. Its instructions are here once it has.")
        case ("instructions",) if state.is_wrapped:
            field = FormField(InstructionsPath(), "Instructions", context.instructions)
            return EditorPage([field], "They replace the program's own in this conversation.", "instructions")
        case ("model",) if state.is_wrapped:
            field = FormField(ModelPath(), "Model", state.model or "", note="for the rest of the run")
            return EditorPage([field], "It replaces the one that the program names, at the same server.")
        case ("instructions",) if context.instructions or state.last_think is not None:
            field = FormField(InstructionsPath(), "Instructions", context.instructions)
            return EditorPage([field], "They hold for this unit, for the rest of the run.", "instructions")
        case ("instructions",):
            return EditorPage([], "No unit has begun to think yet. Step once, and its instructions are here.")
        case ("observation",):
            value = context.fields.get("observation")
            field = FormField(
                FieldPath("observation"), "Observation", value, _kind_of(value), nullable=True, placeholder="none"
            )
            return EditorPage([field], "It lasts until the agent next observes.", "observation")
        case ("notes",):
            return _notes(state)
        case ("model",):
            fields = [
                FormField(ModelPath(), "Model", state.model or "", note="for the rest of the run"),
                FormField(BASE_URL, "Base URL", "", placeholder=BASE_URL_PLACEHOLDER),
            ]
            return EditorPage(fields, "A worker with a model of its own keeps it.")
        case ("tiers",):
            fields = [
                FormField(HistoryPath("compress"), "Compress now", False, "switch", "all but working memory"),
                FormField(
                    HistoryPath("working_memory_size"), "Working memory", shape.working_memory_size, "loose", "steps"
                ),
                FormField(HistoryPath("short_term_size"), "Short-term memory", shape.short_term_size, "loose", "steps"),
                FormField(
                    HistoryPath("compress_threshold"), "Compress at", shape.compress_threshold, "loose", "pending steps"
                ),
            ]
            return EditorPage(fields, section="short_term")
        case ("summary",):
            field = FormField(HistoryPath("compressed_summary"), "Long-term summary", shape.compressed_summary)
            covers = f"It stands for the first {counted(shape.compressed_count, 'step')}."
            return EditorPage([field], covers if shape.compressed_count else "Nothing is compressed yet.", "long_term")
        case ("add_skill",):
            field = FormField(AddSkillPath(), "Add a skill from a file", "", placeholder="path/to/SKILL.md")
            return EditorPage([field], "It replaces a skill of the same name.", "skills")
        case ("step", int(index)) if index < len(state.history.steps):
            return _step(state, index)
        case (str(name), int(index)) if index < len(context.exposures.get(name.removeprefix("of "), ())):
            return _item(state, name.removeprefix("of "), index)
    return EditorPage(list(_goal_and_fields(state)), section="goal")


def _goal_and_fields(state: RunState) -> Iterator[FormField]:
    context = state.context
    overridden = {name for phase in state.open_phases if phase.context == state.focus for name in phase.overrides}
    whose = "the run" if state.focus == 0 else state.title_of(state.focus)
    if "goal" in overridden:
        yield FormField(
            FieldPath("goal"), "Goal of this phase", context.goal, note="ends with the phase", scope="current"
        )
        yield FormField(FieldPath("goal"), f"Goal of {whose}", context.run_goal, note="shows after the phase")
    else:
        yield FormField(FieldPath("goal"), f"Goal of {whose}", context.goal)
    for name, value in context.fields.items():
        if name in ("goal", "observation"):
            continue
        field = _custom_field(context.schema, name, value)
        if name in overridden:
            yield replace(field, scope="current", note="ends with the phase")
            kind = "loose" if field.kind == "switch" else field.kind
            yield FormField(
                FieldPath(name), name, None, kind, "after the phase", placeholder="as it was before the phase"
            )
        else:
            yield field


def _custom_field(schema: dict[str, Any], name: str, value: Any) -> FormField:
    own = schema.get("properties", {}).get(name, {})
    definitions = schema.get("$defs", {})
    options = [definitions.get(part.get("$ref", "").rpartition("/")[2], part) for part in own.get("anyOf", [own])]
    types = {str(option.get("type", "any")) for option in options}
    nullable, types = "null" in types or value is None, types - {"null"}
    kind: ValueKind = _kind_of(value)
    if types == {"boolean"} and not nullable:
        kind = "switch"
    elif types and types <= {"array", "object"}:
        kind = "json"
    elif not types & {"string", "any"}:
        kind = "loose"
    choices = " | ".join(str(choice) for option in options for choice in option.get("enum", ()))
    what = choices or ("" if kind in ("text", "switch") else " or ".join(sorted(types)))
    notes = [what, "hidden from the model" if own.get("display") is False else own.get("description", "")]
    return FormField(
        FieldPath(name), name, value, kind, " · ".join(filter(None, notes)), "run", nullable, "none" * nullable
    )


def _kind_of(value: Any) -> ValueKind:
    return "text" if value is None or isinstance(value, str) else "loose"


def _notes(state: RunState) -> EditorPage:
    fields = [
        FormField(NotePath(number), f"Note {nth}", text, note="empty removes it", nullable=True)
        for nth, (number, text) in enumerate(state.notes.items(), 1)
    ]
    fields.append(FormField(NotePath(max(state.notes, default=-1) + 1), "New note", "", nullable=True))
    return EditorPage(fields, "The model reads notes in every request.", "notes")


def _step(state: RunState, index: int) -> EditorPage:
    shape, data = state.history.shape, state.history.steps[index].data
    fields = [
        FormField(StepPath(index, "omitted"), "Leave it out of the prompt", index in shape.omitted, "switch"),
        FormField(StepPath(index, "pinned"), "Pin it in full", index in shape.pinned, "switch"),
    ]
    if (HISTORY, index) in state.context.disclosed_in:
        fields.append(FormField(ItemPath(HISTORY, index), "Disclosed", True, "switch", "the model acquired it"))
    fields.append(FormField(StepPath(index, "content"), f"Reasoning of step {index:,}", data.content))
    for nth, call in enumerate(data.calls or ()):
        title, value = ("Result", call.result) if call.success else ("Error", call.error or "")
        of = call_line(call.tool, call.arguments).plain
        fields.append(FormField(StepPath(index, "result", nth), title, value, _kind_of(value), of))
    if not data.calls and data.result is not None:
        fields.append(FormField(StepPath(index, "result"), "Result", data.result, _kind_of(data.result)))
    tier = state.history.tiers.of(index)
    if index in state.still_sent_whole:
        return EditorPage(fields, "The model still sees all of it.", "working")
    return EditorPage(fields, _SEEN[tier], "long_term" if tier == "pending" else tier)


def _item(state: RunState, exposure: str, index: int) -> EditorPage:
    item, disclosed = state.context.exposures[exposure][index], (exposure, index) in state.context.disclosed_in
    if exposure == "tools":
        switch = FormField(ToolPath(item.name), f"The model may call {item.name}", item.enabled, "switch")
        return EditorPage([switch], item.description, "tools")
    if exposure != "skills":
        switch = FormField(ItemPath(exposure, index), "Disclosed", disclosed, "switch", "the model sees all of it")
        return EditorPage([switch], item.name, "disclosures")
    fields = [
        FormField(SkillPath(item.name, "disclosed"), "Disclosed", disclosed, "switch", "the model sees its content"),
        FormField(SkillPath(item.name, "description"), "Description", item.description, note="always seen"),
        FormField(SkillPath(item.name, "content"), "Content", item.content, note=item.name),
    ]
    return EditorPage(fields, section="disclosures" if disclosed else "skills")


def page_for_section(state: RunState, section: str) -> RowKey:
    """The key of the page on which a section of the prompt is edited."""
    tiers, context = state.history.tiers, state.context
    steps = {"working": tiers.working, "short_term": tiers.short_term or tiers.pending}.get(section)
    if steps:
        return "step", steps[-1]
    if section == "disclosures" and context.disclosed:
        item = context.disclosed[-1]
        return "step" if item.field == HISTORY else f"of {item.field}", item.index
    if section in ("tools", "skills") and context.exposures.get(section):
        return f"of {section}", 0
    if section in ("instructions", "observation", "notes"):
        return (section,)
    return ("summary",) if section == "long_term" else GOAL
