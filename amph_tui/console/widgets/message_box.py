"""The box for a message to the agent: several lines, earlier entries, and `@path` with completion."""

from __future__ import annotations

import asyncio
import importlib
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from types import ModuleType

from textual import events
from textual.actions import SkipAction
from textual.content import Content
from textual.widgets import Static

from amph_tui.console.text import safe_line
from amph_tui.console.widgets.text_box import TextBox

_BEING_TYPED = re.compile(r'(?<![\w@])@(?:"([^"]*)|([^\s"]*))$')
_SHOWN = 6


class MessageBox(TextBox):
    DEFAULT_CSS = "MessageBox, MessageBox:focus { max-height: 8; }"

    def __init__(self, text: str, workspace: Callable[[], Path], earlier: Callable[[], list[str]]) -> None:
        """`earlier` gives the entries to recall, newest first. The owner must mount `suggestions` beside the box."""
        super().__init__(enter_submits=True)
        self.text = text
        self.suggestions = Static(classes="suggestions")
        self.suggestions.display = False
        self._workspace, self._earlier = workspace, earlier
        self._names: list[str] | None = None
        """The workspace's files, read again for each mention."""
        self._matches: list[str] = []
        self._chosen = 0
        self._recalled: list[str] = []
        """What was being typed, and then the earlier entries, while the operator goes through them."""
        self._position = 0

    @property
    def _mention(self) -> re.Match[str] | None:
        row, column = self.cursor_location
        return _BEING_TYPED.search(self.document[row][:column]) if self.has_focus else None

    def on_key(self, event: events.Key) -> None:
        if self._steer_suggestions(event.key) or self._recall(event.key):
            event.stop()
            event.prevent_default()

    def action_cut(self) -> None:
        if not self.selected_text:
            raise SkipAction  # The same key ends a call.
        super().action_cut()

    def on_text_area_selection_changed(self) -> None:
        is_recalled = self._position and self.text == self._recalled[self._position]
        if (mention := self._mention) and not is_recalled:
            self.run_worker(self._suggest(mention[1] or mention[2] or ""), group="suggest", exclusive=True)
        else:
            self.workers.cancel_group(self, "suggest")
            self._names = None
            self._show([])

    def on_blur(self) -> None:
        self._show([])

    async def _suggest(self, typed: str) -> None:
        mentions: ModuleType = await asyncio.to_thread(importlib.import_module, "amph_tui.sessions.mentions")
        if typed.startswith(("/", "~/", "../")):
            names = await asyncio.to_thread(mentions.names_outside, typed, self._workspace())
        else:
            if self._names is None:
                self._names = await asyncio.to_thread(mentions.names_in, self._workspace())
            names = self._names
        self._show(_best(typed.removeprefix("./"), names))

    def _show(self, matches: list[str], chosen: int = 0) -> None:
        if matches or self._matches:
            self._matches, self._chosen, self.suggestions.display = matches, chosen, bool(matches)
            lines = (
                safe_line(f"▸ {name}", "bold $primary") if number == chosen else safe_line(f"  {name}", "$muted")
                for number, name in enumerate(matches)
            )
            self.suggestions.update(Content("\n").join(lines))

    def _steer_suggestions(self, key: str) -> bool:
        if not (self._matches and (mention := self._mention)):
            return False
        name, typed = self._matches[self._chosen], mention[1] or mention[2] or ""
        if key in ("up", "down"):
            self._show(self._matches, (self._chosen + (1 if key == "down" else -1)) % len(self._matches))
        elif key == "escape":
            self._show([])
        elif key == "tab" or (key == "enter" and name != typed and typed.lower() in name.lower()):
            quote = '"' if re.search(r"\s", name) else ""
            row, column = self.cursor_location
            end = "" if name.endswith("/") else f"{quote} "
            self.replace(f"@{quote}{name}{end}", (row, mention.start()), (row, column), maintain_selection_offset=False)
        else:
            return False
        return True

    def _recall(self, key: str) -> bool:
        if self._position and self.text != self._recalled[self._position]:
            self._position = 0
        at_top = self.navigator.is_first_wrapped_line(self.cursor_location)
        if key == "up" and (at_top or self._position):
            if not self._position:
                self._recalled = [self.text, *dict.fromkeys(filter(None, self._earlier()))]
            self._position = min(self._position + 1, len(self._recalled) - 1)
        elif key == "down" and self._position:
            self._position -= 1
        else:
            return False
        self.text = self._recalled[self._position]
        self.move_cursor(self.document.end)
        return True


def _best(typed: str, names: list[str]) -> list[str]:
    """Those that start with it, then those whose last part does, then any that hold it."""
    wanted = typed.lower()
    found = [name for name in names if wanted in name.lower() and not (name == typed and name.endswith("/"))]

    def rank(name: str) -> int:
        last = name.rstrip("/").rpartition("/")[2].lower()
        return 0 if name == typed else 1 if name.lower().startswith(wanted) else 2 if last.startswith(wanted) else 3

    return list(islice(sorted(found, key=rank), _SHOWN))
