"""Change the model for the rest of the run."""

from __future__ import annotations

import asyncio

from amph_tui.config.model_choice import ModelChoice, looks_like_a_key
from amph_tui.console.base_app import BaseApp
from amph_tui.console.debugger.draft import MODEL
from amph_tui.console.debugger.notices import resume_hint
from amph_tui.console.dialogs.ask import AskLine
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
        self.show_error(refusal := await _switch(run, choice.name, choice.base_url or ""))
        return refusal is None


class RenameModel(AskLine):
    """A wrapped program's server and key are its own, so there is only a name to ask for."""

    def __init__(self, run: RunHandle) -> None:
        about = "It replaces the name in each of the program's requests, at the same server."
        super().__init__("Change the model", about, placeholder=run.state.model or "", submit=self._use)
        self.run = run

    async def _use(self, text: str) -> str | None:
        if not (name := text.strip()):
            return "Name a model."
        if looks_like_a_key(name):
            return "That looks like a key, and a model's name is recorded."
        if self.run.live:
            return await _switch(self.run, name, "")
        return await resume(self.run, model=name) if await confirm_load(self.run) else None


async def _switch(run: RunHandle, name: str, base_url: str) -> str | None:
    if refusal := await run.refusal(Edit(field=MODEL, value={"name": name, "base_url": base_url})):
        return refusal.removeprefix(f"{MODEL}: ")
    run.app.notify(f"The model is now {run.state.model}. {resume_hint(run)}".strip())
    return None
