"""The rows of a sub-agent, as the history, the tool log and the tree of agents show it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual.content import Content

from amph_tui.console.text import call_line, safe_line
from amph_tui.console.widgets.rows import Row
from amph_tui.formats.display import counted
from amph_tui.protocol.stored_names import REASONING
from amph_tui.state.agent_tree import step_prefix

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState
    from amph_tui.state.views import StepView

SIGNS = {"running": ("▶ ", "$primary"), "done": ("✓ ", "$success"), "failed": ("✗ ", "$error")}
CALLS_SHOWN = 6
DOING = {"observe": "observing…", "think": "thinking…", "act": "acting…"}


def step_text(step: StepView) -> str:
    tools = ", ".join(call.tool for call in (step.data.calls or [])[:CALLS_SHOWN])
    said = step.data.content if step.data.content[:200].strip() else step.data.metadata.get(REASONING)
    return str(said or tools or "(no reasoning)")


def agent_name(state: RunState, number: int) -> Content:
    return Content.assemble(SIGNS[state.contexts[number].state], safe_line(state.title_of(number), "bold $secondary"))


def agent_figures(state: RunState, number: int, room: int) -> Content:
    """Its steps, tokens and cost, or as many of them as fit in `room` cells."""
    context = state.contexts[number]
    spent = context.spending if number else state.spending
    parts = [counted(context.steps, "step"), f"{spent.tokens:,} tok", *([spent.cost_text] if spent.cost else [])]
    while len(" · ".join(parts)) > room:
        parts.pop(0)
    return Content.styled(" · ".join(parts), "$muted")


def agent_rows(state: RunState, number: int, indent: int, width: int, most: int) -> list[Row]:
    """The agent, then its latest steps and what it is doing, in about `most` rows."""
    context, margin = state.contexts[number], " " * min(indent, width // 2)
    name = Content.assemble(margin, ("↳ ", "$secondary"), agent_name(state, number))
    figures = agent_figures(state, number, min(width - name.cell_length - 1, width // 3))
    rows = [Row(("agent", number), name + " " + safe_line(context.run_goal, "$muted"), figures)]
    history, own = context.history or 0, state.history_of(context)
    steps = own.steps if own.context == number else []  # A shared history shows them as its own.
    prefix, now = step_prefix(state, history) if own.context == number else "", []
    if context.state == "running" and most > 1:
        if context.stage:
            lead = Content.styled(f"{margin}  ● {prefix}{len(own.steps)} ", "$primary")
            now.append(Row(("inner", number, None), lead + _doing(state, number)))
        for inner in [each for each in state.open_contexts if state.contexts[each].parent == number][:most]:
            now += agent_rows(state, inner, indent + 4, width, (most - 2) // 2)
    for step in steps[len(steps) - min(len(steps), max(0, most - 1 - len(now))) :]:
        left = Content.styled(f"{margin}    {prefix}{step.index} ", "$muted") + safe_line(step_text(step), "$muted")
        rows.append(Row(("inner", number, step.index), left, Content.styled("✗" * step.failed, "$error")))
    return rows + now


def _doing(state: RunState, number: int) -> Content:
    context = state.contexts[number]
    calls = [call for call in state.open_calls.values() if call.context == number]
    if held := next((call for call in calls if call.state in ("held", "unknown")), None):
        return Content.styled("? ", "bold $warning") + call_line(held.tool, held.arguments)
    if upcoming := calls or (context.decision.calls if context.decision else ()):
        return Content.styled("→ ", "$primary") + call_line(upcoming[0].tool, upcoming[0].arguments)
    waits = state.status != "running"
    return safe_line(context.thought or ("waiting" if waits else DOING[context.stage or "think"]), "$muted")
