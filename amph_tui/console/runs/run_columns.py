"""The columns of the list of runs, at any width."""

from __future__ import annotations

from textual.content import Content

from amph_tui.console.runs.columns import age, cell
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.status import status_label
from amph_tui.journal.listing import RunInfo
from amph_tui.journal.overview import RunGroup, Totals

_WIDE = 120
_ON_THE_RIGHT = ("TOKENS", "COST", "AGE")


class RunColumns:
    """A narrow list has only a sign for the status, and gives its word in place of an answer."""

    def __init__(self, width: int, now: float) -> None:
        self._now, self._is_wide = now, width >= _WIDE
        wide = {"STATUS": 13, "RUN": 8, "AGENT": 14, "MODEL": 16, "GOAL OR INPUT": 0, "ANSWER": 0}
        wide |= {"TOKENS": 9, "COST": 8, "AGE": 7}
        narrow = {"": 2, "RUN": 8, "AGENT": 9, "MODEL": 9, "GOAL OR INPUT": 0, "ANSWER": 0, "COST": 7}
        self._widths = wide if self._is_wide else narrow
        room = max(20, width - sum(self._widths.values()) - len(self._widths) - 3)
        self._widths |= {"GOAL OR INPUT": room - room * 4 // 9, "ANSWER": room * 4 // 9}

    @property
    def headings(self) -> Content:
        """For a top border, whose title starts one cell further in than the rows do."""
        return self._line({name: Content(name) for name in self._widths}, is_heading=True)

    def run(self, run: RunInfo, *, is_member: bool) -> Content:
        status, outcome = status_label(run.status), safe_line(run.outcome, "$error" * (run.passed is False))
        status = status[:9] if run.status == "waiting" else status
        if not self._is_wide and run.status != "finished":
            outcome = status[2:]
        return self._line(
            {
                "STATUS": Content(" " * is_member) + status,
                "": Content(" " * is_member) + status[:1],
                "RUN": safe_line(run.id, "$muted"),
                "AGENT": safe_line(run.agent),
                "MODEL": _model(run.model or ""),
                "GOAL OR INPUT": Content.styled("↳ " * bool(run.parent), "$accent") + safe_line(run.task),
                "ANSWER": outcome,
                "TOKENS": Content.styled(f"{run.tokens:,}", "$muted"),
                "COST": _cost(run.cost_text),
                "AGE": Content.styled(age(self._now - run.updated), "$muted"),
            }
        )

    def group(self, group: RunGroup, *, is_unfolded: bool) -> Content:
        arrow, totals = "▾" if is_unfolded else "▸", Totals.of(group.runs)
        return self._line(
            {
                "STATUS": Content.styled(f"{arrow} {group.kind}", "bold $secondary"),
                "": Content.styled(arrow, "bold $secondary"),
                "RUN": safe_line(group.id, "bold $secondary"),
                "AGENT": safe_line(group.runs[0].agent),
                "MODEL": _model(group.model),
                "GOAL OR INPUT": Content.styled(f"{group.kind}, {group.count}", "$secondary"),
                "ANSWER": safe_line(group.result),
                "TOKENS": Content.styled(f"{totals.tokens:,}", "$muted"),
                "COST": _cost(totals.cost_text),
                "AGE": Content.styled(age(self._now - max(run.updated for run in group.runs)), "$muted"),
            }
        )

    def _line(self, texts: dict[str, Content], *, is_heading: bool = False) -> Content:
        cells: list[Content] = []
        for name, width in self._widths.items():
            text, width = texts[name], width - (is_heading and not cells)
            cells.append(text.pad_left(width - text.cell_length) if name in _ON_THE_RIGHT else cell(text, width))
        return Content(" ").join(cells)


def _model(name: str) -> Content:
    return safe_line(", ".join(each.rpartition("/")[2] for each in name.split(", ")), "$secondary")


def _cost(text: str) -> Content:
    return Content.styled("?" if text == "cost unknown" else text, "$muted")
