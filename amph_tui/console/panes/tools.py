"""Every call: its arguments, its state, how long it took, what came of it, and who allowed it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.content import Content

from amph_tui.console import details
from amph_tui.console.messages import ShowAgent
from amph_tui.console.panes.pane import Pane
from amph_tui.console.text import call_line, gist, safe_line
from amph_tui.console.widgets.agent_rows import agent_figures, agent_name
from amph_tui.console.widgets.paragraphs import placeholder_rows
from amph_tui.console.widgets.rows import Row, RowKey, Rows
from amph_tui.formats.display import counted, duration, stopwatch
from amph_tui.state.agent_tree import Branch, calls_in_order

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState
    from amph_tui.state.views import CallView

_SIGNS = {
    "proposed": ("○", "$muted", "proposed"),
    "held": ("?", "bold $warning", "held"),
    "approved": ("○", "$success", "approved"),
    "rejected": ("✗", "$operator", "rejected"),
    "dropped": ("–", "$muted", "dropped"),
    "running": ("▶", "$primary", "running"),
    "done": ("✓", "$success", ""),
    "failed": ("✗", "$error", ""),
    "unknown": ("!", "bold $error", "unknown"),
}
_RECENT = 8
"""Only this many of the latest calls show more than one line of streamed output."""


class ToolLog(Pane):
    TITLE = "Tool log"
    FOLLOWS = True

    _tree: Sequence[Branch] = ()
    """The entries, each of two rows, once there are sub-agents. Until then they are just the calls."""
    _tree_of: object = None

    def select_call(self, call: str) -> bool:
        """False if the call is not of the agent in view, or of one below it."""
        state = self.run.shown
        for entry in range(self._count(state)):
            if (branch := self._entry(entry)).kind == "call" and state.calls[branch.number].call == call:
                self.select(("entry", 2 * entry))
                self.focus()
                return True
        return False

    def captions(self, state: RunState, width: int) -> tuple[Content, Content]:
        calls = sum(branch.kind == "call" for branch in self._tree) if self._tree_of else len(state.calls)
        title = f"Tool log · {counted(calls, 'call')}" if calls else self.TITLE
        return Content(title), super().captions(state, width)[1]

    def _count(self, state: RunState) -> int:
        return len(self._tree) if self._tree_of else len(state.calls)

    def _entry(self, entry: int) -> Branch:
        return self._tree[entry] if self._tree_of else Branch(0, "call", entry)

    def _update_tree(self, state: RunState) -> None:
        """A sub-agent's call may be put in above the cursor, which must stay on its entry."""
        shape = (len(state.calls), len(state.contexts), state.focus) if len(state.contexts) > 1 else None
        if shape != self._tree_of:
            selected = self._entry(self.cursor[1] // 2) if self.cursor and self.cursor[0] == "entry" else None
            self._tree, self._tree_of = calls_in_order(state, state.focus) if shape else (), shape
            if selected and selected in self._tree:
                self.cursor = ("entry", 2 * self._tree.index(selected))

    def rows_of(self, state: RunState, width: int) -> Rows:
        now = self.run.app.clock() if self.run.live and not self.run.past else None
        self._update_tree(state)
        tree, count = self._tree, self._count(state)

        def row(number: int) -> Row:
            depth, kind, which = tree[number // 2] if tree else (0, "call", number // 2)
            indent, is_second = Content(" " * min(2 * depth, width // 3)), bool(number % 2)
            room = width - indent.cell_length
            if kind == "agent":
                left, right = _agent_line(state, which, room, is_second=is_second)
            elif is_second:
                left, right = Content("  ") + _outcome(state.calls[which]), _allowed(state.calls[which], width)
            else:
                call = state.calls[which]
                sign, style, _ = _SIGNS[call.state]
                left = Content.assemble((f"{sign} ", style), call_line(call.tool, call.arguments))
                right = _progress(call, now)
            return Row(("entry", number), indent + left, right, continues=is_second)

        rows, start = Rows(), 0
        for entry in range(max(0, count - _RECENT), count):
            depth, kind, which = self._entry(entry)
            if kind == "call" and (
                earlier := _streamed(state.calls[which], max(2, min(6, self.size.height // 3)))[:-1]
            ):
                rows.span("entry", range(start, 2 * entry + 1), row)
                for number, line in enumerate(earlier):
                    rows.add(
                        Row(("output", entry, number), Content("  " * (depth + 1)) + _output(line), continues=True)
                    )
                start = 2 * entry + 1
        rows.span("entry", range(start, 2 * count), row)
        has_no_tools = state.is_wrapped and state.last_think is not None and not state.context.exposures.get("tools")
        why = "The model is offered no tools." if has_no_tools else "No calls yet."
        return rows if rows else placeholder_rows(why if state.started else "")

    def open(self, key: RowKey) -> None:
        if key[0] != "entry":
            return
        state, (_, kind, which) = self.run.shown, self._entry(key[1] // 2)
        if kind == "agent":
            self.app.post_message(ShowAgent(which))
        else:
            call = state.calls[which]
            whose = f" of {state.title_of(call.context)}" if call.context else ""
            self.read(f"{call.tool} · call {call.call}{whose}", details.call_blocks(call), f"{call.call}.txt")


def _agent_line(state: RunState, number: int, room: int, *, is_second: bool) -> tuple[Content, Content]:
    if is_second:
        return Content("  ") + safe_line(state.contexts[number].run_goal, "$muted"), Content()
    name = Content.styled("↳ ", "$secondary") + agent_name(state, number)
    return name, agent_figures(state, number, room - name.cell_length - 1)


def _progress(call: CallView, now: float | None) -> Content:
    _, style, word = _SIGNS[call.state]
    if call.outcome and not word:
        return Content.styled(duration(call.outcome.seconds) if call.outcome.reused is None else "reused", "$muted")
    if call.state == "running" and now and call.started_at and now - call.started_at >= 1:
        word = stopwatch(now - call.started_at)
    return Content.styled(word, style)


def _streamed(call: CallView, most: int) -> list[str]:
    return call.output[-2000:].rstrip("\r\n").split("\n")[-most:] if call.output else []


def _output(line: str) -> Content:
    latest = line.rstrip("\r").rpartition("\r")[2]  # A progress bar redraws its line after a \r.
    return Content.styled("│ ", "$primary") + safe_line(latest, "$muted")


def _outcome(call: CallView) -> Content:
    if call.state == "rejected" and call.verdict:
        return safe_line(call.verdict.reason or "no reason given", "$muted")
    if call.outcome and call.state == "done":
        return safe_line(f"→ {gist(call.outcome.result)}", "$muted")
    if call.outcome and call.state == "failed":
        return safe_line(call.outcome.error, "$error")
    if call.output:
        return _output(_streamed(call, 1)[0])
    words = {"held": "waits for a verdict", "unknown": "may have happened", "dropped": "never ran", "running": "…"}
    return Content.styled(words.get(call.state, "not started"), "$muted")


def _allowed(call: CallView, width: int) -> Content:
    parts = [Content.styled("repeat", "$warning")] if call.repeated else []
    if verdict := call.verdict:
        by = details.decided_by(verdict, in_full=width >= 60)
        modified = "modified " if verdict.verdict == "modified" else ""
        parts.append(safe_line(f"{modified}by {by}", "$operator" if verdict.by == "operator" else "$secondary"))
    return Content(" ").join(parts)
