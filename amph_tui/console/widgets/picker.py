"""A list that tells its screen, by messages, when the cursor moves and when a row is opened."""

from __future__ import annotations

from dataclasses import dataclass

from textual.message import Message

from amph_tui.console.widgets.rows import RowKey, RowList


class Picker(RowList):
    @dataclass
    class Moved(Message, bubble=False):
        picker: Picker

    @dataclass
    class Opened(Message, bubble=False):
        picker: Picker
        key: RowKey

    def moved(self) -> None:
        self._post_to_screen(self.Moved(self))

    def open(self, key: RowKey) -> None:
        self._post_to_screen(self.Opened(self, key))

    def _post_to_screen(self, message: Message) -> None:
        """A message that bubbled would arrive after the list is repainted, and its effect would be a frame late."""
        if self.is_attached:
            self.screen.post_message(message)
