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
from amph_tui.console.widgets.paragraphs import paragraph, wrapped
from amph_tui.console.widgets.rows import Row, RowKey, Rows
from amph_tui.console.widgets.text_view import Block
from amph_tui.formats.attachments import as_typed
from amph_tui.formats.display import counted

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState
    from amph_tui.state.views import PhaseView

_STAGES = ("observe", "think", "act")
_PHASE_MARKS = {"running": ("▶ ", "$primary"), "done": ("✓ ", "$success"), "failed": ("✗ ", "$error")}


class GoalPane(Pane):
    TITLE = "Goal and phases"

    def __init__(self, run: RunHandle, prompt: LatestPrompt, column_height: Callable[[], int], *, id: str) -> None:
        super().__init__(run, id=id)
        self._prompt, self._column_height = prompt, column_height

    def captions(self, state: RunState, width: int) -> tuple[Content, Content]:
        mode = "" if state.mode == "agent" else f" · {state.mode}"
        return safe_line(self.TITLE + mode), self._prompt.gauge(state, width)

    def rows_of(self, state: RunState, width: int) -> Rows:
        column = self._column_height()
        room = column - 2 if self.has_class("-zoomed") else column * 55 // 100 - 2
        rest = [*_unit(state, width), *_fallback(state), *_fields(state), *_notes(state)]
        spare = room - len(rest) - min(len(state.phases), 3)
        goal = as_typed(state.goal) or ("No goal" if state.started else "")
        head = paragraph(("goal",), Content(), wrapped(goal, width, max(1, min(3, spare)), "bold"))
        return Rows([*head, *_phases(state, min(room - len(rest) - len(head), 60)), *rest])

    def open(self, key: RowKey) -> None:
        state = self.run.shown
        if key[0] == "field":
            self.read(key[1], [Block(pretty(state.context.fields.get(key[1])))], f"{key[1]}.txt")
        else:
            self.read(self.TITLE, details.goal_blocks(state), "goal.txt")


def _phases(state: RunState, room: int) -> list[Row]:
    """The open phases, and as many of the latest others as there is room for."""
    shown = {phase.number: phase for phase in state.open_phases}
    for phase in islice(reversed(state.phases.values()), max(room, 1)):
        if len(shown) < room - (len(state.phases) > room > 1):
            shown[phase.number] = phase
    rows = [_phase(shown[number], shown) for number in sorted(shown)]
    if (hidden := len(state.phases) - len(shown)) and len(rows) < room:
        rows.insert(0, Row(("phases",), Content.styled(f"… {hidden:,} earlier", "$muted")))
    return rows


def _phase(phase: PhaseView, shown: dict[int, PhaseView]) -> Row:
    depth = phase.depth if phase.parent in shown else 0
    goal = safe_line(phase.goal, "$muted" if phase.state == "done" else "")
    left = Content.assemble("  " * min(depth, 6), _PHASE_MARKS[phase.state], goal)
    return Row(
        ("phase", phase.number), left, Content.styled(counted(phase.steps, "step") if phase.steps else "", "$muted")
    )


def _unit(state: RunState, width: int) -> list[Row]:
    unit, rows, indent = state.unit, [], "  " * min(len(state.open_phases), 3)
    if unit:
        name = f"{state.context.agent} › {unit.name}" if state.active and state.context.agent else unit.name
        attempt = f"attempt {max(unit.attempt, 1):,} of {unit.max_attempts:,}"
        spent = Content.styled(f"! out of attempts ({unit.max_attempts:,})", "$warning")
        right = spent if unit.out_of_attempts else Content.styled(attempt, "$muted")
        rows.append(Row(("unit",), Content(indent) + safe_line(f"» {name}", "$secondary"), right))
    if unit or state.stage:
        cycle = Content(indent) + _cycle(state, brief=False)
        rows.append(Row(("cycle",), cycle if cycle.cell_length <= width else _cycle(state, brief=True)))
    return rows


def _cycle(state: RunState, *, brief: bool) -> Content:
    now = _STAGES.index(state.stage) if state.stage else len(_STAGES) if state.unit and state.unit.attempt else -1
    parts: list[Content | str | tuple[str, str]] = []
    for number, stage in enumerate(_STAGES):
        parts.append(" " if brief and number else "  ")
        if number == now:
            parts.append((f"● {stage}", "bold $primary"))
        else:
            parts += [("✓ ", "$success") if number < now else ("○ ", "$muted"), (stage, "$muted")]
        if stage == "think" and state.policies:
            *earlier, latest = (fired.policy for fired in state.policies)
            names = f"{latest} +{len(earlier)}" if brief and earlier else ", ".join([*earlier, latest])
            parts.append((f" ({names})", "$accent"))
    return Content.assemble(*parts)


def _fallback(state: RunState) -> list[Row]:
    rows = []
    for number, fallback in list(enumerate(state.fallbacks))[-3:]:
        what = f"repair {fallback.tool or 'a step'}" if fallback.kind == "repair" else "the agent took over"
        left = Content.assemble(safe_line(f"↳ {what}", "$warning"), " ", safe_line(fallback.error, "$muted"))
        rows.append(Row(("fallback", number), left))
    return rows


def _fields(state: RunState) -> list[Row]:
    context, rows = state.context, []
    fields = {name: value for name, value in context.fields.items() if name not in ("goal", "observation")}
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
