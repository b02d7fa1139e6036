"""Keys that the operator types into the console. They stay in this process's memory, and out of its environment."""

from __future__ import annotations

import json
import os
import re

from amph_tui.models.table import listed_model

_HANDED_OVER = "AMPH_TYPED_API_KEYS"

_keys: dict[str, str] = {}


def recipient_of(model: str, address: str | None) -> str:
    """Who gets a model's key: its server, or else its provider. A typed key is sent to nobody else."""
    if address:
        return re.sub(r"(?<=://)[^/]*@", "", address.partition("?")[0]).rstrip("/")
    listed = None if "/" in model else listed_model(model)
    return listed.provider if listed else model.partition("/")[0]


def typed_key(model: str, address: str | None) -> str | None:
    return _keys.get(recipient_of(model, address)) if _keys else None


def has_typed_key(recipient: str) -> bool:
    return recipient in _keys


def all_typed_keys() -> list[str]:
    return list(_keys.values())


def hold_key(recipient: str, key: str) -> None:
    _keys[recipient] = key


def variables_for_child() -> dict[str, str]:
    """For a background process of ours, which calls `take_from_parent` before it runs anything."""
    return {_HANDED_OVER: json.dumps(_keys)} if _keys else {}


def take_from_parent() -> None:
    _keys.update(json.loads(os.environ.pop(_HANDED_OVER, "{}")))
