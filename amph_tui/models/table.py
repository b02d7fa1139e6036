"""The chat models in the price list that ships with litellm. It is read as a file, since litellm imports slowly."""

from __future__ import annotations

import functools
import json
import re
from dataclasses import dataclass, field
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from amph_tui.models.providers import PROVIDERS

_FILE = "model_prices_and_context_window_backup.json"
_NOT_FOR_AGENTS = re.compile(r"/ft:|audio|realtime|search-(preview|api)|computer-use|robotics|guard|voxtral")
_SNAPSHOT = re.compile(r"-\d{4}-?\d\d-?\d\d$")
_VERSION = re.compile(r"(?<![\d.])(\d)(?:[.-](\d))?(?![\db])")
_MODERATE_PRICE = 2e-6


@dataclass(frozen=True)
class ListedModel:
    name: str
    """With its provider's prefix."""
    window: int | None = None
    input_price: float | None = None
    """In dollars for one token."""
    output_price: float | None = None
    retires: str | None = None
    successor: str | None = None
    takes_tools: bool = True
    row: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def provider(self) -> str:
        return self.name.partition("/")[0]

    @property
    def is_retired(self) -> bool:
        return has_come(self.retires)


def has_come(day: str | None) -> bool:
    """For a date as the table writes it."""
    return bool(day and day <= date.today().isoformat())


def listed_model(name: str) -> ListedModel | None:
    """The name may lack its provider's prefix, if litellm knows it so."""
    return _table().get(name)


def providers() -> list[str]:
    return list(dict.fromkeys([*PROVIDERS, *(model.provider for model in _table().values())]))


def models_of(provider: str) -> list[ListedModel]:
    """Those that can run an agent today: first the one to suggest, then the rest from the highest version down."""
    models = {
        name: model
        for name, model in _table().items()
        if name == model.name and model.provider == provider
        if model.takes_tools and not model.is_retired and not _NOT_FOR_AGENTS.search(name)
    }
    kept = [model for name, model in models.items() if name == (base := _SNAPSHOT.sub("", name)) or base not in models]
    kept.sort(key=_version, reverse=True)
    first = _suggested(provider, kept)
    return sorted(kept, key=lambda model: model != first)


def _suggested(provider: str, models: list[ListedModel]) -> ListedModel | None:
    """Our usual choice while it lasts, then its successor, and failing those a model at a moderate price."""
    usual = listed_model(PROVIDERS[provider].usual_model) if provider in PROVIDERS else None
    successor = usual and (listed_model(f"{provider}/{usual.successor}") or listed_model(usual.successor or ""))
    lasting = [model for model in models if not model.retires] or models
    moderate = min(lasting, key=lambda model: abs((model.input_price or 1) - _MODERATE_PRICE), default=None)
    return next((model for model in (usual, successor) if model in models), moderate)


def _version(model: ListedModel) -> tuple[int, ...]:
    found = _VERSION.search(model.name)
    return tuple(int(number or 0) for number in found.groups()) if found else ()


@functools.cache
def _table() -> dict[str, ListedModel]:
    spec = find_spec("litellm")
    try:
        return read_rows(json.loads(Path(str(spec and spec.origin)).with_name(_FILE).read_bytes()))
    except (OSError, ValueError):  # any name can still be typed
        return {}


def read_rows(rows: dict[str, Any]) -> dict[str, ListedModel]:
    table: dict[str, ListedModel] = {}
    for key, row in rows.items():
        if isinstance(row, dict) and row.get("mode") in ("chat", "responses") and row.get("litellm_provider"):
            model = _read_row(key, row)
            table[key] = model if key == model.name else table.get(model.name, model)
            table.setdefault(model.name, model)
    return table


def _read_row(key: str, row: dict[str, Any]) -> ListedModel:
    provider = row["litellm_provider"]
    return ListedModel(
        key if key.startswith(f"{provider}/") else f"{provider}/{key}",
        row.get("max_input_tokens"),
        row.get("input_cost_per_token"),
        row.get("output_cost_per_token"),
        row.get("deprecation_date"),
        row.get("successor_model"),
        bool(row.get("supports_function_calling")),
        row,
    )
