"""Skills, and the items of the user's own exposures, with the disclosed ones highlighted."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from textual.content import Content

from amph_tui.console import details
from amph_tui.console.panes.pane import Pane
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.paragraphs import placeholder_rows
from amph_tui.console.widgets.rows import Row, RowKey, Rows

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState

_BUILT_IN = ("tools", "skills", "cognitive_history")
_EARLIER = Content.styled("earlier", "$muted")


class SkillsPane(Pane):
    TITLE = "Skills"

    _disclosed: frozenset[tuple[str, int]] = frozenset()

    def rebuild(self) -> None:
        """Bring what has just been disclosed into view, unless the user is reading here."""
        super().rebuild()
        if self.run.begun:
            before, self._disclosed = self._disclosed, frozenset(self.run.shown.context.disclosed_in)
            fresh = [(f"item:{field}", index) for field, index in sorted(self._disclosed - before)]
            if not self.has_focus and (key := next((key for key in fresh if self.rows.find(key) is not None), None)):
                self.call_after_refresh(self.reveal, key)

    def captions(self, state: RunState, width: int) -> tuple[Content, Content]:
        total = len(state.context.exposures.get("skills", ()))
        disclosed = sum(field == "skills" for field, _ in state.context.disclosed_in)
        return Content(f"Skills · {disclosed} of {total:,} disclosed" if total else self.TITLE), Content()

    def rows_of(self, state: RunState, width: int) -> Rows:
        rows, context = Rows(), state.context
        for field in ["skills", *(name for name in context.exposures if name not in _BUILT_IN)]:
            items = context.exposures.get(field, [])
            if field != "skills":
                disclosed = sum(its_field == field for its_field, _ in context.disclosed_in)
                tally = f"{disclosed} of {len(items):,} disclosed" if field in context.layered else "all shown"
                rows.add(Row(("field", field), safe_line(field, "bold $secondary"), Content.styled(tally, "$muted")))
            rows.span(f"item:{field}", range(len(items)), partial(_item, state, field, width))
        why = "Wrapped programs have no skills." if state.is_wrapped else "This agent has no skills."
        return rows if rows else placeholder_rows(why if state.started else "")

    def open(self, key: RowKey) -> None:
        if key[0].startswith("item:"):
            field = key[0].removeprefix("item:")
            item = self.run.shown.context.exposures[field][key[1]]
            self.read(item.name or field, details.item_blocks(self.run.shown, field, key[1]), f"{item.name}.md")


def _item(state: RunState, field: str, width: int, index: int) -> Row:
    item, key = state.context.exposures[field][index], (f"item:{field}", index)
    cycle = state.context.disclosed_in.get((field, index))
    allowed = state.unit.started.skills if state.unit and field == "skills" else None
    about = safe_line(item.description if width >= 50 or not item.name else "", "$muted")
    gap = "  " if item.name else ""
    if allowed is not None and item.name not in allowed:
        return Row(key, safe_line(f"– {item.name}", "$muted"), Content.styled("not offered", "$muted"))
    if cycle is None and (field, index) in state.context.once_disclosed:
        return Row(key, Content.assemble(("◐ ", "$accent"), safe_line(item.name), gap, about), _EARLIER)
    if cycle is None:
        sign = "○ " if field == "skills" or field in state.context.layered else "• "
        return Row(key, Content.assemble((sign, "$muted"), safe_line(item.name), gap, about))
    left = Content.assemble(("● ", "$accent"), safe_line(item.name or item.description, "bold $accent"))
    size = f"  ~{(len(item.content) + 3) // 4:,} tok" if width >= 50 and item.content else ""
    return Row(key, left, Content.styled(f"cycle {cycle:,}{size}" if cycle else f"at start{size}", "$muted"))
