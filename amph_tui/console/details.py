"""Steps, calls, skills and edits in full, for a `TextView`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from amph_tui.console.text import pretty
from amph_tui.console.widgets.text_view import Block, heading
from amph_tui.formats.display import POLICY_NAMES, counted, duration
from amph_tui.protocol.stored_names import REASONING
from amph_tui.state.agent_tree import path_of

if TYPE_CHECKING:
    from amph_tui.protocol.events import ApprovalResolved
    from amph_tui.protocol.records import StepData
    from amph_tui.state.run_state import RunState
    from amph_tui.state.views import CallView, EditView, StepView

_TIERS = {
    "working": "working memory: the model sees its reasoning, calls and results",
    "short_term": "short-term memory: the model sees its reasoning, without results",
    "pending": "long-term memory, not yet compressed: the model sees one line",
    "long_term": "long-term memory: the model sees only the summary",
}


def argument_blocks(arguments: dict[str, Any], column: int = 0) -> list[Block]:
    column = column or min(20, max(map(len, arguments), default=0))
    return [Block(_argument(value), label=f"{name:<{column}}  ") for name, value in arguments.items()]


def _argument(value: Any) -> str:
    return f'"{value}"' if isinstance(value, str) else pretty(value) if _is_nested(value) else _flat(value)


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list) and len(_flat(value)) > 60


def _flat(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def decided_by(verdict: ApprovalResolved, *, in_full: bool = True) -> str:
    if verdict.by == "rule":
        return f"rule: {verdict.rule}" if verdict.rule and in_full else "rule"
    return "--yes" if verdict.by == "flag" else verdict.who or "operator"


def step_blocks(state: RunState, step: StepView) -> list[Block]:
    shape = state.history.shape
    tier = _TIERS[state.history.tiers.of(step.index)]
    if step.index in state.still_sent_whole:
        tier = f"{tier.partition(':')[0]}, but still sent whole, since that costs less than rewriting the prompt"
    facts = [f"Cycle {step.cycle:,}. In {tier}."]
    if step.phase is not None:
        facts.append(f"Phase: {state.phases[step.phase].goal}")
    facts += ["The model acquired it in full."] * step.acquired
    facts += ["The operator pinned it, so the model sees all of it."] * (step.index in shape.pinned)
    facts += ["The operator left it out of the prompt."] * (step.index in shape.omitted)
    blocks = [Block("\n".join(facts), "$muted"), *_step_data(step.data, "")]
    for call in step.data.calls or () if step.failed else ():
        if (view := state.calls_by_id.get(call.call)) and view.outcome and view.outcome.traceback:
            blocks += [heading(f"Traceback of {call.tool}"), Block(view.outcome.traceback)]
    return blocks + (_step_data(step.original, "Before the operator's edit: ") if step.original else [])


def _step_data(data: StepData, prefix: str) -> list[Block]:
    metadata = dict(data.metadata)
    blocks = [heading(f"{prefix}Reasoning")]
    blocks += [Block(str(metadata.pop(REASONING)), "italic $muted")] if REASONING in metadata else []
    blocks += [Block(data.content or "(none)")] if data.content or len(blocks) == 1 else []
    for call in data.calls or ():
        blocks += [heading(f"{prefix}{'✓' if call.success else '✗'} {call.tool}"), *argument_blocks(call.arguments)]
        blocks.append(Block(pretty(call.result), label="→ ") if call.success else Block(call.error or "", "$error"))
    if data.result is not None:
        blocks += [heading(f"{prefix}Result"), Block(pretty(data.result))]
    if metadata:
        blocks += [heading(f"{prefix}Metadata"), Block(pretty(metadata), "$muted")]
    return blocks


def call_blocks(call: CallView) -> list[Block]:
    took = f" in {duration(call.outcome.seconds)}" if call.outcome else ""
    facts = [f"Cycle {call.cycle:,}. State: {call.state}{took}."]
    if call.outcome and call.outcome.reused is not None:
        facts.append("It did not run here. The result is from the run that this one is a fork of.")
    if verdict := call.verdict:
        reason = f": {verdict.reason}" if verdict.reason else ""
        facts.append(f"{verdict.verdict.capitalize()} by {decided_by(verdict)}{reason}")
    elif call.state in ("running", "done"):
        facts.append("It needed no approval.")
    facts += ["It repeats a call that had just succeeded."] * call.repeated
    blocks = [Block("\n".join(facts), "$muted"), heading("Arguments")]
    blocks += argument_blocks(call.arguments) or [Block("(none)", "$muted")]
    if call.request and call.request.arguments != call.arguments:
        blocks += [heading("As the model proposed them"), *argument_blocks(call.request.arguments)]
    elif call.request and call.request.preview:
        blocks += [heading("Preview"), *preview_blocks(call)]
    if call.outcome and call.outcome.success:
        blocks += [heading("Result"), Block(pretty(call.outcome.result))]
    elif call.outcome:
        blocks += [heading("Error"), Block(call.outcome.error or "", "$error")]
        blocks += [heading("Traceback"), Block(call.outcome.traceback)] if call.outcome.traceback else []
    elif call.output:
        blocks += [heading("Output so far"), Block(call.output)]
    return blocks


def preview_blocks(call: CallView) -> list[Block]:
    preview = call.request.preview if call.request else None
    if preview is None:
        return []
    folder, newline, command = preview.text.partition("\n")
    if preview.kind == "command" and newline and folder.startswith("# "):
        return [Block(folder, "$muted"), Block(command, "bold", "command")]
    return [Block(preview.text, "bold" if preview.kind == "command" else "", preview.kind)]


def held_blocks(call: CallView) -> list[Block]:
    """Everything that will run if a held call is approved."""
    preview, arguments = preview_blocks(call), call.arguments
    if call.state == "unknown" or not preview:
        return argument_blocks(arguments) or [Block("No arguments.", "$muted")]
    if preview[-1].kind == "text":
        column = min(20, max(map(len, ["Preview", *arguments])))
        shown = Block(preview[-1].text, "$secondary", label=f"{'Preview':<{column}}  ", label_style="$secondary")
        return [*argument_blocks(arguments, column), shown]
    if preview[-1].kind == "command":
        arguments = {name: value for name, value in arguments.items() if value != preview[-1].text}
    return [*preview, *argument_blocks(arguments)]


def item_blocks(state: RunState, field: str, index: int) -> list[Block]:
    item, cycle = state.context.exposures[field][index], state.context.disclosed_in.get((field, index))
    if cycle is not None:
        seen = f"Disclosed in cycle {cycle:,}: the model sees all of it."
    elif (field, index) in state.context.once_disclosed:
        seen = "Disclosed earlier, as in another phase. Now the model sees only its name and description."
    elif field == "skills" or field in state.context.layered:
        seen = "Not disclosed: the model sees only its name and description."
    else:
        seen = "The model always sees it."
    blocks = [Block(seen, "$muted")]
    for title, text in (("Description", item.description), ("Content", item.content)):
        blocks += [heading(title), Block(text)] if text else []
    return blocks


def goal_blocks(state: RunState) -> list[Block]:
    context = state.context
    if state.focus:
        blocks = [heading(f"The goal of {path_of(state, state.focus)}"), Block(context.run_goal or "(none)")]
        blocks += [heading("Its answer"), Block(context.answer)] if context.answer else []
    elif state.follow_ups:
        blocks = conversation_blocks(state)
    else:
        blocks = [heading("The run's goal"), Block(state.goal or "(none)")]
    if phases := [phase for phase in state.phases.values() if phase.context == state.focus]:
        blocks.append(heading("Phases"))
    for phase in phases:
        label = f"{'  ' * phase.depth}{phase.state:<8}"
        blocks.append(Block(f"{phase.goal} ({counted(phase.steps, 'step')})", label=label))
    for fallback in state.fallbacks:
        what = f"The model repairs {fallback.tool or 'a step'}" if fallback.kind == "repair" else "The agent takes over"
        blocks += [heading(f"Fallback: {what}"), Block(fallback.error)]
    if state.notes:
        blocks += [heading("Notes"), *(Block(text, label="✎ ") for text in state.notes.values())]
    if state.context.instructions:
        blocks += [heading("The worker's instructions"), Block(state.context.instructions)]
    return blocks


def conversation_blocks(state: RunState) -> list[Block]:
    blocks, ending = [], state.awaiting or state.finished
    pairs = [(each.earlier_goal, each.earlier_answer) for each in state.follow_ups]
    for number, (goal, answer) in enumerate([*pairs, (state.goal, ending.answer if ending else None)], start=1):
        blocks += [heading(f"Goal {number}"), Block(goal, "bold")]
        blocks += [Block(answer, label="« ", label_style="$success")] if answer else []
    return blocks


def thought_blocks(state: RunState) -> list[Block]:
    blocks = []
    for fired in state.context.policies:
        acquired = ", ".join(item.name or f"{item.field} {item.index}" for item in fired.acquired)
        blocks += [heading(POLICY_NAMES[fired.policy].capitalize()), Block(fired.text or acquired)]
    return [*blocks, heading("Reasoning"), Block(state.context.thought or "(none yet)")]


def summary_blocks(state: RunState) -> list[Block]:
    shape = state.history.shape
    about = f"What the model sees of the first {counted(shape.compressed_count, 'step')}."
    return [Block(about, "$muted"), heading("Summary"), Block(shape.compressed_summary)]


def edit_blocks(edit: EditView) -> list[Block]:
    blocks = [Block(f"Made before step {edit.before_step:,}." + " Undone since." * edit.undone, "$muted")]
    for change in edit.event.changes:
        blocks += [heading(change.field), Block(pretty(change.previous), "$muted", label="was  ")]
        blocks.append(Block(pretty(change.value), label="now  "))
    return blocks
