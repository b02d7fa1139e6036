"""The models that the launcher and the picker offer."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from amph_tui.config.model_choice import ModelChoice, address_for, is_local
from amph_tui.config.options import LaunchError
from amph_tui.config.settings import Settings
from amph_tui.formats.redaction import without_credentials
from amph_tui.models import table
from amph_tui.models.local.built_in import BUILT_IN, DEFAULT_REPO
from amph_tui.models.local.source import DEFAULT_WINDOW, local_available, local_repo, pending_download
from amph_tui.models.providers import PROVIDERS, has_key_variable, is_set_up, key_variable
from amph_tui.models.table import ListedModel
from amph_tui.models.typed_keys import has_typed_key

SHOWN_UNSEARCHED = 4
"""So many of a provider's models are listed before anything is typed."""


@dataclass(frozen=True)
class ModelEntry:
    name: str
    base_url: str | None = None
    """Without credentials. None is the provider's own address."""
    note: str = ""
    facts: ListedModel | None = None
    label: str = ""
    """What is shown, if that is not the name."""

    @property
    def price(self) -> str:
        """For a million tokens, in and out. It is empty if that is unknown."""
        prices = (self.facts.input_price, self.facts.output_price) if self.facts else (None,)
        known = [_dollars(price * 1e6) for price in prices if price is not None]
        return "" if None in prices else " / ".join(known) if any(prices) else "free"

    @property
    def window(self) -> str:
        if not (tokens := self.facts and self.facts.window):
            return ""
        if tokens < 1000:
            return str(tokens)
        thousands = tokens / (1024 if tokens % 1000 and not tokens % 1024 else 1000)
        return f"{round(thousands / 1000, 1):g}M" if thousands >= 1000 else f"{thousands:.0f}k"

    @property
    def remark(self) -> str:
        if not (self.facts and self.facts.retires):
            return self.note
        successor = f" Its successor is {self.facts.successor}." if self.facts.successor else ""
        return f"It {'was' if self.facts.is_retired else 'will be'} retired on {self.facts.retires}.{successor}"


@dataclass(frozen=True)
class ModelGroup:
    title: str
    entries: Sequence[ModelEntry]
    aside: str = ""
    may_be_default: bool = True
    shown_unsearched: int | None = None


def list_models(settings: Settings) -> list[ModelGroup]:
    """Those in the settings, those of each provider with a key, the local ones, and then those that need a key."""
    keyed = [name for name in table.providers() if has_key(name) or (name in PROVIDERS and is_set_up(name))]
    groups = [ModelGroup("In your settings", _from_settings(settings))]
    for provider in keyed:
        variable = key_variable(provider)
        source = "the key that you typed" if has_typed_key(provider) else variable * (variable in os.environ)
        # Many a key, such as WANDB_API_KEY or GOOGLE_API_KEY, is set for something other than a model.
        is_meant = has_typed_key(provider) or (provider in PROVIDERS and bool(os.environ.get(variable, "").strip()))
        groups.append(ModelGroup(provider, _of_provider(provider), source, is_meant, SHOWN_UNSEARCHED))
    groups.append(ModelGroup("On this machine", _local(), may_be_default=local_available()))
    others = [_of_provider(provider) for provider in PROVIDERS if provider not in keyed]
    firsts, rest = [entry for each in others for entry in each[:1]], [entry for each in others for entry in each[1:]]
    groups.append(
        ModelGroup("With a key that you type", firsts + rest, may_be_default=False, shown_unsearched=len(firsts))
    )
    return [group for group in groups if group.entries]


def usual_model(groups: Sequence[ModelGroup]) -> ModelEntry:
    return next((group.entries[0] for group in groups if group.may_be_default), None) or _local()[0]


def has_key(provider: str) -> bool:
    return has_typed_key(provider) or has_key_variable(provider)


def lacks_key(choice: ModelChoice) -> bool:
    """Whether it is known that the model's first call would fail for want of a key."""
    provider = choice.key_recipient
    return provider in PROVIDERS and not (has_typed_key(provider) or is_set_up(provider))


def entry_for(name: str, base_url: str | None, note: str = "") -> ModelEntry:
    """A server's prices are its own, so the table describes only a model at its provider."""
    if is_local(name):
        return next((entry for entry in _local() if entry.name == name), ModelEntry(name, note=note))
    return ModelEntry(name, base_url, note, None if base_url else table.listed_model(name))


async def ask_for_models(base_url: str, key: str | None) -> ModelGroup:
    """If the server does not list its models, the group is empty and says why."""
    from amph_tui.models.base import ModelError
    from amph_tui.models.served import served_models

    try:
        models = await served_models(base_url, key)
    except ModelError as error:
        return served_group(base_url, [], str(error))
    return served_group(base_url, models, "" if models else "it lists no models")


def served_group(base_url: str, models: Iterable[ListedModel], aside: str = "") -> ModelGroup:
    entries = [ModelEntry(model.name, base_url, "", model, model.name.removeprefix("openai/")) for model in models]
    return ModelGroup(f"At {without_credentials(base_url)}", entries, aside, shown_unsearched=2 * SHOWN_UNSEARCHED)


def with_first(groups: Sequence[ModelGroup], title: str, entry: ModelEntry) -> list[ModelGroup]:
    """Move an entry into a group of its own, at the top."""

    def is_same(other: ModelEntry) -> bool:
        return other.base_url == entry.base_url and entry.name in (other.name, other.label)

    listed = next((other for group in groups for other in group.entries if is_same(other) and other.facts), entry)
    rest = [(group, [other for other in group.entries if not is_same(other)]) for group in groups]
    kept = [replace(group, entries=entries) for group, entries in rest if entries or not group.entries]
    return [ModelGroup(title, [replace(listed, name=entry.name)]), *kept]


def search(groups: Iterable[ModelGroup], text: str) -> list[ModelGroup]:
    """The entries that have every word of the text. "gpt 5.4" and "gpt-5-4" find the same ones."""
    words, found = _plain(text).split(), []
    for group in groups:
        entries = [e for e in group.entries if all(word in _plain(e.label or e.name) for word in words)]
        entries.sort(key=lambda entry: text not in (entry.name, entry.label))
        if not words and (hidden := len(entries) - (group.shown_unsearched or len(entries))) > 0:
            aside = " · ".join(filter(None, [group.aside, f"type to search {hidden} more"]))
            found.append(replace(group, entries=entries[:-hidden], aside=aside))
        elif entries or not group.entries:
            found.append(replace(group, entries=entries))
    return found


def _dollars(amount: float) -> str:
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}".removesuffix(".00")


def _plain(text: str) -> str:
    return re.sub(r"[._]", "-", text.casefold())


def _from_settings(settings: Settings) -> list[ModelEntry]:
    entries: dict[str, ModelEntry] = {}
    named = [(layer.model, f"From {layer.source}.") for layer in settings.layers]
    for name, note in [*named, (settings.model, "Your default.")]:
        try:
            address = name and address_for(name, settings)
        except LaunchError:  # a launch reports it
            address = None
        if name and name not in entries:
            entries[name] = entry_for(name, without_credentials(address) if address else None, note)
    return list(entries.values())


def _of_provider(provider: str) -> list[ModelEntry]:
    return [ModelEntry(model.name, facts=model) for model in table.models_of(provider)]


def _local() -> list[ModelEntry]:
    """`local` itself, and the other built-in model if it is the newer one or is already downloaded."""
    if not local_available():
        return [ModelEntry("local", note="It needs the `local` extra.")]
    entries = []
    for repo in dict.fromkeys([local_repo(), *BUILT_IN]):
        name, title = "local" if repo == local_repo() else f"local:{repo}", repo.partition("/")[2]
        download = pending_download(name)
        note = f"{title} needs no key, but it is small and makes mistakes."
        note += f" It downloads {download.size_text} once." if download else ""
        if name == "local" or repo == DEFAULT_REPO or not download:
            label = f"local ({title})" if name == "local" else name
            entries.append(ModelEntry(name, None, note, ListedModel(name, DEFAULT_WINDOW, 0, 0), label))
    return entries
