"""Choosing a run's model from the flags, the run's earlier choice, the agent's code and the settings, in that order."""

from __future__ import annotations

from typing import TYPE_CHECKING

from amph_tui.config import model_choice
from amph_tui.config.model_choice import ModelChoice, address_for, is_local
from amph_tui.config.options import LaunchError
from amph_tui.config.settings import Settings
from amph_tui.models.base import Model
from amph_tui.sessions.request import LaunchRequest

if TYPE_CHECKING:
    pass


def select_model(request: LaunchRequest, settings: Settings, own: Model | None, needed: bool) -> Model | None:
    """Also records the choice in the origin. `own` is the model that the agent's code brings, if any."""
    origin, options = request.origin, request.options
    choice = model_choice.flag_choice(options, settings)
    if choice is None and origin.model and (own is None or origin.model_by_flag):
        choice = _earlier_choice(request, settings, origin.model)
    if choice is None and own is not None:
        if not options.base_url or is_local(own.name) or not hasattr(own, "address"):
            origin.model = origin.base_url = None
            return own
        choice = ModelChoice(own.name, address_for(own.name, settings, options.base_url), by_flag=True)
    choice = choice or model_choice.settings_choice(options, settings)
    if choice is None and (needed or options.base_url):
        choice = model_choice.served_choice(options, settings) or ModelChoice("local")
    if choice is None:
        return None
    if is_local(choice.name):
        _require_local_extra()
    origin.model, origin.base_url, origin.model_by_flag = choice.name, choice.address, choice.by_flag
    return choice.make()


def _earlier_choice(request: LaunchRequest, settings: Settings, name: str) -> ModelChoice:
    """Return the run's earlier model at its earlier address, unless the user has since given another address."""
    origin, flag = request.origin, request.options.base_url
    if request.imported and name != settings.model:
        raise LaunchError(f"This run was imported, and names the model {name}. Choose one with --model.")
    today = ModelChoice(name, address_for(name, settings, flag), origin.model_by_flag)
    has_moved = today.base_url and settings.model == name and not origin.model_by_flag
    if request.imported or flag is not None or has_moved or today.address == origin.base_url:
        return today
    return ModelChoice(name, origin.base_url, origin.model_by_flag)


def _require_local_extra() -> None:
    from amph_tui.models.local.source import INSTALL_HINT, local_available

    if not local_available():
        raise LaunchError(
            "There is no model to use: the built-in local one is not installed.",
            f"Choose one with --model or AMPH_MODEL, such as openai/NAME with --base-url; or {INSTALL_HINT}.",
        )
