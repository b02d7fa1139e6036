"""Where prompts will go once a run has another model. A dialog sends the address that it shows."""

from __future__ import annotations

from typing import NamedTuple

from textual.content import Content

from amph_tui.config.base_urls import check_base_url
from amph_tui.config.model_choice import ModelChoice, address_after, is_local
from amph_tui.config.options import LaunchError
from amph_tui.config.settings import Settings
from amph_tui.console.handle import RunHandle
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.text_box import TextBox
from amph_tui.formats.redaction import without_credentials
from amph_tui.journal.attached import StoredRun
from amph_tui.state.model_in_use import switched_model, switched_model_at

PROVIDER = "provider"
"""Typed in place of a base URL, this means the provider's own address."""


class ModelsInUse(NamedTuple):
    launched: ModelChoice
    switched: ModelChoice | None = None
    """The model that the operator has switched to, if any."""

    @property
    def now(self) -> ModelChoice:
        return self.switched or self.launched


def address_box(title: str) -> TextBox:
    return TextBox(title=title, placeholder=f'optional: a URL, or "{PROVIDER}"', enter_submits=True, id="address")


class Destination:
    def __init__(self, settings: Settings, in_use: ModelsInUse, name: str, typed: str) -> None:
        """`typed` is the text in the address box."""
        self.name, self.now = name.strip(), in_use.now
        self.base_url = ""
        """An empty one means the provider's own address."""
        self.problem: str | None = None
        typed = typed.strip().strip('"')
        if is_local(self.name) or typed.lower() == PROVIDER:
            return
        try:
            if typed:
                self.base_url = check_base_url(typed, may_hold_key=True)
            else:
                self.base_url = without_credentials(address_after(*in_use, self.name, settings) or "")
        except LaunchError as error:
            self.problem = error.message
        except ValueError:
            self.problem = f'Give an address that starts with http:// or https://, or "{PROVIDER}".'

    @property
    def choice(self) -> ModelChoice:
        return ModelChoice(self.name, self.base_url or None)

    @property
    def line(self) -> Content:
        if self.problem:
            return safe_line(self.problem, "$muted")
        now, chosen = self.now, self.choice
        if not self.name:
            about = f"Prompts now go to {now.address}." if now.address else "Name a model to see where prompts will go."
            return safe_line(about, "$muted")
        if chosen.address and chosen.address == now.address:
            return safe_line(f"Prompts will still go to {chosen.destination}.")
        leaves = (now.address or is_local(now.name)) and not is_local(self.name)
        return safe_line(f"Prompts will go to {chosen.destination}.", "bold $warning" if leaves else "")


def models_in_use(run: RunHandle, at: int | None = None) -> ModelsInUse:
    """`at` is the step of a fork, which starts on the model that the run had then."""
    state = run.state
    if isinstance(run.link, StoredRun) and run.link.info.imported:  # Its addresses are not trusted.
        return ModelsInUse(ModelChoice(state.model or ""))
    address = state.origin.get("base_url")
    first = state.started.model if state.started and switched_model(state) else state.model
    launched = ModelChoice(str(state.origin.get("model") or first or ""), str(address) if address else None)
    choice = switched_model(state) if at is None else switched_model_at(state, at)
    if choice is None or choice.get("base_url") is None:  # An edit of release 0.1.0 may not say where its model is.
        return ModelsInUse(launched)
    return ModelsInUse(launched, ModelChoice(choice["name"], choice["base_url"] or None))
