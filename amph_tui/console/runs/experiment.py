"""The dialog that tests an edit on forks of the run in view."""

from __future__ import annotations

import asyncio

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.console.dialogs.choose import Choice, Choose
from amph_tui.console.dialogs.consent import describe_code
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.handle import RunHandle
from amph_tui.console.messages import ShowEval
from amph_tui.console.runs.expectation_boxes import ExpectationBoxes
from amph_tui.console.runs.fork import suggested_step
from amph_tui.console.text import safe
from amph_tui.console.widgets.text_box import TextBox, whole_number
from amph_tui.console.widgets.text_view import Block
from amph_tui.evals.experiments import Experiment, Fix, edits_since_fork, typed_changes
from amph_tui.evals.saving import as_it_went
from amph_tui.evals.submitting import Plan
from amph_tui.formats.display import value_line, value_text
from amph_tui.journal.errors import StoreError
from amph_tui.protocol.trials import Expectations
from amph_tui.sessions.sessions import Sessions

_PATHS = "Change: instructions, goal, note, a field, or any edit path. For the full editor, fork and edit first."


class ExperimentDialog(Dialog[None]):
    """In a fork that the operator has edited, those edits are the ones to test, on the fork's parent."""

    DEFAULT_CSS = """
    ExperimentDialog #boxes { height: auto; }
    ExperimentDialog #step, ExperimentDialog #repeat { width: 20; }
    ExperimentDialog #path { width: 1fr; }
    ExperimentDialog #value, ExperimentDialog #value:focus { max-height: 25vh; }
    """
    AUTO_FOCUS = "#value, #expected"

    def __init__(self, run: RunHandle) -> None:
        state = run.state
        self._edits = edits_since_fork(state)
        fork = state.forked if self._edits else None
        self._source = fork.parent if fork else state.run
        super().__init__(f"Test a fix on run {self._source}", [("enter", "go on"), ("tab", "next field"), "cancel"])
        self._step = TextBox(
            str(fork.at if fork else suggested_step(run)), title="From step", enter_submits=True, id="step"
        )
        self._repeat = TextBox("5", title="Forks each way", enter_submits=True, id="repeat")
        self._path = TextBox("instructions", title="Change", enter_submits=True, id="path")
        self._value = TextBox(title="To", enter_submits=True, id="value")
        self._expects = ExpectationBoxes(as_it_went(state) if state.origin.get("trial") else Expectations())
        self._whose = f"This edits {state.title_of(0)}, the top agent. " * (len(state.contexts) > 1)
        self._offered = ""
        self._planned: Experiment | None = None

    def body(self) -> ComposeResult:
        if self._edits:
            listed = "; ".join(f"{change.field} → {value_line(change.value, 60)}" for change in self._edits[:4])
            yield Static(safe(f"The edit that you made in this fork: {listed}", "$operator"))
            yield Horizontal(self._step, self._repeat, id="boxes")
        else:
            yield Static(safe(self._whose + _PATHS, "$muted"))
            yield from (Horizontal(self._step, self._repeat, self._path, id="boxes"), self._value)
        yield self._expects

    def on_mount(self) -> None:
        self._offer_value()

    @on(TextBox.Changed, "#step, #path")
    def _offer_value(self) -> None:
        self.run_worker(self._fill_value(), group="value", exclusive=True)

    async def _fill_value(self) -> None:
        """Start from the value that the run had at that step, unless the operator has typed another."""
        try:
            planned, path = await self._experiment(), self._path.text.strip()
        except (LaunchError, StoreError):
            return
        if self._value.text == self._offered:
            had = planned.instructions if path == "instructions" else planned.kept.contexts[0].fields.get(path)
            self._value.text = "" if had is None else value_text(had)
            self._offered = self._value.text
            self._value.move_cursor(self._value.document.end)

    async def _experiment(self) -> Experiment:
        if (at := whole_number(self._step.text)) is None:
            raise LaunchError("Give the step as a whole number. A sub-agent's step counts as the one that it is under.")
        if self._planned is None or self._planned.at != at:
            client = self.app.client
            # Its trial launches must not count as the console's own runs.
            sessions = Sessions(client.project, client.settings, client.store)
            sessions.agreed_downloads = client.agreed_downloads
            self._planned = await asyncio.to_thread(Experiment, sessions, self._source, at)
        return self._planned

    def on_text_box_submitted(self) -> None:
        if not self.sending:
            self.sending = True
            self.app.run_action_worker(self._go_on())

    async def _go_on(self) -> None:
        try:
            await self._confirm_and_start()
        except (LaunchError, StoreError, ValueError) as error:
            self.show_error(f"{error}\n{getattr(error, 'detail', '')}".strip())
        self.sending = False
        self.set_title(f"Test a fix on run {self._source}")

    async def _confirm_and_start(self) -> None:
        app, planned, expects = self.app, await self._experiment(), self._expects.expectations
        if not (repeat := whole_number(self._repeat.text)):
            raise LaunchError("Give the number of forks, such as 5.")
        if not self._edits and self._value.text == self._offered:
            raise LaunchError("Nothing is changed yet. Type the new value.")
        fix = Fix(self._edits or typed_changes(planned, {self._path.text.strip(): self._value.text}))
        await asyncio.to_thread(planned.check, fix, expects, plan := Plan(repeat))
        about = [*map(Block, planned.forecast(repeat)), Block(await describe_code(app, planned.parent), "$muted")]
        choices = [
            Choice("", "n", "Not now"),
            Choice("start", "y", "Start them", "held calls wait in the inbox"),
            Choice("yes", "Y", "Start, and hold no call", "as with --yes"),
        ]
        if choice := await app.push_screen_wait(Choose("Start the forks?", about, choices)):
            self.set_title(f"Test a fix on run {self._source}", "starting…")
            options = RunOptions(yes=choice == "yes")
            name, warnings = await asyncio.to_thread(planned.start, fix, expects, options, plan)
            self.close()
            app.post_message(ShowEval(name))
            for warning in warnings:
                app.notify(warning, severity="warning")
