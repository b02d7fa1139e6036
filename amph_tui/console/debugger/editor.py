"""The editor of the whole context: a list of its parts, one part's fields, and the next prompt."""

from __future__ import annotations

import asyncio
import re
from dataclasses import replace
from weakref import WeakKeyDictionary

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from amph_tui.console.debugger.draft import MODEL, Draft, DraftEntry, DraftError
from amph_tui.console.debugger.form import FieldBox, FieldCheckbox, Form
from amph_tui.console.debugger.notices import resume_hint
from amph_tui.console.debugger.outline import outline
from amph_tui.console.debugger.pages import GOAL, EditorPage, page_of
from amph_tui.console.debugger.preview import PromptPreview
from amph_tui.console.dialogs.ask import AskLine
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.widgets.external_editor import edit_externally
from amph_tui.console.widgets.hints import Hint
from amph_tui.console.widgets.menu import Menu
from amph_tui.console.widgets.rows import RowKey, Rows
from amph_tui.formats.display import counted
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Change, Edit, Pause
from amph_tui.state.agent_tree import path_of

QUIET_SECONDS = 0.4
"""How long typing must stop before a preview is requested. Every preview is written to the journal."""

_cancelled_drafts: WeakKeyDictionary[RunHandle, dict[int, Draft]] = WeakKeyDictionary()
"""For each run, by the agent that they were for."""


def open_editor(run: RunHandle, start: RowKey = GOAL) -> None:
    """Pause the run, and open the editor on the page `start`."""
    if not run.needs_live():
        return
    if run.state.context.state != "running":
        title, back = run.state.title_of(run.state.focus), run.app.key_name("parent_agent")
        run.app.notify(f"{title} has ended. {back} goes to the agent that ran it.", severity="warning")
        return
    if not run.state.paused:  # A second pause would hide the reason for the first.
        run.send(Pause())
        run.set_pause_requested(True)
    run.show(None)
    run.app.push_screen(Editor(run, start))


class Editor(Dialog[None]):
    DEFAULT_CSS = """
    Editor.-full > #frame { padding: 0; }
    Editor > #frame > Hints, Editor #error { padding: 0 1; }
    Editor Menu { width: 30%; min-width: 24; max-width: 44; height: 100%; padding-left: 0; }
    Editor Form { height: auto; }
    Editor PromptPreview { height: 1fr; }
    """
    AUTO_FOCUS = ""
    BINDINGS = [
        bind("apply"),
        bind("external_editor"),
        bind("parts"),
        bind("restore"),
        bind("search", "go_to_step"),
        ("space", "toggle_first"),
    ]

    def __init__(self, run: RunHandle, start: RowKey) -> None:
        super().__init__("Edit the context", full=True)
        self.run, self.draft, self._agent = run, Draft(), run.state.focus
        self._cancelled = _cancelled_drafts.setdefault(run, {})
        self._field_error: tuple[DraftEntry | None, str] = (None, "")
        self._last_location, self._last_progress = self._location(), self._progress()
        self._typed_at = 0.0
        self._previewed = dict(self.draft.entries)
        self._preview_wanted, self._page_lock = asyncio.Event(), asyncio.Lock()
        self.menu, self.preview = Menu(self._rows, start), PromptPreview()
        self.form = Form(self.draft, start, self._page(start), run.app.key_name("external_editor"))

    def body(self) -> ComposeResult:
        yield Horizontal(self.menu, Vertical(self.form, self.preview))

    def on_mount(self) -> None:
        self._focus_form()
        self._draw()
        self.run.listen(self, self._run_changed)
        self._preview_wanted.set()
        self.run_worker(self._keep_previewing())

    def on_resize(self) -> None:
        self._draw()

    def on_descendant_focus(self) -> None:
        self._draw()

    def _rows(self, width: int) -> Rows:
        return outline(self.run.state, self.draft, self._field_error[0].page if self._field_error[0] else None)

    def _page(self, key: RowKey) -> EditorPage:
        """The page for `key`. It also shows edited fields that no longer exist, so that nothing is applied unseen."""
        page = page_of(self.run.state, key)
        known = {field.key for field in page.fields}
        gone = [entry.field for entry in self.draft.on_page(key) if entry.field.key not in known]
        return replace(
            page, fields=page.fields + [replace(field, note="typed before the run moved on") for field in gone]
        )

    def _draw(self) -> None:
        state = "ended" if not self.run.live else "paused" if self.run.state.paused else "pausing"
        changes = f"{counted(len(self.draft), 'change')}, not yet applied" if self.draft else ""
        tree = self.run.state
        whose = f" of {path_of(tree, tree.focus)}" if len(tree.contexts) > 1 else ""
        if below := [number for number in tree.open_contexts if tree.contexts[number].parent == tree.focus]:
            changes = changes or f"to edit {tree.title_of(below[0])} instead: esc, then {self.app.key_name('agents')}"
        self.set_title(
            f"Edit the context{whose} · {state}", "applying at the next boundary…" if self.sending else changes
        )
        room = self.size.height - 3
        self.form.styles.max_height = 3 if self.preview.has_focus else max(3, (room - max(7, room * 2 // 5)) // 3 * 3)
        hints: list[Hint] = ["apply"]
        if self._agent in self._cancelled:
            hints.append("restore")
        if self.menu.has_focus:
            hints += [("enter", "edit"), ("space", "switch"), ("search", "find a step")]
        elif self.preview.has_focus:
            hints += [("tab", "next"), "copy", "save"]
        else:
            hints += [("tab", "next"), "parts", *["external_editor"] * isinstance(self.focused, FieldBox)]
        self.hints.show([*hints, "cancel"])
        self.menu.rebuild()

    def _location(self) -> tuple[object, ...]:
        state = self.run.state
        return state.context.history, [phase.number for phase in state.open_phases if phase.context == state.focus]

    def _progress(self) -> tuple[object, ...]:
        state = self.run.state
        return (
            self._location(),
            state.steps,
            state.cycle,
            len(state.edits),
            len(state.context.policies),
            state.history.shape,
        )

    def _run_changed(self) -> None:
        """Follow changes to the context: calls in flight finish after a pause, and another console may edit too."""
        self.form.update_draft()
        if self.sending:
            return
        if self._last_location != self._location() and self.draft:
            self.show_error("The run reached another phase before it paused. Check that your changes still fit.")
        if self._last_progress != self._progress():
            self._preview_wanted.set()
        self._last_location, self._last_progress = self._location(), self._progress()
        if self._page(self.form.key) != self.form.page:
            self.call_later(self._show_page, again=True)
        self._draw()

    @on(Menu.Moved)
    async def _moved(self) -> None:
        await self._show_page()

    @on(Menu.Opened)
    async def _opened(self) -> None:
        await self._show_page()
        self._focus_form()

    async def _show_page(self, *, again: bool = False, update_draft: bool = True) -> None:
        async with self._page_lock:
            key = self.menu.cursor or GOAL
            if key == self.form.key and not again:
                return
            if update_draft:
                self.form.update_draft()
            focused = self.focused.field if isinstance(self.focused, FieldBox | FieldCheckbox) else None
            page = self._page(key)
            moved_on = len(page.fields) != len(self.form.page.fields)  # A new phase's goal comes first.
            await self.form.show_page(key, page)
            if focused:
                self._focus_form(self.form.control_of(focused) if self.draft or not moved_on else None)
            self._show_field_error(*self._field_error)
            self.preview.go_to(self.form.page.section)

    def _focus_form(self, control: FieldBox | FieldCheckbox | None = None) -> None:
        self.set_focus(control or next(iter(self.form.controls), self.menu))

    @on(FieldBox.Changed)
    @on(FieldCheckbox.Changed)
    def _changed(self) -> None:
        self.form.update_draft()
        self._draw()
        if self.draft.entries != self._previewed:
            self._typed_at = asyncio.get_running_loop().time()
            self._preview_wanted.set()

    async def _keep_previewing(self) -> None:
        """Request one dry run at a time, and only once typing has stopped."""
        while await self._preview_wanted.wait():
            while (rest := self._typed_at + QUIET_SECONDS - asyncio.get_running_loop().time()) > 0:
                await asyncio.sleep(rest)
            self._preview_wanted.clear()
            self._previewed = dict(self.draft.entries)
            if self.sending or (changes := self._changes()) is None:
                continue
            answer = await self.run.ask(Edit(changes=changes, dry_run=True, context=self._agent))
            if self._previewed != self.draft.entries:
                self._preview_wanted.set()
            elif isinstance(answer, ev.EditPreviewed):
                self._show_field_error(None, "")
                self.preview.show_answer(self.run.state, answer, changes)
                self.preview.go_to(self.form.page.section)
            elif isinstance(answer, ev.CommandRefused):
                self._show_field_error(self.draft.at(answer.field), answer.reason)

    def _changes(self) -> list[Change] | None:
        try:
            return self.draft.changes(self.run.state.model or "")
        except DraftError as error:
            self._show_field_error(self.draft.at(error.path), str(error))
            return None

    def _show_field_error(self, entry: DraftEntry | None, reason: str) -> None:
        had_one, self._field_error = self._field_error[1], (entry, reason)
        short = reason.removeprefix(f"{entry.field.path}: ") if entry else reason
        in_place = self.form.show_error(entry.field if entry else None, short)
        if reason or had_one:
            self.show_error(None if in_place else reason)
        if reason:
            self.preview.show_nothing()
        self._draw()

    def action_apply(self) -> None:
        self.form.update_draft()
        if not self.draft:
            self.action_cancel()
        elif not self.sending:
            self.sending = True
            # The app owns this, because the answer may come after the editor closes.
            self.app.run_worker(self._apply())

    async def _apply(self) -> None:
        from amph_tui.console.debugger.model import confirm_download

        run, changes = self.run, self._changes()
        self._draw()
        models = [change.value["name"] for change in changes or () if change.field == MODEL]
        answer = None
        if changes and (not models or await confirm_download(run.app, models[0])):
            answer = await run.ask(Edit(changes=changes, context=self._agent))
        self.sending = False
        if isinstance(answer, ev.ContextEdited):
            if self._cancelled.get(self._agent) is self.draft:
                del self._cancelled[self._agent]
            self.close()
            undo = run.app.key_name("undo")
            whose = f" to {run.state.title_of(self._agent)}" if len(run.state.contexts) > 1 else ""
            run.app.notify(
                f"Applied {counted(len(answer.changes), 'change')}{whose}; {undo} undoes. {resume_hint(run)}"
            )
        elif self not in run.app.screen_stack:
            run.app.notify(f"The edit was refused. {getattr(answer, 'reason', '')}", severity="warning")
        else:
            if isinstance(answer, ev.CommandRefused):
                self._show_field_error(self.draft.at(answer.field), answer.reason)
            await self._go_to(self._field_error[0])

    async def _go_to(self, entry: DraftEntry | None) -> None:
        if entry:
            self.menu.select(entry.page)
            await self._show_page()
            self._focus_form(self.form.control_of(entry.field))
        self._show_field_error(*self._field_error)

    def action_cancel(self) -> None:
        self.form.update_draft()
        key, notice = self.run.app.key_name, "Nothing was changed."
        if self.draft:
            self._cancelled[self._agent] = self.draft
            notice = f"Not applied; {key('edit')} then {key('restore')} restores it."
        if self.sending:
            notice = "Sent; it lands at the next boundary."
        self.close()
        self.run.app.notify(f"{notice} {resume_hint(self.run)}")

    async def action_restore(self) -> None:
        if kept := self._cancelled.pop(self._agent, None):
            self.form.update_draft()
            self.draft.entries = kept.entries | self.draft.entries
            first = next(iter(kept.entries.values()))
            self.menu.select(first.page)
            await self._show_page(again=True, update_draft=False)
            await self._go_to(first)
            self._changed()

    def action_parts(self) -> None:
        self.menu.focus()

    async def action_toggle_first(self) -> None:
        await self._show_page()
        if self.menu.has_focus and self.form.controls and isinstance(first := self.form.controls[0], FieldCheckbox):
            first.toggle()

    def action_external_editor(self) -> None:
        boxes = [control for control in (self.focused, *self.form.controls) if isinstance(control, FieldBox)]
        if boxes:
            self.show_error(edit_externally(boxes[0], ".md" if boxes[0].field.kind == "text" else ".json"))
            self._changed()

    def action_go_to_step(self) -> None:
        steps = self.run.state.history.steps

        async def go(text: str) -> str | None:
            pattern = re.compile(re.escape(text.strip()), re.IGNORECASE)
            matching = (step.index for step in reversed(steps) if pattern.search(step.data.content))
            index = int(text) if text.strip().isdecimal() and len(text) < 12 else next(matching, len(steps))
            if index >= len(steps):
                return f"No step has this number or these words. There are {counted(len(steps), 'step')}, from 0."
            self.menu.select(("step", index))
            return None

        selected = self.run.selected_step
        about = "Its number, or words of its reasoning."
        self.app.push_screen(AskLine("Find a step", about, text="" if selected is None else str(selected), submit=go))
