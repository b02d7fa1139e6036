"""An eval's report, from which each of its runs can be opened."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator

from textual import on
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from amph_tui.config.options import LaunchError
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.messages import ShowText
from amph_tui.console.runs import actions
from amph_tui.console.runs.columns import cell
from amph_tui.console.text import safe, safe_line
from amph_tui.console.widgets.menu import Menu
from amph_tui.console.widgets.paragraphs import placeholder_rows
from amph_tui.console.widgets.rows import Row, Rows
from amph_tui.evals import wording
from amph_tui.evals.report import Report, Reports, RunResult
from amph_tui.journal.errors import StoreError

POLL_SECONDS = 1.0
_COLORS = {"✓": "$success", "~": "$warning", "✗": "$error", "…": "$muted", "!": "$error"}
_SIGNS = {"passed": "✓", "failed": "✗", "error": "!", "unfinished": "…"}
_WIDTHS = (12, 6, 14, 11, 14)


class EvalScreen(Dialog[None]):
    DEFAULT_CSS = """
    EvalScreen #summary { max-height: 45vh; padding: 0 1; }
    EvalScreen Menu { height: 1fr; }
    EvalScreen #about { height: 2; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    """
    AUTO_FOCUS = "Menu"
    BINDINGS = [
        bind("expand", "unfold(True)"),
        bind("collapse", "unfold(False)"),
        bind("maximize", "read"),
        bind("runs", "app.runs"),
        bind("quit", "cancel"),
        bind("report", "cancel"),
    ]

    def __init__(self, name: str, in_view: RunHandle | None) -> None:
        hints = [("detail", "open the run"), ("expand", "all its runs"), ("maximize", "summary"), ("runs", "inbox")]
        super().__init__(f"Eval {name}", [*hints, ("cancel", "back")], full=True)
        self._eval, self._in_view = name, in_view
        self.report: Report | None = None
        self.menu, self._summary, self._about = Menu(self._rows), Static(id="summary"), Static(id="about")
        self._entries: list[tuple[str, RunResult | None]] = []
        """Each case, and under it its failures, or all of its runs if it is unfolded."""
        self._unfolded: dict[str, bool] = {}

    def body(self) -> ComposeResult:
        yield from (self._summary, self.menu, self._about)

    def on_mount(self) -> None:
        self.run_worker(self._poll())

    async def _poll(self) -> None:
        reports = None
        while True:
            try:
                reports = reports or Reports(await asyncio.to_thread(lambda: self.app.client.store))
                self.report = report = await asyncio.to_thread(reports.read, self._eval)
                self.set_title(wording.title(report))
                self._summary.update(Content("\n").join(await asyncio.to_thread(list, self._summary_lines(report))))
                self._list_entries()
                self.show_error(None)
            except (LaunchError, StoreError) as error:
                self.show_error(str(error))
            is_over = self.report and not self.report.overall.tally("unfinished")
            await asyncio.sleep(POLL_SECONDS * (10 if is_over else 1))

    def _summary_lines(self, report: Report) -> Iterator[Content]:
        names = [safe_line(variant.name) for variant in report.variants]
        room = max(8, min(self.app.size.width - sum(_WIDTHS) - 6, max(name.cell_length for name in names)))
        yield Content.styled(" " * room + "".join(map(str.rjust, wording.VARIANT_HEADINGS, _WIDTHS)), "$muted")
        for name, variant in zip(names, report.variants, strict=True):
            yield cell(name.stylize("bold"), room) + "".join(map(str.rjust, wording.variant_cells(variant), _WIDTHS))
        for difference in (*report.against_first, *report.against_baseline):
            style = "" if difference.could_be_chance else "bold $accent"
            yield safe(wording.verdict(report, difference), style)
        yield from (safe(remark, "$muted") for remark in wording.remarks(report))
        if (statuses := {run.info.status for run in report.runs}) & {"parked", "waiting"}:
            yield Content.styled(f"Some runs wait for you: {self.app.key_name('runs')} opens the inbox.", "$warning")
        elif statuses & {"crashed", "interrupted", "queued"} and not any(run.info.live for run in report.runs):
            yield Content.styled(f"If nothing starts, go on with: amph-tui eval --resume {report.id}", "$muted")

    def _list_entries(self) -> None:
        assert self.report is not None
        selected, is_first, self._entries = self._selected, not self._entries, []
        for name, case in self.report.cases.items():
            unfolded = self._unfolded.get(name, self.report.is_experiment or None)
            shown = (run for run in case.runs if unfolded or (unfolded is None and run.result in ("failed", "error")))
            self._entries += [(name, None), *((name, run) for run in shown)]
        keys = [(name, run and run.info.id) for name, run in self._entries]
        if is_first:
            opened = self._in_view.state.run if self._in_view and self._in_view.begun else None
            failures = (at for at, (_, run) in enumerate(self._entries) if run and run.result != "passed")
            at = next((at for at, key in enumerate(keys) if opened and key[1] == opened), next(failures, 0))
        else:
            name, run = selected or self._entries[0]
            wanted = (name, run and run.info.id)
            at = keys.index(wanted) if wanted in keys else keys.index((name, None)) if (name, None) in keys else 0
        self.menu.rebuild()
        self.menu.select(("entry", at))

    @property
    def _selected(self) -> tuple[str, RunResult | None] | None:
        cursor = self.menu.cursor
        return self._entries[cursor[1]] if cursor and cursor[0] == "entry" and cursor[1] < len(self._entries) else None

    @property
    def _run(self) -> RunResult | None:
        """The selected run. On a case, it is the first that did not pass."""
        if not (self.report and (selected := self._selected)):
            return None
        return selected[1] or min(self.report.cases[selected[0]].runs, key=lambda run: run.result == "passed")

    def _rows(self, width: int) -> Rows:
        if (report := self.report) is None:
            return placeholder_rows("Reading…")
        entries, rows = self._entries, Rows()
        against = report.against_baseline[:1] if len(report.variants) == 1 else ()
        moved = {
            name: (word, each.pairs[name])
            for each in against
            for word in ("better", "worse")
            for name in getattr(each, word)
        }

        def row(at: int) -> Row:
            name, run = entries[at]
            if run is None:
                texts = [wording.case_cell(variant.cases.get(name)) for variant in report.variants]
                cells = [cell(Content.styled(text, _COLORS.get(text[:1], "")), 9) for text in texts]
                word, pair = moved.get(name, ("", None))
                change = f"{word} {wording.movement(*pair)}" if pair else ""
                style = "$success" if word == "better" else "$error"
                return Row(
                    ("entry", at), Content.assemble(*cells, safe_line(name, "bold")), Content.styled(change, style)
                )
            sign, variant = _SIGNS[run.result], f"{run.trial.variant}: " * (len(report.variants) > 1)
            text = safe_line(f"{variant}{run.why or run.info.answer or ''}", "$muted" * (run.result == "passed"))
            return Row(
                ("entry", at), Content.assemble((f"  {sign} ", _COLORS[sign]), (f"{run.info.id}  ", "$muted"), text)
            )

        rows.span("entry", range(len(entries)), row)
        self.menu.border_title = safe_line(" | ".join(variant.name for variant in report.variants))
        return rows

    @on(Menu.Moved)
    def _describe(self) -> None:
        run = self._run
        lines = [("Answer  ", run.info.answer or "(none)"), ("Why     ", run.why)] if run else []
        self._about.update(
            Content("\n").join(Content.styled(label, "$muted") + safe_line(text) for label, text in lines if text)
        )

    @on(Menu.Opened)
    def _open(self) -> None:
        if run := self._run:
            self.app.run_action_worker(actions.open_run(self.app, run.info, self._in_view))

    def action_unfold(self, unfolded: bool) -> None:
        if selected := self._selected:
            self._unfolded[selected[0]] = unfolded
            self._list_entries()

    def action_read(self) -> None:
        if self.report:
            text = "\n".join(line.plain for line in self._summary_lines(self.report))
            self.app.post_message(ShowText(wording.title(self.report), text, f"{self.report.id}.txt"))
