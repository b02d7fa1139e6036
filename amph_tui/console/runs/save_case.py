"""The dialog that saves the run in view as a case."""

from __future__ import annotations

import asyncio
from pathlib import Path

from textual.app import ComposeResult
from textual.widgets import Static

from amph_tui.config.options import LaunchError
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.handle import RunHandle
from amph_tui.console.runs.expectation_boxes import ExpectationBoxes
from amph_tui.console.text import safe
from amph_tui.console.widgets.text_box import TextBox
from amph_tui.evals.saving import DEFAULT_FILE, append_case, as_it_went, case_line


class SaveCase(Dialog[None]):
    AUTO_FOCUS = "#expected"

    def __init__(self, run: RunHandle) -> None:
        super().__init__("Save as a case", [("enter", "save"), ("tab", "next field"), "cancel"])
        self.run, self._expects = run, ExpectationBoxes(as_it_went(run.state))
        self._file = TextBox(DEFAULT_FILE, title="Add it to", enter_submits=True)

    def body(self) -> ComposeResult:
        about = "The case has this run's goal and fields. Say what a right run does, even if this one did not."
        yield from (Static(safe(about, "$muted")), self._expects, self._file)

    def on_text_box_submitted(self) -> None:
        self.submit(self._save)

    async def _save(self) -> str | None:
        name = self._file.text.strip()
        try:
            line = case_line(self.run.state, self._expects.expectations)
            await asyncio.to_thread(append_case, self.app.client.project / Path(name).expanduser(), line)
        except (LaunchError, ValueError, RuntimeError) as error:
            return str(error)
        self.app.notify(f"Added. Run it with: amph-tui eval {self.run.state.origin.get('agent', 'AGENT')} {name}")
        return None
