"""A list of runs whose cursor stays on its run as others come, go and change places."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from textual.content import Content

from amph_tui.console.dialogs.ask import AskText
from amph_tui.console.keys import bind
from amph_tui.console.runs.run_columns import RunColumns
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.paragraphs import placeholder_rows
from amph_tui.console.widgets.picker import Picker
from amph_tui.console.widgets.rows import Row, Rows
from amph_tui.formats.ages import parse_age
from amph_tui.journal.listing import RunInfo
from amph_tui.journal.overview import RunFilter, RunGroup, grouped

_NAMED = ("agent", "model", "status", "batch")


class RunList(Picker):
    """Its top border holds the columns' headings, so that they stay in view."""

    BINDINGS = [bind("search", "filter"), bind("expand", "unfold(True)"), bind("collapse", "unfold(False)")]

    def __init__(self, *, groups: bool = False) -> None:
        super().__init__()
        self.runs: Sequence[RunInfo] | None = None
        self.listed: list[RunInfo] = []
        self.entries: list[RunInfo | RunGroup] = []
        self._groups, self._filter, self._filter_text = groups, RunFilter(), ""
        self._unfolded: dict[str, bool] = {}
        self._headed_for = 0

    @property
    def entry(self) -> RunInfo | RunGroup | None:
        at = self.cursor[1] if self.cursor and self.cursor[0] == "run" else len(self.entries)
        return self.entries[at] if at < len(self.entries) else None

    @property
    def selected(self) -> RunInfo | None:
        return entry if isinstance(entry := self.entry, RunInfo) else None

    def fill(self, runs: Sequence[RunInfo], select: str | None = None) -> None:
        before, is_filtered = select or (self.entry and self.entry.id), bool(self._filter_text)
        self.runs, self.listed = runs, list(filter(self._filter.matches, runs)) if is_filtered else list(runs)
        self.entries, sizes = [], Counter(run.batch for run in runs)
        for entry in grouped(self.listed, sizes.__getitem__) if self._groups else self.listed:
            self.entries.append(entry)
            if isinstance(entry, RunGroup) and self.is_unfolded(entry):
                self.entries += entry.runs
        matches = f"{len(self.listed):,} match “{self._filter_text[:40]}”"
        self.border_subtitle = safe_line(matches) if is_filtered else None
        at = next((at for at, entry in enumerate(self.entries) if entry.id == before), None)
        if at is None or self.cursor == ("run", at):
            self.rebuild()
            self.moved()
        else:
            self.select(("run", at))

    def is_unfolded(self, group: RunGroup) -> bool:
        return self._unfolded.get(group.id, bool(self._filter_text))

    def build(self, width: int) -> Rows:
        columns = RunColumns(width, self.app.clock())
        if width != self._headed_for:
            self._headed_for, self.border_title = width, columns.headings
        if not self.entries:
            return placeholder_rows(
                "Reading…" if self.runs is None else "No run matches." if self.runs else "No runs yet."
            )
        rows, entries = Rows(), self.entries

        def line(entry: RunInfo | RunGroup) -> Content:
            if isinstance(entry, RunGroup):
                return columns.group(entry, is_unfolded=self.is_unfolded(entry))
            return columns.run(entry, is_member=self._groups and entry.batch is not None)

        rows.span("run", range(len(entries)), lambda at: Row(("run", at), line(entries[at])))
        return rows

    def action_unfold(self, unfolded: bool) -> None:
        entry = self.entry
        if self._groups and (group := entry.batch if isinstance(entry, RunInfo) else entry and entry.id):
            self._unfolded[group] = unfolded
            self.fill(self.runs or [], None if unfolded else group)

    def action_filter(self) -> None:
        async def keep(text: str) -> str | None:
            try:
                self._filter, self._filter_text = _read_filter(text, self.app.clock()), text.strip()
            except ValueError as error:
                return f"since: {error}"
            self.fill(self.runs or [])
            return None

        about = "Words of any column, or agent:NAME, model:NAME, status:failed, batch:ID, since:7d. Empty for all runs."
        self.app.push_screen(AskText("Filter the runs", about, verb="filter", submit=keep))


def _read_filter(text: str, now: float) -> RunFilter:
    wanted = RunFilter()
    for word in text.split():
        name, _, value = word.partition(":")
        if name == "since":
            wanted = replace(wanted, since=now - parse_age(value))
        elif name in _NAMED and value:
            wanted = replace(wanted, **{name: value})  # type: ignore[arg-type]
        else:
            wanted = replace(wanted, words=(*wanted.words, word))
    return wanted
