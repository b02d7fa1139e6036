"""The editor's list of everything in a context. Steps are made as they scroll into view."""

from __future__ import annotations

import functools

from textual.content import Content

from amph_tui.console.debugger.draft import Draft
from amph_tui.console.debugger.pages import GOAL, HISTORY
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.menu import title_row
from amph_tui.console.widgets.rows import Row, RowKey, Rows
from amph_tui.protocol.paths import EditPath, ItemPath, SkillPath, StepPath, ToolPath
from amph_tui.state.agent_tree import step_number
from amph_tui.state.run_state import RunState

_TIER_COLORS = {"working": "$tier-working", "short_term": "$tier-short"}


def outline(state: RunState, draft: Draft, invalid: RowKey | None) -> Rows:
    context, history = state.context, state.history
    changed = {entry.page for entry in draft.entries.values()}

    def row(key: RowKey, label: str | Content, aside: str = "") -> Row:
        mark = ("✗", "bold $error") if key == invalid else ("✎", "bold $operator") if key in changed else " "
        return Row(key, Content.assemble(mark, " ", label), Content.styled(aside, "$muted"))

    def switch(path: EditPath, now: bool) -> bool:
        entry = draft.entries.get((str(path), "run"))
        return bool(entry.typed) if entry else now

    def item(exposure: str, index: int) -> Row:
        one = context.exposures[exposure][index]
        if exposure == "tools":
            on = switch(ToolPath(one.name), one.enabled)
        else:
            path = SkillPath(one.name, "disclosed") if exposure == "skills" else ItemPath(exposure, index)
            on = switch(path, (exposure, index) in context.disclosed_in)
        label = Content.assemble(("● ", "$success") if on else ("○ ", "$muted"), safe_line(one.name))
        return row((f"of {exposure}", index), label, "off" if exposure == "tools" and not on else "")

    def step(index: int) -> Row:
        data, shape = history.steps[index].data, history.shape
        out = switch(StepPath(index, "omitted"), index in shape.omitted)
        pinned = switch(StepPath(index, "pinned"), index in shape.pinned)
        number = (
            f"{step_number(state, context.history or 0, index)} ",
            _TIER_COLORS.get(history.tiers.of(index), "$tier-long"),
        )
        text = safe_line(data.content or ", ".join(call.tool for call in data.calls or ()), "$muted" * out)
        return row(("step", index), Content.assemble(number, text), "out" if out else "pin" * pinned)

    rows = Rows()
    rows.add(
        row(GOAL, "Goal and fields" if context.own_fields else "Goal"),
        row(("instructions",), "Instructions"),
        *([] if state.is_wrapped else [row(("observation",), "Observation")]),
        row(("notes",), "Notes", str(len(state.notes) or "")),
        row(("model",), "Model"),
    )
    own = [name for name in context.layered if name not in ("skills", "tools", HISTORY)]
    for exposure in ("tools",) if state.is_wrapped else ("tools", "skills", *own):
        items = range(len(context.exposures.get(exposure, ())))
        if items or exposure == "skills":
            rows.add(title_row(exposure if exposure in own else exposure.capitalize()))
        rows.span(f"of {exposure}", items, functools.partial(item, exposure))
        if exposure == "skills":
            rows.add(row(("add_skill",), "+ Add from a file"))
    rows.add(title_row("History", "newest first"), row(("tiers",), "Tiers, compress"), row(("summary",), "Summary"))
    rows.span("step", range(len(history.steps) - 1, -1, -1), step)
    return rows
