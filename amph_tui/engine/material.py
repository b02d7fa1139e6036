"""The texts that a prompt is put together from, whatever the reply style."""

from __future__ import annotations

from dataclasses import dataclass, field

from amph_tui.context.context import (
    HISTORY,
    CognitiveContext,
    custom_fields,
    disclosed_text,
    disclosures,
    field_text,
)
from amph_tui.context.data import calls_of
from amph_tui.engine.builtin_tools import files_of
from amph_tui.engine.tool_text import tool_text
from amph_tui.engine.turn import Turn, Unit
from amph_tui.formats.values import as_text, clip_middle

FILES_LISTED = 40


@dataclass
class Material:
    goal: str
    tools: list[str]
    skills: list[str]
    disclosed: list[str]
    disclosed_items: list[tuple[str, int]]
    """The field and the index of each of those."""
    long_term: list[str]
    short_term: list[str]
    tool_budgets: dict[str, int]
    fields: list[str]
    observation: str
    notes: list[str]
    reworded: dict[str, str] = field(default_factory=dict)
    """The built-in fields for which the context's own `summary` has other words, or none."""


def gather(turn: Turn) -> Material:
    unit, context = turn.unit, turn.unit.context
    history, tools, tiers = context.cognitive_history, unit.tools, context.cognitive_history._tiers
    fields, reworded = _fields(context)
    summary = [f"Summary of earlier steps:\n{history.compressed_summary}"] if history.compressed_summary else []
    pinned = history._pinned_text()
    lines, notes = context.skills.summary(), unit.mind.seam.editing.notes
    return Material(
        goal=reworded.pop("goal", f"Goal: {context.goal}"),
        tools=[tool_text(spec) for spec in tools],
        skills=[f"[{index}] {lines[index]}" for index in unit.skills],
        disclosed=[_disclosed(context, name, index) for name, index in _visible_disclosures(unit)],
        disclosed_items=_visible_disclosures(unit),
        long_term=summary + (["Pinned steps:", *pinned] if pinned else []),
        short_term=history._briefs(tiers.pending) + history._briefs(tiers.short_term),
        tool_budgets={s.tool_name: budget for s in tools if (budget := getattr(s, "result_budget", None))},
        fields=fields,
        observation="" if context.observation is None else as_text(context.observation),
        notes=[notes[number] for number in sorted(notes)],
        reworded=reworded,
    )


def _fields(context: CognitiveContext) -> tuple[list[str], dict[str, str]]:
    if type(context).summary is CognitiveContext.summary:
        return [text for name in custom_fields(type(context)) if (text := field_text(context, name))], {}
    own, usual = context.summary(), CognitiveContext.summary(context)
    built_in = ("goal", "tools", "skills", HISTORY, "disclosed_details")
    reworded = {name: own.get(name, "") for name in built_in if own.get(name) != usual.get(name)}
    return [str(text) for name, text in own.items() if name not in built_in and text], reworded


def _visible_disclosures(unit: Unit) -> list[tuple[str, int]]:
    context = unit.context
    omitted, skills, hidden = context.cognitive_history._shape.omitted, unit.skills, context.get_hidden_fields()
    return [
        (name, index)
        for name, index in disclosures(context)
        if name not in hidden and (index in skills if name == "skills" else name != HISTORY or index not in omitted)
    ]


def _disclosed(context: CognitiveContext, name: str, index: int) -> str:
    text = disclosed_text(context, name, index)
    if name != "skills":
        return f"{name} {index} in full:\n{text}"
    files = files_of(context.skills[index])
    listed = ", ".join(files[:FILES_LISTED]) + (", ..." if len(files) > FILES_LISTED else "")
    return f"{text}\nIts files, for read_skill_file: {listed}" if files else text


def inputs(turn: Turn, material: Material) -> list[str]:
    """What the user's code gives a request, free of our wording: instructions, tools, skills, fields and history."""
    unit, context = turn.unit, turn.unit.context
    history, schema = context.cognitive_history, unit.worker.output_schema
    own, tiers = context.tools.get_all(), history._tiers
    tools = [(s.tool_name, s.tool_description, s.tool_parameters) for s in unit.tools if s in own]
    skills = [(context.skills[i].name, context.skills[i].description) for i in unit.skills]
    shown = _visible_disclosures(unit)
    read = [
        context.skills[i].content if name == "skills" else disclosed_text(context, name, i)
        for name, i in shown
        if name != HISTORY
    ]
    steps: list[object] = [history.compressed_summary, [tier.start for tier in tiers], shown]
    steps += [history[index].content for index in history._shown(tiers.short_term)]
    for step in (history[index] for index in history._shown(tiers.working)):
        calls = [(call.tool_name, call.tool_arguments, call.success, call.tool_result) for call in calls_of(step)]
        steps.append((step.content, clip_middle(as_text(calls or step.result), 20_000)))
    worker = unit.worker
    asked = (
        unit.instructions,
        worker.enable_rehearsal,
        worker.enable_reflection,
        list(schema.model_fields) if schema else None,
    )
    fields = (material.goal, material.fields, material.observation, sorted(material.reworded))
    return [repr(part) for part in (asked, tools, (skills, read), fields, steps)]
