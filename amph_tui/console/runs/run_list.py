"""A list of runs whose cursor stays on its run as others come, go and change places."""

from __future__ import annotations

from collections.abc import Sequence

from textual.content import Content

from amph_tui.console.dialogs.ask import AskText
from amph_tui.console.keys import bind
from amph_tui.console.runs.columns import age, cell
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.paragraphs import placeholder_rows
from amph_tui.console.widgets.picker import Picker
from amph_tui.console.widgets.rows import Row, Rows
from amph_tui.console.widgets.status import status_label
from amph_tui.formats.attachments import as_typed
from amph_tui.formats.display import counted
from amph_tui.journal.listing import RunInfo


class RunList(Picker):
    BINDINGS = [bind("search", "filter")]

    def __init__(self) -> None:
        super().__init__()
        self.runs: Sequence[RunInfo] | None = None
        self.listed: list[RunInfo] = []
        self.filter_text = ""

    @property
    def selected(self) -> RunInfo | None:
        at = self.cursor[1] if self.cursor and self.cursor[0] == "run" else len(self.listed)
        return self.listed[at] if at < len(self.listed) else None

    def fill(self, runs: Sequence[RunInfo]) -> None:
        before, words = self.selected, self.filter_text.lower().split()
        self.runs, self.listed = runs, [run for run in runs if not words or _matches(run, words)]
        self.border_subtitle = safe_line(f"{len(self.listed):,} match “{self.filter_text[:40]}”") if words else None
        at = next((at for at, run in enumerate(self.listed) if before and run.id == before.id), None)
        if at is None or self.cursor == ("run", at):
            self.rebuild()
            self.moved()
        else:
            self.select(("run", at))

    def build(self, width: int) -> Rows:
        if not self.listed:
            return placeholder_rows(
                "Reading…" if self.runs is None else "No run matches." if self.runs else "No runs yet."
            )
        rows, listed, now = Rows(), self.listed, self.app.clock()
        rows.span("run", range(len(listed)), lambda at: Row(("run", at), *_columns(listed[at], width, now)))
        return rows

    def action_filter(self) -> None:
        def keep(text: str | None) -> None:
            if text is not None:
                self.filter_text = text.strip()
                self.fill(self.runs or [])

        about = "Words of an id, agent, goal, status, model or batch. Leave it empty for all runs."
        self.app.push_screen(AskText("Filter the runs", about, verb="filter"), keep)


def _matches(run: RunInfo, words: list[str]) -> bool:
    text = f"{run.id} {run.agent} {run.status} {run.model or ''} {run.batch or ''} {run.goal[:2000]}".lower()
    return all(word in text for word in words)


def _columns(run: RunInfo, width: int, now: float) -> tuple[Content, Content]:
    wide, status = width >= 130, status_label(run.status)
    left = Content.assemble(
        cell(status[:9] if run.status == "waiting" else status, 14),
        cell(safe_line(run.id, "$muted"), 8),
        " ",
        cell(safe_line(run.agent), 20 if wide else 14),
        (" ↳ " if run.parent else " ", "$accent"),
        safe_line(as_typed(run.goal), "$muted"),
    )
    spent = f"{counted(run.steps, 'step'):>12}{run.tokens:>11,} tok{run.cost_text:>14}" if wide else ""
    return left, Content.styled(f"{spent} {age(now - run.updated):>{8 if wide else 6}}", "$muted")
