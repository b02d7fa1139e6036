"""The history as a tree of tiers and steps. Its cost depends on what is in view, not on the length of the run."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from textual import events
from textual.content import Content

from amph_tui.console import details
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.messages import SelectCall, SelectStep, ShowAgent, ShowText
from amph_tui.console.panes.latest_prompt import LatestPrompt
from amph_tui.console.panes.pane import Pane
from amph_tui.console.panes.steps import StepRows
from amph_tui.console.widgets.rows import Row, RowKey, Rows
from amph_tui.state.agent_tree import step_name, step_prefix
from amph_tui.state.file_history import changes_of

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState

_NAMES = {"long_term": "Long-term", "short_term": "Short-term", "working": "Working"}
_COLORS = {"long_term": "$tier-long", "short_term": "$tier-short", "working": "$tier-working"}
_EXPANDED_STEPS = 8
"""At most this many steps of working memory are expanded automatically."""


class HistoryPane(Pane):
    TITLE = "Cognitive history"
    FOLLOWS = True
    HINTS = ("detail", "collapse", "expand", "maximize")
    BINDINGS = [bind("collapse", "set_expanded(False)"), bind("expand", "set_expanded(True)")]

    def __init__(self, run: RunHandle, prompt: LatestPrompt, *, id: str) -> None:
        super().__init__(run, id=id)
        self._prompt = prompt
        self._open_tiers = {"short_term", "working"}
        self._chosen: defaultdict[int, dict[int, bool]] = defaultdict(dict)

    @property
    def _expanded(self) -> dict[int, bool]:
        """The steps of the history in view that the operator has folded or unfolded."""
        return self._chosen[self.run.shown.context.history or 0]

    @property
    def selected_step(self) -> int | None:
        return int(self.cursor[1]) if self.cursor and self.cursor[0] == "step" else None

    def rebuild(self) -> None:
        super().rebuild()
        self.run.selected_step = self.selected_step

    def select_step(self, index: int) -> None:
        tier = self.run.shown.history.tiers.of(index)
        self._open_tiers.add("long_term" if tier == "pending" else tier)
        self.select(("step", index))
        self.focus()

    def rows_of(self, state: RunState, width: int) -> Rows:
        tiers, height = state.history.tiers, self.size.height
        ranges = {"long_term": range(tiers.pending.stop), "short_term": tiers.short_term, "working": tiers.working}
        if (selected := self.selected_step) is not None and selected in ranges["long_term"]:
            self._open_tiers.add("long_term")  # The selected step has aged into this tier, and must stay visible.
        steps = StepRows(state, width, self._expanded)
        summary = steps.summary(2 if height >= 14 else 1) if height >= 9 or not self.following else []
        upcoming = steps.upcoming(max(1, min(8, height // 3)), height - len(ranges) - len(summary))
        room = height - len(ranges) - len(summary) - len(upcoming)
        reserve = min(len(tiers.short_term), 3)
        steps.expand_newest(tiers.working[-_EXPANDED_STEPS:], room - len(tiers.working) - reserve)

        # While the pane follows the run, old steps are hidden so that every tier stays in view.
        shown = {}
        for tier in reversed(ranges):
            indexes = ranges[tier] if tier in self._open_tiers else range(0)
            shown[tier] = steps.newest(indexes, room) if self.following and height >= 6 else indexes
            room -= steps.height(shown[tier])

        rows, tokens = Rows(), self._prompt.tokens(state)
        for tier, indexes in ranges.items():
            left_out = len(indexes) - len(shown[tier]) if tier in self._open_tiers else 0
            rows.add(self._heading(state, tier, indexes, left_out, tokens.get(tier, 0)))
            if tier == "long_term":
                rows.add(*summary)
            steps.add(rows, shown[tier], faded=tier != "working")
        rows.add(*upcoming)
        return rows

    def _heading(self, state: RunState, tier: str, indexes: range, left_out: int, tokens: int) -> Row:
        prefix = step_prefix(state, state.context.history or 0)
        first, last = f"{prefix}{indexes.start:,}", f"{prefix}{indexes.stop - 1:,}"
        span = f"steps {first}-{last}" if len(indexes) > 1 else f"step {first}"
        notes, sent = [span if indexes else "empty"], state.still_sent_whole
        if tier == "long_term" and state.history.compressing:
            notes.append("compressing…")
        elif tier != "working" and (whole := len(range(max(indexes.start, sent.start), min(indexes.stop, sent.stop)))):
            notes.append("sent whole" if whole == len(indexes) else f"{whole:,} sent whole")
        elif tier == "long_term" and (pending := len(state.history.tiers.pending)):
            notes.append(f"{pending:,} pending")
        elif left_out:
            notes.append(f"{left_out:,} folded")
        expanded = tier in self._open_tiers and left_out < max(1, len(indexes))
        arrow = "▾" if expanded else "▸"
        left = Content.assemble((f"{arrow} {_NAMES[tier]:<11}", f"bold {_COLORS[tier]}"), (", ".join(notes), "$muted"))
        size = f"~{tokens:,} tok" + (" with ≡" if tier == "working" and sent else "")
        fits = tokens and indexes and self.size.width - left.cell_length > max(12, len(size))
        return Row(("tier", tier), left, Content.styled(size if fits else "", "$muted"), expanded=expanded)

    def open(self, key: RowKey) -> None:
        state = self.run.shown
        if self.cursor is None and state.history.steps:
            key = ("step", len(state.history.steps) - 1)
        match key:
            case ("tier", tier):
                self.action_set_expanded(tier not in self._open_tiers)
            case ("agent", number) | ("inner", number, None):
                self.app.post_message(ShowAgent(number))
            case ("inner", number, index):
                self.app.post_message(SelectStep(index, number))
            case ("running", call):
                self.app.post_message(SelectCall(call))
            case ("step", index) | ("rest", index, _):
                step, name = state.history.steps[index], step_name(state, state.context.history or 0, index)
                blocks, title, file = details.step_blocks(state, step), f"S{name[1:]}", f"{name}.txt"
                if changes := changes_of(state, step):
                    from amph_tui.console.files.actions import show_with_diff

                    self.run.app.run_action_worker(show_with_diff(self.run, changes, ShowText(title, blocks, file)))
                else:
                    self.read(title, blocks, file)
            case ("conversation", *_):
                self.read("The conversation", details.conversation_blocks(state), "conversation.txt")
            case ("summary",):
                self.read("Long-term summary", details.summary_blocks(state), "summary.txt")
            case ("edit", seq):
                edit = next(edit for edit in state.edits if edit.event.seq == seq)
                self.read("The operator's edit", details.edit_blocks(edit), "edit.txt")
            case _:
                self.read("The step to come", details.thought_blocks(state), "thought.txt")

    def action_set_expanded(self, expanded: bool) -> None:
        match self.cursor:
            case ("tier", tier):
                self._open_tiers = self._open_tiers | {tier} if expanded else self._open_tiers - {tier}
            case ("step", index):
                self._expanded[index] = expanded
            case ("agent", number) if expanded:
                self.app.post_message(ShowAgent(number))
        self.rebuild()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.x < 4 and event.chain == 1:
            self.call_next(self._toggle)

    def _toggle(self) -> None:
        if (at := self.rows.find(self.cursor)) is not None:
            self.action_set_expanded(not self.rows[at].expanded)
