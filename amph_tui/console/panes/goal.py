"""The goal, the phases, where the cycle is, and the context's fields."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING

from textual.content import Content

from amph_tui.console import details
from amph_tui.console.handle import RunHandle
from amph_tui.console.panes.latest_prompt import LatestPrompt
from amph_tui.console.panes.pane import Pane
from amph_tui.console.text import gist, pretty, safe_line
from amph_tui.console.widgets.agent_rows import SIGNS, agent_figures, agent_name
from amph_tui.console.widgets.paragraphs import paragraph, wrapped
from amph_tui.console.widgets.rows import Row, RowKey, Rows
from amph_tui.console.widgets.text_view import Block
from amph_tui.formats.attachments import as_typed
from amph_tui.formats.display import POLICY_NAMES, counted

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState
    from amph_tui.state.views import PhaseView

_STAGES = ("observe", "think", "act")


class GoalPane(Pane):
    TITLE = "Goal and phases"

    def __init__(self, run: RunHandle, prompt: LatestPrompt, column_height: Callable[[], int], *, id: str) -> None:
        super().__init__(run, id=id)
        self._prompt, self._column_height = prompt, column_height

    def captions(self, state: RunState, width: int) -> tuple[Content, Content]:
        mode = "" if state.mode == "agent" or state.focus else f" · {state.mode}"
        return safe_line(self.TITLE + mode), self._prompt.gauge(state, width)

    def rows_of(self, state: RunState, width: int) -> Rows:
        column = self._column_height()
        room = column - 2 if self.has_class("-zoomed") else column * 55 // 100 - 2
        context, phases = state.context, state.phases
        if len(state.contexts) > 1:
            phases = {number: phase for number, phase in phases.items() if phase.context == state.focus}
        rest = [*_unit(state, width), *_fallback(state), *_fields(state), *_notes(state)]
        above = _sub_agent(state, width) if state.focus else []
        room -= len(rest) + len(above)
        goal = as_typed(context.run_goal) or ("No goal" if state.started else "")
        head = paragraph(("goal",), Content(), wrapped(goal, width, max(1, min(3, room - min(len(phases), 3))), "bold"))
        return Rows([*above[:1], *head, *_phases(state, phases, min(room - len(head), 60)), *rest, *above[1:]])

    def open(self, key: RowKey) -> None:
        state = self.run.shown
        if key[0] == "field":
            self.read(key[1], [Block(pretty(state.context.fields.get(key[1])))], f"{key[1]}.txt")
        else:
            self.read(self.TITLE, details.goal_blocks(state), "goal.txt")


def _sub_agent(state: RunState, width: int) -> list[Row]:
    name, answer = agent_name(state, state.focus), state.context.answer
    rows = [Row(("agent",), name, agent_figures(state, state.focus, width - name.cell_length - 1))]
    return [*rows, Row(("answer",), safe_line(f"« {answer}", "$success"))] if answer else rows


def _phases(state: RunState, phases: dict[int, PhaseView], room: int) -> list[Row]:
    """The open phases, and as many of the latest others as there is room for."""
    shown = {phase.number: phase for phase in state.open_phases if phase.number in phases}
    for phase in islice(reversed(phases.values()), max(room, 1)):
        if len(shown) < room - (len(phases) > room > 1):
            shown[phase.number] = phase
    rows = [_phase(shown[number], shown) for number in sorted(shown)]
    if (hidden := len(phases) - len(shown)) and len(rows) < room:
        rows.insert(0, Row(("phases",), Content.styled(f"… {hidden:,} earlier", "$muted")))
    return rows


def _phase(phase: PhaseView, shown: dict[int, PhaseView]) -> Row:
    depth = phase.depth if phase.parent in shown else 0
    goal = safe_line(phase.goal, "$muted" if phase.state == "done" else "")
    left = Content.assemble("  " * min(depth, 6), SIGNS[phase.state], goal)
    return Row(
        ("phase", phase.number), left, Content.styled(counted(phase.steps, "step") if phase.steps else "", "$muted")
    )


def _unit(state: RunState, width: int) -> list[Row]:
    unit, rows, indent = state.unit, [], "  " * min(sum(it.context == state.focus for it in state.open_phases), 3)
    if unit:
        attempt = f"attempt {max(unit.attempt, 1):,} of {unit.max_attempts:,}"
        spent = Content.styled(f"! out of attempts ({unit.max_attempts:,})", "$warning")
        right = spent if unit.out_of_attempts else Content.styled(attempt, "$muted")
        rows.append(Row(("unit",), Content(indent) + safe_line(f"» {unit.name}", "$secondary"), right))
    if unit or state.context.stage:
        cycle = Content(indent) + _cycle(state, brief=False)
        rows.append(Row(("cycle",), cycle if cycle.cell_length <= width else _cycle(state, brief=True)))
    return rows


def _cycle(state: RunState, *, brief: bool) -> Content:
    at, has_begun = state.context.stage, state.unit and state.unit.attempt
    now = _STAGES.index(at) if at else len(_STAGES) if has_begun else -1
    parts: list[Content | str | tuple[str, str]] = []
    for number, stage in enumerate(_STAGES):
        parts.append(" " if brief and number else "  ")
        if number == now:
            parts.append((f"● {stage}", "bold $primary"))
        else:
            parts += [("✓ ", "$success") if number < now else ("○ ", "$muted"), (stage, "$muted")]
        if stage == "think" and state.context.policies:
            *earlier, latest = (POLICY_NAMES[fired.policy] for fired in state.context.policies)
            names = f"{latest} +{len(earlier)}" if brief and earlier else ", ".join([*earlier, latest])
            parts.append((f" ({names})", "$accent"))
    return Content.assemble(*parts)


def _fallback(state: RunState) -> list[Row]:
    rows = []
    for number, fallback in list(enumerate(state.fallbacks))[-3:] if not state.focus else ():
        what = f"repair {fallback.tool or 'a step'}" if fallback.kind == "repair" else "the agent took over"
        left = Content.assemble(safe_line(f"↳ {what}", "$warning"), " ", safe_line(fallback.error, "$muted"))
        rows.append(Row(("fallback", number), left))
    return rows


def _fields(state: RunState) -> list[Row]:
    context, rows = state.context, []
    fields = context.own_fields
    if context.fields.get("observation") is not None:
        fields["observation"] = context.fields["observation"]
    column = min(18, max(map(len, fields), default=0))
    for name, value in fields.items():
        changed = name in context.changed_in and context.changed_in[name] >= state.cycle - 1
        hidden = name != "observation" and context.schema.get("properties", {}).get(name, {}).get("display") is False
        label = safe_line(name, "$muted")
        shown = safe_line("–" if value in (None, "") else gist(value), "$accent" if changed else "")
        left = Content.assemble(label, " " * max(2, column + 2 - label.cell_length), shown)
        marks = Content.assemble(("hidden " * hidden, "$muted"), ("changed" * changed, "$accent")).rstrip()
        rows.append(Row(("field", name), left, marks))
    return rows


def _notes(state: RunState) -> list[Row]:
    restores = (edit for edit in state.edits if edit.is_about_a_restore) if state.notes else ()
    of_restores = [change.value for edit in restores for change in edit.event.changes]
    latest = list(islice((note for note in reversed(state.notes.items()) if note[1] not in of_restores), 2))
    return [Row(("note", number), safe_line(f"✎ {text}", "$operator")) for number, text in reversed(latest)]
