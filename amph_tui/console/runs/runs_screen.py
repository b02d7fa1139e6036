"""The runs screen: every run in the store, under one inbox."""

from __future__ import annotations

import asyncio
import contextlib
from collections import Counter
from collections.abc import Coroutine
from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from amph_tui.config.options import LaunchError
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.messages import ShowEval, ShowText
from amph_tui.console.runs import actions
from amph_tui.console.runs.inbox import Inbox
from amph_tui.console.runs.inbox_card import InboxCard
from amph_tui.console.runs.run_list import RunList
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.hints import Hint
from amph_tui.console.widgets.picker import Picker
from amph_tui.console.widgets.text_view import Block
from amph_tui.formats.display import counted, one_line
from amph_tui.journal.errors import StoreError
from amph_tui.journal.listing import InboxItem, RunInfo
from amph_tui.journal.overview import RunGroup, Totals, totals_rows

POLL_SECONDS = 1.0
_GROUPS = {"waiting": "waiting", "parked": "waiting", "paused": "waiting", "running": "live", "queued": "queued"}
_ORDER = ("waiting", "live", "queued", "ended")


def _group(run: RunInfo) -> str:
    return _GROUPS.get(run.status, "ended")


class RunsScreen(Dialog[None]):
    DEFAULT_CSS = """
    RunsScreen Inbox { height: auto; max-height: 25%; min-height: 3; }
    RunsScreen RunList { height: 1fr; }
    RunsScreen #about { height: 3; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    """
    AUTO_FOCUS = "RunList"
    BINDINGS = [
        *(bind(action, f"decide('{action}')") for action in ("approve", "always", "modify", "reject", "note")),
        bind("maximize", "read"),
        bind("continue", "resume"),
        bind("diff", "compare"),
        bind("delete"),
        bind("totals"),
        bind("search", "filter"),
        bind("pane_goal", "go_to('Inbox')"),
        bind("pane_history", "go_to('RunList')"),
        bind("quit", "cancel"),
        bind("runs", "cancel"),
    ]
    KEY_HELP = {
        "detail": "Open the run, or the eval's report",
        "expand": "List the runs of a batch or an eval",
        "collapse": "Fold them again",
        "search": "Filter the runs",
        "totals": "Tokens and cost of the listed runs, by day and model",
        "continue": "Resume the run here",
        "diff": "Compare it with another run",
        "delete": "Delete it",
        "pane_goal": "Go to the inbox",
        "pane_history": "Go to the list of runs",
        "approve": "In the inbox: approve the call once",
        "always": "In the inbox: always allow it, by a rule shown first",
        "modify": "In the inbox: modify its arguments",
        "reject": "In the inbox: reject it",
        "note": "In the inbox: answer a question",
    }

    def __init__(self, in_view: RunHandle | None) -> None:
        """`in_view` is the run on the screen below, if there is one."""
        super().__init__("All runs", full=True)
        self._in_view = in_view
        self.inbox, self.card, self.list, self._about = Inbox(), InboxCard(), RunList(groups=True), Static(id="about")
        self._poll_now = asyncio.Event()
        self._about_text = Content()
        self._action_running = False

    def body(self) -> ComposeResult:
        yield from (self.inbox, self.card, self.list, self._about)

    def on_mount(self) -> None:
        self.run_worker(self._poll())

    async def _poll(self) -> None:
        while True:
            self._poll_now.clear()
            try:
                self._fill(*await asyncio.to_thread(self._read_store))
                self.show_error(None)
            except (LaunchError, StoreError) as error:
                self.show_error(f"{error} Still trying.")
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._poll_now.wait(), POLL_SECONDS)

    def _read_store(self) -> tuple[list[RunInfo], list[InboxItem]]:
        store = self.app.client.store
        return sorted(store.runs(), key=lambda run: _ORDER.index(_group(run))), store.inbox()

    def _fill(self, runs: list[RunInfo], items: list[InboxItem]) -> None:
        if self.list.runs is None and items:
            self.inbox.focus()
        groups = Counter(map(_group, runs))
        self.list.fill(runs)
        totals = Totals.of(self.list.listed)
        title = " · ".join(["All runs", *(f"{groups[g]:,} {g}" for g in _ORDER if groups[g])])
        self.set_title(title, f"{totals.tokens:,} tokens, {totals.cost_text}" if runs else "")
        self.inbox.fill(items)

    def on_inbox_card_entry_changed(self) -> None:
        self._poll_now.set()
        self.inbox.draw()

    def on_screen_resume(self) -> None:
        self.card.mark_shown()

    def on_descendant_focus(self) -> None:
        self._draw()

    @property
    def _in_inbox(self) -> bool:
        return self.focused in (self.inbox, self.card.view)

    @property
    def _run(self) -> RunInfo | None:
        entry = self.inbox.selected
        return (entry.item.run if entry else None) if self._in_inbox else self.list.selected

    @on(Picker.Moved)
    def _draw(self) -> None:
        """The card shows only while the inbox has the focus, and a verdict applies only to the card."""
        self.card.show(self.inbox.selected if self._in_inbox else None)
        run, entry = self.list.selected, self.list.entry
        self._about.display = not self.card.display
        text = _about_group(entry) if isinstance(entry, RunGroup) else _about(run) if run else Content()
        if not text.is_same(self._about_text):
            self._about_text = text
            self._about.update(text)
        hints: list[Hint] = [("tab", "inbox")]
        if self._in_inbox:
            hints = [*self.card.hints(), ("detail", "open run"), ("maximize", "read all")] if self.card.entry else []
            hints.append(("pane_history", "all runs"))
        elif run:
            resume: list[Hint] = [("continue", "resume")] if actions.can_resume(run) else []
            hints = ["detail", *resume, "diff", "delete", ("search", "filter"), "totals", *hints]
        elif isinstance(entry, RunGroup):
            opens: list[Hint] = [("detail", "report")] if entry.kind == "eval" else []
            fold = "collapse" if self.list.is_unfolded(entry) else "expand"
            hints = [*opens, fold, ("search", "filter"), "totals", *hints]
        self.hints.show([*hints, ("cancel", "back")])

    def action_go_to(self, name: str) -> None:
        self.query_one(name).focus()

    def action_filter(self) -> None:
        self.list.focus()
        self.list.action_filter()

    def action_decide(self, action: str) -> None:
        self.card.decide(action)

    def action_read(self) -> None:
        self.card.read()

    def action_totals(self) -> None:
        rows = [["DAY", "MODEL", "RUNS", "TOKENS", "COST"], *totals_rows(self.list.listed)]
        lines = [
            f"{day:<10}  {one_line(model, 26):<26}{n:>7}{tokens:>14}{cost:>14}" for day, model, n, tokens, cost in rows
        ]
        blocks = [Block(lines[0], "$muted"), *map(Block, lines[1:-1]), Block(lines[-1], "bold")]
        self.app.post_message(ShowText("Totals of the listed runs", blocks, "totals.txt"))

    def on_picker_opened(self) -> None:
        if isinstance(group := self.list.entry, RunGroup) and not self._in_inbox:
            if group.kind != "batch":
                self.app.post_message(ShowEval(group.id))
            else:
                self.list.action_unfold(not self.list.is_unfolded(group))
        if (run := self._run) is None:
            return
        if self._in_view and self._in_view.live and self._in_view.state.run == run.id:
            self.close()
        else:
            self._start(actions.open_run(self.app, run, self._in_view))

    def action_resume(self) -> None:
        if self._run:
            self._start(actions.resume_run(self.app, self._run, self._in_view))

    def action_compare(self) -> None:
        if self._run:
            self._start(actions.compare_run(self.app, self._run.id))

    def action_delete(self) -> None:
        if self._run:
            self._start(actions.delete_run(self.app, self._run))

    def _start(self, action: Coroutine[Any, Any, None]) -> None:
        async def run_action() -> None:
            try:
                await actions.report_errors(self.app, action)
            finally:
                self._action_running = False
                self._poll_now.set()

        if self._action_running:
            action.close()
        else:
            self._action_running = True
            self.app.run_action_worker(run_action())


def _about_group(group: RunGroup) -> Content:
    totals = Totals.of(group.runs)
    facts = [group.runs[0].agent, group.model, f"{totals.tokens:,} tok", totals.cost_text]
    title = safe_line(f"{group.kind.capitalize()} {group.id}: {group.result}")
    return title + "\n" + safe_line(" · ".join(filter(None, facts)), "$muted")


def _about(run: RunInfo) -> Content:
    facts = [run.agent, run.model, counted(run.steps, "step"), f"{run.tokens:,} tok", run.cost_text]
    facts += [run.parent and f"fork of {run.parent}", run.batch and f"in {run.batch}"]
    facts += ["imported" if run.imported else "", run.owner and f"with {run.owner}"]
    ending = ("Answer  ", run.answer) if run.answer and run.status == "finished" else ("Why     ", run.reason)
    lines = [("Goal    ", run.task), ending, ("", " · ".join(filter(None, facts)))]
    return Content("\n").join(
        Content.styled(label, "$muted") + safe_line(text, "" if label else "$muted") for label, text in lines if text
    )
