"""A line of keys and what they do. It shows the user's own keys, and each can be clicked."""

from __future__ import annotations

from collections.abc import Sequence

from textual import events, getters
from textual.content import Content
from textual.widget import Widget

from amph_tui.console.base_app import BaseApp
from amph_tui.console.keys import KEYS, key_names

Hint = str | tuple[str, str]
"""A key's id, or an id (or a plain key) with a label."""


class Hints(Widget):
    DEFAULT_CSS = "Hints { height: 1; text-wrap: nowrap; }"
    ALLOW_SELECT = False
    app = getters.app(BaseApp)

    def __init__(self, hints: Sequence[Hint] = (), *, keep: int = 1, id: str | None = None) -> None:
        """If the line is too short, hints are dropped from the right, except for the last `keep`."""
        super().__init__(id=id)
        self.shown, self._keep = list(hints), keep

    def show(self, hints: Sequence[Hint]) -> None:
        if list(hints) != self.shown:
            self.shown = list(hints)
            self.refresh()

    def _fitting(self) -> list[tuple[str, Content]]:
        keymap = self.app.keymap
        shown = []
        for hint in self.shown:
            key_id, label = (hint, KEYS[hint].label) if isinstance(hint, str) else hint
            key = (keymap.get(key_id) or (KEYS[key_id].keys if key_id in KEYS else key_id)).split(",")[0]
            name = key_names(key_id, keymap)[0]
            shown.append((key, Content.assemble((name, "bold $primary"), " ", (label, "$muted"), "  ")))
        while len(shown) > self._keep and sum(text.cell_length for _, text in shown) - 2 > self.size.width:
            del shown[-self._keep - 1]
        return shown

    def render(self) -> Content:
        return Content("").join(text for _, text in self._fitting()).rstrip()

    def on_click(self, event: events.Click) -> None:
        x = event.x - self.gutter.left
        for key, text in self._fitting():
            if 0 <= x < text.cell_length - 2:
                event.stop()
                self.app.simulate_key(key)
            x -= text.cell_length
