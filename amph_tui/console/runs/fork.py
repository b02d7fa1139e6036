"""The dialog that forks a run: it continues from an earlier step as a new run."""

from __future__ import annotations

import contextlib

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.console.dialogs.consent import open_link
from amph_tui.console.dialogs.destination import Destination, address_box, models_in_use
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.files.actions import held_still
from amph_tui.console.files.restore import ConfirmRestore
from amph_tui.console.handle import RunHandle
from amph_tui.console.messages import ShowRun
from amph_tui.console.text import safe, safe_line
from amph_tui.console.widgets.painting import clip
from amph_tui.console.widgets.text_box import TextBox, whole_number
from amph_tui.console.widgets.tick_box import TickBox
from amph_tui.sessions.rewinding import Rewinder
from amph_tui.state.agent_tree import top_step
from amph_tui.state.forking import tools_run_since
from amph_tui.state.way_on import tally


def suggested_step(run: RunHandle) -> int:
    """The first step that a fork would redo. Forks count only the steps of the top agent's history."""
    steps, finished = run.shown.histories[0].steps, run.state.finished
    if (selected := run.selected_step) is not None and selected < len(run.shown.history.steps):
        return top_step(run.shown, run.shown.context.history or 0, selected)
    if under := run.shown.context.under:
        return top_step(run.shown, *under)
    if not run.past and finished and finished.fork_at is not None:
        return finished.fork_at
    is_over = not run.past and finished and finished.status in ("finished", "exhausted")
    return max(0, len(steps) - 1) if is_over else len(steps)


class Fork(Dialog[None]):
    DEFAULT_CSS = """
    Fork #boxes { height: auto; }
    Fork #step { width: 16; }
    Fork #model { width: 1fr; }
    Fork #effects { margin-top: 1; }
    """
    AUTO_FOCUS = "#step"

    def __init__(self, run: RunHandle, code: str) -> None:
        """`code` says which file the fork would load."""
        super().__init__(f"Fork run {run.state.run}", [("enter", "fork"), ("tab", "next field"), "cancel"])
        self.run, self._code = run, code
        self._step = TextBox(str(suggested_step(run)), title="From step", enter_submits=True, id="step")
        self._model = TextBox(title="Another model", enter_submits=True, id="model")
        self._address, self._where = address_box("Its base URL"), Static()
        self._restore = TickBox("Put the files back as they were before that step")
        self._restore.display = any(call.checkpoint for call in run.state.calls)
        self._kept, self._effects = Static(), Static(id="effects")

    def body(self) -> ComposeResult:
        yield Horizontal(self._step, self._model, id="boxes")
        yield from (self._address, self._where, self._kept, self._effects, self._restore)
        is_at_work = self.run.live and self._is_ours and not self.run.state.awaiting
        left = "This run is interrupted, and can be resumed." if is_at_work else ""
        yield Static(safe(f"\n{self._code} {left or 'This run stays as it is.'}", "$muted", limit=500))

    @property
    def _is_ours(self) -> bool:
        return bool(self.run.link and self.run.link.owned)

    @property
    def _at(self) -> int | None:
        at = whole_number(self._step.text)
        return at if at is not None and at <= len(self.run.state.histories[0].steps) else None

    @property
    def _destination(self) -> Destination:
        in_use = models_in_use(self.run, self._at)
        return Destination(self.app.client.settings, in_use, self._model.text, self._address.text)

    def on_mount(self) -> None:
        self._step.select_all()
        self.on_text_area_changed()

    def on_checkbox_changed(self) -> None:
        self._step.focus()
        self.on_text_area_changed()

    def on_text_area_changed(self) -> None:
        at, steps = self._at, self.run.state.histories[0].steps
        undoes = (
            "undoes only what tools did to files"
            if self._restore.value
            else "does not undo what tools did to the world"
        )
        warning = Content.styled(f"A fork {undoes}.", "bold $warning")
        self.show_error(None)
        destination = self._destination
        self._model.placeholder = safe_line(f"The same: {now}" if (now := destination.now.name) else "None").plain
        self._address.display = self._where.display = bool(destination.name)
        self._where.update(destination.line)
        if at is None:
            self._kept.update(Content.styled(f"Give a step from 0 to {len(steps):,}.\n", "$error"))
            self._effects.update(warning + "\n")
            return
        kept = "no steps" if at == 0 else "step 0" if at == 1 else f"steps 0-{at - 1:,}"
        redone = f"Step {at:,} was: {steps[at].data.content[:200] or '(no reasoning)'}" if at < len(steps) else ""
        text = f"It keeps {kept} and pauses, so that you can change the context.\n"
        self._kept.update(text + clip(safe_line(redone, "$muted"), 70))
        listed = tally(ran := tools_run_since(self.run.state, at))
        since = f"These ran after that point, and may run again: {listed}" if ran else "No tool ran after that point."
        self._effects.update(warning + "\n" + clip(safe_line(since), 200))

    def on_text_box_submitted(self) -> None:
        destination, options = self._destination, RunOptions(paused=True, restore_files=self._restore.value)
        if destination.name and destination.problem:
            self.show_error(destination.problem)
        elif (at := self._at) is not None and not self.sending:
            self.sending = True
            self.hints.show([("enter", "forking…")])
            if destination.name:
                options.model, options.base_url = destination.name, destination.base_url
            self.run_worker(self._fork(at, options))

    async def _fork(self, at: int, options: RunOptions) -> None:
        app, parent = self.app, self.run.state.run
        try:
            async with held_still(self.run) if options.restore_files else contextlib.nullcontext():
                agreed = not options.restore_files or await self._confirm_restore(at)
                if agreed and (link := await open_link(app, lambda: app.client.fork(parent, at, options))):
                    if self._is_ours:  # It must not go on, on files that have been put back.
                        self.run.feed.close()
                    app.post_message(ShowRun(lambda: link, converses=bool(self.run.state.origin.get("conversation"))))
                    return
        except LaunchError as error:
            self.show_error(f"{error.message}\n{error.detail}".strip())
        self.sending = False
        self.hints.show([("enter", "fork"), ("tab", "next field"), "cancel"])

    async def _confirm_restore(self, at: int) -> bool:
        if self.run.live and not self._is_ours:
            raise LaunchError("This run goes on in another process, on the same files. Stop it first.")
        rewinder = Rewinder(self.run.state)
        return bool(await self.app.push_screen_wait(ConfirmRestore(rewinder, lambda: rewinder.before_step(at))))

    def action_cancel(self) -> None:
        if not self.sending:  # Closing now would leave the new run with its lease held and nobody following it.
            self.close()
