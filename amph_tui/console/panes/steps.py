"""The rows of steps, of the operator's edits between them, and of the step to come."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

from textual.content import Content

from amph_tui.console.panes.latest_prompt import reply_under_way
from amph_tui.console.text import call_line, gist, safe_line
from amph_tui.console.widgets.agent_rows import CALLS_SHOWN, DOING, agent_rows, step_text
from amph_tui.console.widgets.painting import clip
from amph_tui.console.widgets.paragraphs import paragraph, wrapped
from amph_tui.console.widgets.rows import Row, Rows
from amph_tui.formats.attachments import as_typed
from amph_tui.formats.display import POLICY_NAMES, counted
from amph_tui.state.agent_tree import step_prefix
from amph_tui.state.file_history import changes_of

if TYPE_CHECKING:
    from amph_tui.protocol.records import AppliedChange, CallData
    from amph_tui.state.run_state import RunState
    from amph_tui.state.views import CallView, EditView, StepView

_AGENTS_LISTED = 200
"""Of the sub-agents that no call ran, the latest this many are listed between the steps."""
_ROWS_OF_AN_AGENT = 4


class StepRows:
    def __init__(self, state: RunState, width: int, chosen: dict[int, bool]) -> None:
        """`chosen` says, for each step that the user has expanded or collapsed, whether it is expanded."""
        self._state, self._width, self._steps = state, width, state.history.steps
        self._chosen, self._sent_whole = chosen, state.still_sent_whole
        self._prefix = step_prefix(state, state.context.history or 0)
        self._digits = len(str(len(self._steps)))
        self._expanded = {i: self._in_full(i) for i, wanted in chosen.items() if wanted and i < len(self._steps)}
        self._between = _conversation(state) if not state.context.history else {}
        """The rows before each step: goals, answers and the operator's edits."""
        for edit in state.edits:
            if (edit.history or 0) == (state.context.history or 0):
                self._between.setdefault(edit.before_step, []).append(_edit(edit))
        here = (state.focus, None, state.context.history or 0)
        started_by_code = [
            (number, agent.under.step, _ROWS_OF_AN_AGENT if agent.state == "running" else 1)
            for number, agent in state.contexts.items()
            if agent.under and (agent.parent, agent.call, agent.under.history) == here
        ]
        for number, step, most in started_by_code[-_AGENTS_LISTED:]:
            self._between.setdefault(step, []).extend(agent_rows(state, number, 2, width, most))

    def expand_newest(self, indexes: range, spare: int) -> None:
        for index in reversed(indexes):
            spare -= len(self._between.get(index, ()))
            if index not in self._chosen:
                if len(rows := self._in_full(index)) - 1 > spare and self._state.contexts_in_call:
                    rows = self._in_full(index, for_an_agent=1)
                if (spare := spare - len(rows) + 1) < 0:
                    return
                self._expanded[index] = rows

    def height(self, indexes: range) -> int:
        between = sum(len(rows) for index, rows in self._between.items() if index in indexes)
        return len(indexes) + between + sum(len(rows) - 1 for i, rows in self._expanded.items() if i in indexes)

    def newest(self, indexes: range, room: int) -> range:
        """As many of the last of these steps as fit in `room` rows."""
        indexes = indexes[max(0, len(indexes) - max(room, 0)) :]
        while indexes and self.height(indexes) > room:
            indexes = indexes[1:]
        return indexes

    def add(self, rows: Rows, indexes: range, *, faded: bool) -> None:
        def collapsed(index: int) -> Row:
            step = self._steps[index]
            text = safe_line(step_text(step), "strike $muted" if self._omitted(index) else "$muted" if faded else "")
            return Row(("step", index), self._lead(index, "▸") + text, self._marks(step))

        start = indexes.start
        for index in sorted(i for i in self._between.keys() | self._expanded.keys() if i in indexes):
            rows.span("step", range(start, index), collapsed)
            rows.add(*self._between.get(index, ()), *self._expanded.get(index) or [collapsed(index)])
            start = index + 1
        rows.span("step", range(start, indexes.stop), collapsed)

    def summary(self, most: int) -> list[Row]:
        history = self._state.history
        if not history.shape.compressed_summary:
            return []
        mark = Content.styled("✎ edited" if history.summary_edited else "", "$operator")
        lines = wrapped(history.shape.compressed_summary, self._width - 4 - mark.cell_length, most, "italic $muted")
        return paragraph(("summary",), Content.styled("  ≡ ", "$tier-long"), lines, mark)

    def upcoming(self, most: int, room: int) -> list[Row]:
        """What has happened since the last step: edits, policy rounds, the reasoning as it streams, and sub-agents.

        The agent's own part takes about `most` rows, and all of it about `room`.
        """
        state, context = self._state, self._state.context
        rows = list(self._between.get(len(self._steps), ()))
        calls = [call for call in state.open_calls.values() if call.context == state.focus]
        if not (context.stage or self._agents_of(calls)) or (state.finished and not (context.thought or calls)):
            return rows
        for fired in context.policies if most > 2 or not context.thought else ():
            text = fired.text or ", ".join(item.name or f"{item.field} {item.index}" for item in fired.acquired)
            left = Content.assemble((f"  ◆ {POLICY_NAMES[fired.policy]} ", "$accent"), safe_line(text, "$muted"))
            rows.append(Row(("policy", fired.policy), left))
        lead = Content.styled(f"  ● {self._number(len(self._steps))} ", "$primary")
        streaming = reply_under_way(state) is not None
        if with_agents := self._calls_with_agents(calls):
            most, pending = 1, []
        else:
            pending = self._pending_calls(calls)[: max(1, most - 1)]
        lines = []
        if context.thought.strip():
            width = self._width - lead.cell_length - 1
            lines = wrapped(context.thought, width, max(1, most - len(pending)), tail=streaming)
            lines[-1] += Content.styled("▌" if streaming else "", "$primary")
        elif not pending:
            idle = (state.status != "running" or state.progress) and not streaming
            lines = [Content.styled("waiting" if idle else DOING[context.stage or "act"], "$muted")]
        rows += paragraph(("thought",), lead, lines + pending)
        share = (room - len(rows)) // max(1, len(with_agents)) - 1
        for call in with_agents:
            line = Content.styled(" " * lead.cell_length + "→ ", "$primary") + call_line(call.tool, call.arguments)
            rows += [Row(("running", call.call), line), *self._agents_under(call.call, lead.cell_length, share)]
        return rows

    def _pending_calls(self, open_calls: list[CallView]) -> list[Content]:
        """The calls that the pending decision will run, unless the approval card shows them."""
        state, decision = self._state, self._state.context.decision
        if any(call.context == state.focus for call in state.held) and state.context.thought.strip():
            return []
        upcoming = [call_line(call.tool, call.arguments) for call in open_calls or (decision.calls if decision else ())]
        if state.paused and decision and decision.finish:
            upcoming.append(Content("finish"))
        return [Content.styled("→ ", "$primary") + line for line in upcoming]

    def _calls_with_agents(self, open_calls: list[CallView]) -> list[CallView]:
        """The calls of the step to come that run agents, with those of its calls that have already ended."""
        state = self._state
        if not state.contexts_in_call:
            return []
        groups = {call.place for call in open_calls}
        latest = (state.calls_by_id[call] for call in islice(reversed(state.contexts_in_call), _AGENTS_LISTED))
        return [call for call in latest if call.place in groups][::-1]

    def _agents_of(self, calls: Iterable[CallView | CallData]) -> list[int]:
        return [number for call in calls for number in self._state.contexts_in_call.get(call.call, ())]

    def _agents_under(self, call: str, indent: int, most: int) -> list[Row]:
        numbers = self._state.contexts_in_call.get(call, ())[-_AGENTS_LISTED:]
        share = min(_ROWS_OF_AN_AGENT + 2, most // max(1, len(numbers)))
        return [row for number in numbers for row in agent_rows(self._state, number, indent, self._width, share)]

    def _number(self, index: int) -> str:
        return f"{self._prefix}{index}".rjust(len(self._prefix) + self._digits)

    def _lead(self, index: int, arrow: str) -> Content:
        return Content.styled(f"  {arrow} {self._number(index)} ", "$muted")

    def _omitted(self, index: int) -> bool:
        return index in self._state.history.shape.omitted

    def _marks(self, step: StepView) -> Content:
        open_now = ("cognitive_history", step.index) in self._state.context.disclosed_in
        changed = sum(each.count for each in changes_of(self._state, step))
        agents = len(self._agents_of(step.data.calls or ())) if self._state.contexts_in_call else 0
        marks = [
            ("↳", counted(agents, "agent"), "$secondary", agents),
            ("✗", "", "$error", any(not call.success for call in step.data.calls or ())),
            ("±", counted(changed, "file"), "$secondary", changed),
            ("◆", "acquired", "$accent" if open_now else "$muted", step.acquired or open_now),
            ("✎", "edited", "$operator", step.original is not None),
            ("▲", "pinned", "$operator", step.index in self._state.history.shape.pinned),
            ("≡", "whole", "$muted", step.index in self._sent_whole and not self._omitted(step.index)),
            ("×", "omitted", "$operator", self._omitted(step.index)),
        ]
        marks = [mark for mark in marks if mark[3]]
        with_words = self._width >= 30 + 11 * len(marks)
        return Content(" ").join(
            Content.styled(f"{sign} {word}".strip() if with_words else sign, style) for sign, word, style, _ in marks
        )

    def _in_full(self, index: int, for_an_agent: int = _ROWS_OF_AN_AGENT * 2) -> list[Row]:
        step, lead = self._steps[index], self._lead(index, "▾")
        marks = self._marks(step)
        width = self._width - lead.cell_length
        style = "strike $muted" if self._omitted(index) else ""
        lines = wrapped(step_text(step), max(8, width - marks.cell_length - bool(marks)), 3, style)
        calls = step.data.calls or []
        nested: dict[int, list[Row]] = {}
        for call in calls[:CALLS_SHOWN]:
            sign = ("✓ ", "$success") if call.success else ("✗ ", "$error")
            result = safe_line(gist(call.result), "$muted") if call.success else safe_line(call.error, "$error")
            called = clip(call_line(call.tool, call.arguments), max(width * 3 // 5, width - result.cell_length - 5))
            lines.append(Content.assemble(sign, called, (" → ", "$muted"), result))
            nested[len(lines)] = self._agents_under(call.call, lead.cell_length, for_an_agent)
        if len(calls) > CALLS_SHOWN:
            lines.append(Content.styled(f"… {len(calls) - CALLS_SHOWN:,} more", "$muted"))
        if files := [file.label for each in changes_of(self._state, step) for file in each.files[:20]]:
            lines.append(safe_line(f"± {', '.join(files)}", "$secondary"))
        if step.data.result is not None:
            lines.append(safe_line(f"→ {gist(step.data.result)}", "$muted"))
        rows: list[Row] = []
        for number, row in enumerate(paragraph(("step", index), lead, lines, marks, expanded=True), start=1):
            is_after_an_agent = bool(nested.get(number - 1))
            rows.append(row._replace(key=("rest", index, number), continues=False) if is_after_an_agent else row)
            rows += nested.get(number, ())
        return rows


def _conversation(state: RunState) -> dict[int, list[Row]]:
    """Each goal, once there is more than one. An answer needs a row only if it is not the text of the step above."""
    rows: dict[int, list[Row]] = {}
    steps = state.histories[0].steps

    def add(before_step: int, number: int, sign: str, text: str, style: str) -> None:
        row = Row(("conversation", number, sign), Content("  ") + safe_line(f"{sign} {as_typed(text[:300])}", style))
        rows.setdefault(before_step, []).append(row)

    for number, follow_up in enumerate(state.follow_ups):
        at, answer = follow_up.before_step, follow_up.earlier_answer
        if not number:
            add(0, -1, "»", follow_up.earlier_goal, "bold $secondary")
        if answer and not (0 < at <= len(steps) and steps[at - 1].data.content == answer):
            add(at, number, "«", answer, "$success")
        add(at, number, "»", follow_up.goal, "bold $secondary")
    return rows


def _edit(edit: EditView) -> Row:
    verb = "undo: " if edit.event.undoes is not None else ""
    text = f"  ✎ {verb}{'; '.join(_change(change) for change in edit.event.changes[:8])}"
    left = Content("  ") + safe_line(text, "strike $muted" if edit.undone else "$operator")
    return Row(("edit", edit.event.seq), left, safe_line("undone" if edit.undone else edit.event.who or "", "$muted"))


def _change(change: AppliedChange) -> str:
    from amph_tui.protocol.paths import NotePath, parse_path  # not needed for the first frame

    if isinstance(parse_path(change.field), NotePath):
        return "note removed" if change.value is None else f"note: {gist(change.value)}"
    return f"{change.field} → {gist(change.value)}"
