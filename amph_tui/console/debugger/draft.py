"""What the operator has typed in the editor, and the changes that it stands for."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from amph_tui.console.dialogs.destination import PROVIDER
from amph_tui.console.widgets.rows import RowKey
from amph_tui.protocol.commands import Change, Scope
from amph_tui.protocol.paths import EditPath, HistoryPath, ModelPath

MODEL, COMPRESS = str(ModelPath()), str(HistoryPath("compress"))
BASE_URL = f"{MODEL}.base_url"
"""This only names a box of the editor. It is no edit path: its value is sent as part of the change to `MODEL`."""

ValueKind = Literal["text", "json", "loose", "switch"]
"""How typed text is read. `loose` is read as JSON if it parses and otherwise as text, and the run validates it."""


class DraftError(ValueError):
    def __init__(self, path: str, reason: str) -> None:
        super().__init__(f"{path}: {reason}")
        self.path = path


@dataclass(frozen=True)
class FormField:
    target: EditPath | str
    """What it edits. The only string is `BASE_URL`."""
    title: str
    value: Any
    kind: ValueKind = "text"
    note: str = ""
    scope: Scope = "run"
    nullable: bool = False
    """Whether an empty box means null."""
    placeholder: str = ""

    @property
    def path(self) -> str:
        return str(self.target)

    @property
    def key(self) -> tuple[str, Scope]:
        return self.path, self.scope

    @cached_property
    def shown(self) -> str | bool:
        """The value as its control holds it."""
        if self.kind == "switch":
            return bool(self.value)
        if self.value is None or (self.kind == "text" and isinstance(self.value, str)):
            return self.value or ""
        flat = json.dumps(self.value, ensure_ascii=False)
        return flat if len(flat) <= 44 else json.dumps(self.value, ensure_ascii=False, indent=2)

    def read(self, typed: str | bool) -> Any:
        if isinstance(typed, bool):
            return typed
        if self.nullable and not typed.strip():
            return None
        if self.kind == "text":
            return typed
        try:
            return json.loads(typed, parse_constant=str)
        except (ValueError, RecursionError) as error:
            if self.kind == "loose":
                return typed
            raise DraftError(self.path, f"this is not valid JSON ({error})") from None


@dataclass(frozen=True)
class DraftEntry:
    page: RowKey
    field: FormField
    typed: str | bool


class Draft:
    """Holds only the fields that differ from the context, so a value that nobody touched is never written back."""

    def __init__(self) -> None:
        self.entries: dict[tuple[str, Scope], DraftEntry] = {}

    def __len__(self) -> int:
        return len(self.entries)

    def typed(self, field: FormField) -> str | bool:
        entry = self.entries.get(field.key)
        return entry.typed if entry else field.shown

    def put(self, page: RowKey, field: FormField, typed: str | bool) -> None:
        if typed != self.typed(field) or typed == field.shown:
            self.entries.pop(field.key, None)
        if typed != field.shown:
            self.entries[field.key] = DraftEntry(page, field, typed)

    def on_page(self, page: RowKey) -> list[DraftEntry]:
        return [entry for entry in self.entries.values() if entry.page == page]

    def at(self, path: str | None) -> DraftEntry | None:
        """The entry for an edit path. If the field has boxes for both the phase and the run, the last one edited."""
        path = BASE_URL if path == MODEL and (MODEL, "run") not in self.entries else path
        return next((entry for entry in reversed(self.entries.values()) if entry.field.path == path), None)

    def changes(self, model: str) -> list[Change]:
        """The changes to send. Raises `DraftError` if a box holds invalid JSON.

        A model's name and base URL make one change, so `model`, the name in use, completes a new base URL.
        """
        values = {key: entry.field.read(entry.typed) for key, entry in self.entries.items()}
        if (MODEL, "run") in values or (BASE_URL, "run") in values:
            name, base_url = values.get((MODEL, "run"), model), values.pop((BASE_URL, "run"), "")
            address = "" if base_url.strip().lower() == PROVIDER else base_url.strip() or None
            values[MODEL, "run"] = {"name": name.strip(), "base_url": address}
        # Compression goes last, because what it covers depends on the tiers' new sizes.
        ordered = sorted(values, key=lambda key: key[0] == COMPRESS)
        return [Change(field=path, value=values[path, scope], scope=scope) for path, scope in ordered]
