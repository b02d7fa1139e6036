"""Read any text in full, search it, copy it or save it."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from textual.app import App, ComposeResult

from amph_tui.console.dialogs.ask import AskText
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.keys import bind
from amph_tui.console.widgets.text_view import Block, TextView
from amph_tui.formats.display import counted
from amph_tui.journal.errors import StoreError

_CLIPBOARD_LIMIT = 70_000  # Many terminals silently drop more.


def copy_text(app: App[Any], text: str) -> None:
    data = _encoded(text)
    app.copy_to_clipboard(data.decode("utf-8"))
    caveat = "Many terminals refuse so much" if len(data) > _CLIPBOARD_LIMIT else "If your terminal cannot copy"
    app.notify(f"Copied {counted(len(text), 'character')}. {caveat}: save it to a file instead.")


def save_text(app: App[Any], text: str, name: str = "text.txt") -> None:
    save_bytes(app, lambda: _encoded(text), name)


def save_bytes(app: App[Any], make: Callable[[], bytes], name: str) -> None:
    """Ask for a path, and write there what `make` returns in a thread. An existing file is never replaced."""

    def write(where: str) -> Path:
        path, data = Path(where.strip()).expanduser(), make()
        with path.open("xb") as file:
            file.write(data)
        return path.resolve()

    async def submit(where: str) -> str | None:
        if not where.strip():
            return "Give a name for the file."
        try:
            app.notify(f"Saved to {await asyncio.to_thread(write, where)}")
        except FileExistsError:
            return f"{where.strip()} exists already. Choose another name."
        except (OSError, ValueError, RuntimeError, StoreError) as error:
            return f"Cannot write {where.strip()}: {getattr(error, 'strerror', None) or error}"
        return None

    app.push_screen(AskText("Save to a file", text=re.sub(r"[^\w.-]+", "-", name)[-80:], verb="save", submit=submit))


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


class Viewer(Dialog[None]):
    AUTO_FOCUS = "TextView"
    BINDINGS = [bind("copy"), bind("save"), bind("search"), bind("step", "find_next"), bind("quit", "cancel")]

    def __init__(self, title: str, blocks: str | Sequence[Block], *, file: str = "text.txt", find: str = "") -> None:
        super().__init__(title, [("search", "find"), ("step", "next"), "copy", "save", ("cancel", "back")], full=True)
        self.view = TextView(blocks)
        self._file, self._search_text = file, find

    def body(self) -> ComposeResult:
        yield self.view

    def on_mount(self) -> None:
        self.watch(self.view, "scroll_y", self._show_position)
        self.watch(self.view, "virtual_size", self._show_position)
        self.call_after_refresh(self.action_find_next)

    def _show_position(self) -> None:
        total, first, height = self.view.row_count, self.view.scroll_offset.y, self.view.size.height
        position = f"rows {first + 1:,}-{min(total, first + height):,} of {total:,}"
        self.frame.border_subtitle = position if total > height else None

    def action_copy(self) -> None:
        copy_text(self.app, self.view.text)

    def action_save(self) -> None:
        save_text(self.app, self.view.text, self._file)

    def action_search(self) -> None:
        def seek(text: str | None) -> None:
            self._search_text = text or ""
            self.action_find_next()

        self.app.push_screen(AskText("Find", verb="find"), seek)

    def action_find_next(self) -> None:
        missing = not self.view.find(self._search_text) and self._search_text
        self.show_error(f"Not found: {self._search_text}" if missing else None)
