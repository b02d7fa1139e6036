"""Which model a run gets, at which address, and with which key."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from amph_tui.config.base_urls import check_base_url
from amph_tui.config.model_options import without_none
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.config.settings import ENVIRONMENT, Settings
from amph_tui.config.settings_file import SettingsFile
from amph_tui.formats.redaction import known_secrets, without_credentials

if TYPE_CHECKING:
    from amph_tui.models.base import Model

_KEY = re.compile(r"(?:KEY|TOKEN) *=|^Bearer |(?<![\w/-])(?:sk-|gsk_|xai-|hf_|AIza)[\w-]{12}")


@dataclass(frozen=True)
class ModelChoice:
    name: str
    base_url: str | None = None
    by_flag: bool = False

    @property
    def address(self) -> str | None:
        """The base URL without credentials, which is safe to show and to record."""
        return self.base_url and without_credentials(self.base_url)

    @property
    def destination(self) -> str:
        """Where prompts go, in words that can follow "to"."""
        if is_local(self.name):
            return "the local model, on this machine"
        if self.address:
            return self.address
        from amph_tui.models.providers import address_variable

        variable = address_variable(self.key_recipient)
        moved = f", at {without_credentials(os.environ[variable].strip())} by {variable}" if variable else ""
        return f"the provider of {self.name}{moved}"

    @property
    def key_recipient(self) -> str:
        """The server or the provider that gets its key. It is empty for a local model."""
        from amph_tui.models.typed_keys import recipient_of

        return "" if is_local(self.name) else recipient_of(self.name, self.base_url)

    def make(self, options: Mapping[str, Any]) -> Model:
        return make_model(self.name, self.base_url, **without_none(options))


def is_local(name: str) -> bool:
    return name == "local" or name.startswith("local:")


def looks_like_a_key(name: str) -> bool:
    """A model's name is shown, recorded and sent, so a key must not be pasted in its place."""
    return _KEY.search(name) is not None


def make_model(name: str, base_url: str | None, /, **options: Any) -> Model:
    from amph_tui.models.llm import LLM

    options.setdefault("api_key", os.environ.get("API_KEY") if base_url else None)
    return LLM(name, api_base=base_url, **options)


def flag_choice(options: RunOptions, settings: Settings) -> ModelChoice | None:
    if not (name := (options.model or "").strip()):
        return None
    return ModelChoice(name, address_for(name, settings, options.base_url), by_flag=True)


def settings_choice(options: RunOptions, settings: Settings) -> ModelChoice | None:
    if not settings.model:
        return None
    return ModelChoice(settings.model, address_for(settings.model, settings, options.base_url))


def address_for(name: str, settings: Settings, flag: str | None = None) -> str | None:
    """Return a model's base URL. One that is set for another model applies only if its server could have this one.

    So `--model anthropic/...` goes to Anthropic, and not to the local server in the user's settings.
    """
    if is_local(name):
        return None
    if flag is not None:
        return _checked(flag.strip(), "--base-url") if flag.strip() else None
    layers = settings.layers or [SettingsFile("the settings", settings.model, settings.base_url)]
    owner = next((layer for layer in layers if layer.model == name), None)
    for rank, layer in enumerate(layers):
        is_general = layer.model is None and not is_at_provider(name)
        fits = "/" not in name or (name.startswith("openai/") and rank == 0)
        if layer.base_url and (layer is owner or is_general or (owner is None and fits)):
            return _checked(layer.base_url, f"The base URL in {layer.source}", layer.source == ENVIRONMENT)
    return None


def address_after(
    launched: ModelChoice, switched: ModelChoice | None, name: str, settings: Settings, flag: str | None = None
) -> str | None:
    """Return the base URL for a model that the operator switches to and gives none. It stays where prompts go now.

    The exceptions are names that have a place of their own: `local`, one at another provider, such as
    `anthropic/NAME`, and one that a setting puts beside a base URL.
    """
    if not any(layer.model == name and layer.base_url for layer in settings.layers):
        for earlier in filter(None, (switched, launched)):
            if can_stay(earlier, name):
                return earlier.base_url
            if earlier is switched and not (earlier.base_url or is_local(earlier.name) or is_at_provider(earlier.name)):
                return None  # The operator has asked for the provider's own address.
    return address_for(name, settings, flag)


def can_stay(now: ModelChoice, name: str) -> bool:
    """Whether the server that has `now` could have the model `name` too."""
    is_same_provider = name.partition("/")[0] == now.name.partition("/")[0]
    return bool(now.base_url) and not is_local(name) and (is_same_provider or not is_at_provider(name))


def served_choice(options: RunOptions, settings: Settings) -> ModelChoice | None:
    """If there is a base URL but no model name, ask the server for its models and choose the only one."""
    if not (base_url := address_for("model", settings, options.base_url)):
        return None
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    from amph_tui.models.base import ModelError
    from amph_tui.models.served import served_models

    shown = without_credentials(base_url)
    try:
        with ThreadPoolExecutor(1) as thread:  # this one may have an event loop running
            served = thread.submit(asyncio.run, served_models(base_url, server_key(base_url))).result()
    except ModelError as error:
        raise LaunchError(f"{shown} did not list its models ({error}). Name one with --model.") from None
    names = [model.name.removeprefix("openai/") for model in served]
    if len(names) != 1:
        raise LaunchError(f"Name one of the models at {shown} with --model.", ", ".join(names[:40]))
    return ModelChoice(f"openai/{names[0]}", base_url)


def server_key(base_url: str) -> str | None:
    from amph_tui.models.typed_keys import typed_key

    return typed_key("", base_url) or os.environ.get("API_KEY", "").strip() or None


def secrets(*models: Model | None) -> list[str]:
    from amph_tui.models.typed_keys import all_typed_keys

    return known_secrets([*all_typed_keys(), *(secret for model in models if model for secret in model.secrets)])


def is_at_provider(name: str) -> bool:
    from amph_tui.models.providers import PROVIDERS

    provider, slash, _ = name.partition("/")
    return bool(slash) and provider in PROVIDERS and provider != "openai"


def _checked(url: str, what: str, may_hold_key: bool = False) -> str:
    try:
        return check_base_url(url, may_hold_key=may_hold_key)
    except ValueError as error:
        raise LaunchError(f"{what} {error}.") from None
