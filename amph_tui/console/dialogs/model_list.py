"""The picker's list: the models on offer and a server's own, narrowed by what is typed."""

from __future__ import annotations

import asyncio

from textual.content import Content

from amph_tui.config.model_choice import ModelChoice, is_local
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.menu import Menu, title_row
from amph_tui.console.widgets.rows import Row, RowKey, Rows
from amph_tui.loading.model_catalog import (
    ModelEntry,
    ModelGroup,
    ask_for_models,
    entry_for,
    list_models,
    search,
    served_group,
    with_first,
)

_ASKING = "asking…"
LEGEND = "$ a million tokens, in / out · window"
AS_TYPED = ""
"""The title of the group that holds the typed name."""


class ModelList(Menu, can_focus=False):
    def __init__(self, now: ModelChoice) -> None:
        super().__init__(lambda width: self._shown)
        self.border_subtitle = LEGEND
        self.loaded = asyncio.Event()
        self._now, self._shown = now, Rows()
        self._entries: dict[RowKey, ModelEntry] = {}
        self._offered: list[ModelGroup] = []
        self._served: dict[str, ModelGroup] = {}
        self._typed, self._server = ModelChoice(""), ""
        self._first: RowKey | None = None

    @property
    def chosen(self) -> ModelEntry | None:
        return self._entries.get(self.cursor or ())

    @property
    def is_on_typed_name(self) -> bool:
        return not self.cursor or self.cursor[1] == AS_TYPED

    @property
    def usual_server(self) -> str:
        """The one in use, or else the one that the settings name without a model."""
        settings = self.app.client.settings
        return self._now.base_url or (None if settings.model else settings.base_url) or ""

    @property
    def server_fault(self) -> str:
        """Why the typed server lists nothing. Its heading may have no room for that."""
        group = self._served.get(self._server)
        return f"No models: {group.aside}" if group and group.aside != _ASKING and not group.entries else ""

    async def load(self) -> None:
        self._offered = await asyncio.to_thread(list_models, self.app.client.settings)
        self.loaded.set()
        self._fill()

    async def ask_server(self, base_url: str, key: str | None) -> None:
        self._served[base_url] = served_group(base_url, [], _ASKING)
        self._fill()
        self._served[base_url] = await ask_for_models(base_url, key)
        self._fill()

    def narrow(self, typed: ModelChoice, server: str) -> None:
        """With a `server`, only its models are listed."""
        if (typed, server) != (self._typed, self._server):
            if typed.name != self._typed.name:
                self.cursor = self._first = None
            self._typed, self._server = typed, server
            self._fill()

    def _groups(self) -> list[ModelGroup]:
        now = self._now
        if self._server:
            return [self._served.get(self._server) or served_group(self._server, [], "enter lists its models")]
        groups = [*filter(None, [self._served.get(self.usual_server)]), *self._offered]
        if now.name and self.loaded.is_set():
            return with_first(groups, "Now", entry_for(now.name, now.base_url))
        return groups

    def _fill(self) -> None:
        typed, groups = self._typed, search(self._groups(), self._typed.name)
        if typed.name and self.loaded.is_set():
            entry = entry_for(typed.name, typed.base_url)
            first = next((group.entries[0] for group in groups if group.entries), ModelEntry(""))
            is_listed = typed.name in (first.name, first.label) and first.base_url == typed.base_url
            # "sonnet" is a search, but "gpt-4o" is a name, and so is anything that its server has no match for.
            if typed.base_url:
                is_a_name = first.base_url != typed.base_url
            else:
                is_a_name = bool(entry.facts or "/" in typed.name or is_local(typed.name))
            as_typed = ModelEntry(typed.name, typed.base_url, entry.note, entry.facts, f"{typed.name} (as typed)")
            if not is_listed:
                groups.insert(0 if is_a_name else len(groups), ModelGroup(AS_TYPED, [as_typed]))
        self._shown, self._entries = _rows_of(groups)
        has_moved = self.cursor != self._first and self.cursor in self._entries
        self._first = next(iter(self._entries), None)
        wanted = self.cursor if has_moved else self._first
        self.rebuild()
        if not has_moved and self._shown:
            self.reveal(self._shown[0].key)
        if wanted:
            self.select(wanted)
        else:
            self.moved()


def _rows_of(groups: list[ModelGroup]) -> tuple[Rows, dict[RowKey, ModelEntry]]:
    rows, entries = Rows(), {}
    for group in groups:
        if group.title:
            rows.add(title_row(group.title, group.aside))
        for entry in group.entries:
            key: RowKey = ("model", group.title, entry.name)
            entries[key] = entry
            facts = Content.styled(f" {entry.price} {entry.window:>5}", "$muted")
            rows.add(Row(key, Content("  ") + safe_line(entry.label or entry.name), facts))
    return rows, entries
