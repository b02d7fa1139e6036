"""Taking the `PromptInputs` for a request from the live run."""

from __future__ import annotations

from amph_tui.context.context import (
    HISTORY,
    CognitiveContext,
    custom_fields,
    disclosed_text,
    disclosures,
    field_text,
    layered,
)
from amph_tui.context.exposure import disclosed_indexes
from amph_tui.context.history import crowded_out, memory_of
from amph_tui.context.memory import Memory
from amph_tui.engine.hooks import overrides
from amph_tui.engine.loop import repeats
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.engine.loop.builtin_tools import files_of, request_human_tool, tools_for
from amph_tui.engine.loop.unit_run import Deliberation, UnitRun
from amph_tui.engine.prompting.inputs import ContextText, DisclosedItem, Progress, PromptInputs, Rounds, SkillInput
from amph_tui.engine.prompting.result_room import tool_budgets
from amph_tui.engine.prompting.tool_text import tool_text
from amph_tui.formats.run_format import began_before
from amph_tui.formats.values import as_text
from amph_tui.models.reply_styles import ReplyStyle
from amph_tui.runtime.exchanges import PromptTarget
from amph_tui.tools.spec import ToolSpec

FILES_LISTED = 40


def style_in_use(run: AgentRun, unit: UnitRun, style: ReplyStyle) -> ReplyStyle:
    """Code that lays out the prompt, or words the history, was written for a prompt that is all text."""
    if style != "native":
        return style
    reworded = {} if type(run.context).summary is CognitiveContext.summary else _fields(run.context)[1]
    has_own_text = overrides(unit.worker, "build_messages") or reworded.keys() & {HISTORY, "disclosed_details"}
    return "decision" if has_own_text else style


def current_target(run: AgentRun, unit: UnitRun) -> PromptTarget:
    model = unit.worker.llm or run.model
    style, window = (run.seam.style_of(model), model.window) if model else (None, None)
    return PromptTarget(style or "decision", window, run.seam.state.controls.rehearse)


def gather_inputs(run: AgentRun, deliberation: Deliberation, target: PromptTarget | None = None) -> PromptInputs:
    unit, context, memory = deliberation.unit, run.context, memory_of(run.history)
    target = target or current_target(run, unit)
    style = style_in_use(run, unit, target.style)
    tools, model, read = tools_for(run, unit, style), unit.worker.llm or run.model, disclosed_indexes(context.skills)
    skills = {index: context.skills[index] for index in run.skills_for(unit)}
    return PromptInputs(
        style=style,
        instructions=run.instructions_for(unit),
        goal=str(context.goal),
        text=_context_text(context, memory, tools, list(skills)),
        notes=run.seam.notes(target.seq),
        tools=tools,
        context_tools=context.tools.get_all(),
        request_human=request_human_tool,
        unit_lists_tools=unit.spec.tools is not None,
        tool_budgets=tool_budgets(tools, memory, target.window),
        skills=[SkillInput(i, s.name, s.description, s.content, i in read) for i, s in skills.items()],
        acquirable=acquirable_fields(run, unit),
        memory=memory,
        acquired_steps=frozenset(disclosed_indexes(run.history)),
        crowded_out_steps=frozenset() if memory.shape.is_chosen("disclosure_budget") else crowded_out(run.history),
        transcript=run.transcript,
        scope=run.scope,
        earlier_goals=run.earlier_goals,
        surroundings=run.surroundings,
        progress=Progress(
            unit_start=unit.first_step,
            goal_steps=run.goal_steps,
            log=unit.log,
            repeats=repeats.since_the_last_change(run, unit),
            not_run=run.calls_not_run,
            has_written_a_call=unit.has_written_a_call,
        ),
        rounds=Rounds(
            enabled_policies=deliberation.enabled_policies(target.rehearse),
            open_policies=deliberation.open_policies(target.rehearse),
            fired=tuple(deliberation.fired),
            faults=tuple(deliberation.faults),
            refused=tuple(deliberation.refused),
            closing=deliberation.closing,
            sent=tuple(deliberation.sent),
        ),
        output_schema=unit.worker.output_schema,
        has_condition=unit.spec.condition is not None,
        on_repeat=unit.spec.on_repeat,
        window=target.window,
        model_is_small=bool(model and model.small),
    )


def acquirable_fields(run: AgentRun, unit: UnitRun) -> list[str]:
    sizes = {name: len(exposure) for name, exposure in layered(run.context).items()}
    sizes["skills"], hidden = len(run.skills_for(unit)), run.context.get_hidden_fields()
    return [name for name, size in sizes.items() if (size or name == HISTORY) and name not in hidden]


def goal_text(context: CognitiveContext) -> str:
    return _fields(context)[1].get("goal", f"Goal: {context.goal}")


def _context_text(context: CognitiveContext, memory: Memory, tools: list[ToolSpec], skills: list[int]) -> ContextText:
    fields, reworded = _fields(context)
    summary, pinned, skill_lines = memory.shape.compressed_summary, memory.pinned_text(), context.skills.summary()
    long_term = [f"Summary of earlier steps:\n{summary}"] if summary else []
    return ContextText(
        goal=reworded.pop("goal", f"Goal: {context.goal}"),
        tools=[tool_text(spec) for spec in tools],
        skills=[f"[{index}] {skill_lines[index]}" for index in skills],
        disclosed=[
            disclosed_item(context, name, index) for name, index in _visible_disclosures(context, memory, skills)
        ],
        long_term=long_term + (["Pinned steps:", *pinned] if pinned else []),
        short_term=memory.brief_lines(memory.tiers.pending) + memory.brief_lines(memory.tiers.short_term),
        fields=fields,
        observation="" if context.observation is None else as_text(context.observation),
        reworded=reworded,
    )


def _fields(context: CognitiveContext) -> tuple[dict[str, str], dict[str, str]]:
    """The custom fields as text, and the built-in ones that the context's own `summary` rewords."""
    if type(context).summary is CognitiveContext.summary:
        return {name: text for name in custom_fields(type(context)) if (text := field_text(context, name))}, {}
    own, usual = context.summary(), CognitiveContext.summary(context)
    built_in = ("goal", "tools", "skills", HISTORY, "disclosed_details")
    reworded = {name: own.get(name, "") for name in built_in if own.get(name) != usual.get(name)}
    return {name: str(text) for name, text in own.items() if name not in built_in and text}, reworded


def _visible_disclosures(context: CognitiveContext, memory: Memory, skills: list[int]) -> list[tuple[str, int]]:
    omitted, hidden = memory.shape.omitted, context.get_hidden_fields()
    return [
        (name, index)
        for name, index in disclosures(context)
        if name not in hidden and (index in skills if name == "skills" else name != HISTORY or index not in omitted)
    ]


def disclosed_item(context: CognitiveContext, name: str, index: int) -> DisclosedItem:
    text = disclosed_text(context, name, index)
    if name != "skills":
        return DisclosedItem(name, index, f"{name} {index} in full:\n{text}")
    files = files_of(context.skills[index])
    listed = ", ".join(files[:FILES_LISTED]) + (", ..." if len(files) > FILES_LISTED else "")
    if files and not began_before(3):
        text += f"\nIts folder, which the paths in it are relative to: {context.skills[index].metadata['folder']}"
    return DisclosedItem(name, index, f"{text}\nIts files, for read_skill_file: {listed}" if files else text)
