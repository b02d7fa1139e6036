"""Change the model for the rest of the run."""

from __future__ import annotations

import asyncio

from amph_tui.config.model_choice import ModelChoice
from amph_tui.console.base_app import BaseApp
from amph_tui.console.debugger.draft import MODEL
from amph_tui.console.debugger.notices import resume_hint
from amph_tui.console.dialogs.consent import ask_consent
from amph_tui.console.dialogs.destination import models_in_use
from amph_tui.console.dialogs.model_picker import ModelPicker
from amph_tui.console.handle import RunHandle
from amph_tui.console.steering.lifecycle import confirm_load, resume
from amph_tui.protocol.commands import Edit
from amph_tui.sessions.consents import download_consent


async def confirm_download(app: BaseApp, model: str) -> bool:
    """Ask the operator if the model has to be downloaded. Return False if they decline."""
    consent = await asyncio.to_thread(download_consent, app.client, model)
    return consent is None or await ask_consent(app, consent)


class ChangeModel(ModelPicker):
    def __init__(self, run: RunHandle) -> None:
        verb = "use it" if run.live else "resume with it"
        super().__init__("Change the model", verb, models_in_use(run), run.state.wants_key)
        self.set_title("Change the model", "A worker with a model of its own keeps it")
        self.run = run

    @property
    def _is_elsewhere(self) -> bool:
        return self.run.live and not (self.run.link and self.run.link.owned)

    def key_problem(self) -> str | None:
        return "This run is in another process, which a key typed here cannot reach." if self._is_elsewhere else None

    def needs_key_here(self, choice: ModelChoice) -> bool:
        """Another process has its own environment, and the model in use may have a key from the agent's code."""
        return not self._is_elsewhere and (choice != self.in_use.now or bool(self.run.state.wants_key))

    async def use(self, choice: ModelChoice, has_new_key: bool) -> bool:
        run, is_same = self.run, choice == self.in_use.now
        if not run.live:
            if await confirm_load(run):
                # Naming the same model again would replace the agent's own one, and lose its options.
                model, base_url = (None, None) if is_same else (choice.name, choice.base_url or "")
                self.show_error(await resume(run, model=model, base_url=base_url))
            return False
        if is_same:
            if has_new_key:
                run.app.notify(f"The next request has the new key. {resume_hint(run)}".strip())
            return True
        if not await confirm_download(run.app, choice.name):
            return False
        if refusal := await run.refusal(
            Edit(field=MODEL, value={"name": choice.name, "base_url": choice.base_url or ""})
        ):
            self.show_error(refusal.removeprefix(f"{MODEL}: "))
            return False
        run.app.notify(f"The model is now {run.state.model}. {resume_hint(run)}".strip())
        return True
