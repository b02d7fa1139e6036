"""What the operator has typed in the editor, and the changes that it stands for."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from amph_tui.console.widgets.rows import Key
from amph_tui.protocol.commands import Change, Scope

MODEL, BASE_URL = "run.model", "run.model.base_url"

Kind = Literal["text", "json", "loose", "switch"]
"""How a value is typed. `loose` is JSON where it parses, and otherwise text, which the context's types then judge."""


class DraftError(ValueError):
    def __init__(self, path: str, reason: str) -> None:
        super().__init__(f"{path}: {reason}")
        self.path = path


@dataclass(frozen=True)
class Field:
    path: str
    title: str
    value: Any
    kind: Kind = "text"
    note: str = ""
    scope: Scope = "run"
    nullable: bool = False
    """Whether an empty box means null."""
    placeholder: str = ""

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
class Entry:
    page: Key
    field: Field
    typed: str | bool


class Draft:
    """Only what differs from the context is kept, so a value that nobody touched is never written back."""

    def __init__(self) -> None:
        self.entries: dict[tuple[str, Scope], Entry] = {}

    def __len__(self) -> int:
        return len(self.entries)

    def typed(self, field: Field) -> str | bool:
        entry = self.entries.get(field.key)
        return entry.typed if entry else field.shown

    def put(self, page: Key, field: Field, typed: str | bool) -> None:
        if typed != self.typed(field) or typed == field.shown:
            self.entries.pop(field.key, None)
        if typed != field.shown:
            self.entries[field.key] = Entry(page, field, typed)

    def on_page(self, page: Key) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.page == page]

    def at(self, path: str | None) -> Entry | None:
        """Where a field has a box for the phase and one for the run, the one that was typed in last."""
        path = BASE_URL if path == MODEL and (MODEL, "run") not in self.entries else path
        return next((entry for entry in reversed(self.entries.values()) if entry.field.path == path), None)

    def changes(self, model: str) -> list[Change]:
        """`model` is the one in use: its name and a base URL make one change. Raises `DraftError`."""
        values = {key: entry.field.read(entry.typed) for key, entry in self.entries.items()}
        if (MODEL, "run") in values or (BASE_URL, "run") in values:
            name, base_url = values.get((MODEL, "run"), model), values.pop((BASE_URL, "run"), "")
            values[MODEL, "run"] = {"name": name.strip(), "base_url": base_url.strip() or None}
        # What is compressed depends on the tiers' new sizes.
        ordered = sorted(values, key=lambda key: key[0] == "history.compress")
        return [Change(field=path, value=values[path, scope], scope=scope) for path, scope in ordered]
