"""The launcher's box for the model. What is slow to import is imported after the first frame."""

from __future__ import annotations

import asyncio
import importlib
from typing import TYPE_CHECKING

from textual import getters

from amph_tui.config.model_choice import ModelChoice, address_after, flag_choice, is_local
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.console.base_app import BaseApp
from amph_tui.console.widgets.text_box import TextBox
from amph_tui.formats.redaction import without_credentials

if TYPE_CHECKING:
    from amph_tui.loading.model_catalog import ModelEntry


class ModelBox(TextBox):
    app = getters.app(BaseApp)

    def __init__(self) -> None:
        super().__init__(title="Model", placeholder="The agent's own, or none", enter_submits=True, id="model")
        self.loaded = asyncio.Event()
        self._chosen = ModelChoice("")
        """The default, or what was picked last. A name that is typed over it stays on its server."""
        self._offered = ""

    async def load(self) -> None:
        usual = await asyncio.to_thread(self._usual_model)
        try:
            flagged = self.app.options and flag_choice(self.app.options, self.app.client.settings)
        except LaunchError:
            flagged = None
        earlier = self.app.last_model or flagged or usual
        self._chosen = ModelChoice(earlier.name, earlier.base_url)
        self.border_subtitle = "↓ choose"
        self.loaded.set()

    def _usual_model(self) -> ModelEntry:
        from amph_tui.loading import model_catalog

        return model_catalog.usual_model(model_catalog.list_models(self.app.client.settings))

    def offer_default(self, is_needed: bool) -> None:
        if self.text in ("", self._offered):
            self._show(self._chosen.name if is_needed else "")
            self._offered = self.text

    def _show(self, name: str) -> None:
        self.text = name
        self.move_cursor(self.document.end)

    @property
    def choice(self) -> ModelChoice:
        if (name := self.text.strip()) == self._chosen.name:
            return self._chosen
        try:
            address = address_after(self._chosen, None, name, self.app.client.settings) if name else None
        except LaunchError:  # the launch reports it
            address = None
        return ModelChoice(name, address and without_credentials(address))

    @property
    def description(self) -> str:
        if not (self.loaded.is_set() and (choice := self.choice).name):
            return ""
        from amph_tui.loading.model_catalog import entry_for, lacks_key

        entry = entry_for(choice.name, choice.base_url)
        if is_local(choice.name):
            return f"{entry.note} For a better model, press {self.app.key_name('model')}, or ↓ in this box.".lstrip()
        is_elsewhere = "://" in choice.destination
        parts = [f"Prompts go to {choice.destination}." if is_elsewhere else ""]
        if entry.price:
            parts.append(f"{entry.price} a million tokens, in / out. Its window is {entry.window or 'unknown'}.")
        parts += [entry.remark, "It needs a key, which you are asked for." * lacks_key(choice)]
        return " ".join(filter(None, parts)) or "Any litellm name will do, or local."

    async def pick(self, *, for_key: bool = False) -> bool:
        await self.loaded.wait()
        module = await asyncio.to_thread(importlib.import_module, "amph_tui.console.dialogs.model_picker")
        from amph_tui.console.dialogs.destination import ModelsInUse

        wants_key = self.choice.key_recipient if for_key else ""
        picker = module.ModelPicker("Choose a model", "use it", ModelsInUse(self.choice), wants_key)
        if choice := await self.app.push_screen_wait(picker):
            self._chosen, self._offered = choice, ""
            self._show(choice.name)
        return choice is not None

    async def make_ready(self) -> bool:
        """Ask for the key, if the model is known to lack one. Returns False if the operator declines."""
        await self.loaded.wait()
        from amph_tui.loading.model_catalog import lacks_key

        choice = self.choice
        return not (choice.name and lacks_key(choice)) or await self.pick(for_key=True)

    def apply_to(self, options: RunOptions) -> None:
        """The settings' own model is not passed as a flag, so that an agent that brings a model keeps it."""
        choice, settings = self.choice, self.app.client.settings
        try:
            by_settings = flag_choice(RunOptions(model=choice.name), settings)
        except LaunchError:
            by_settings = None
        options.base_url = choice.base_url or "" if by_settings and by_settings.address != choice.base_url else None
        is_default = choice.name == settings.model and options.base_url is None and self.text == self._offered
        options.model = None if is_default else choice.name or None
        self.app.last_model = choice if options.model else self.app.last_model
