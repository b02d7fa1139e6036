"""A list that tells its screen, by messages, when the cursor moves and when a row is opened."""

from __future__ import annotations

from dataclasses import dataclass

from textual.message import Message

from amph_tui.console.widgets.rows import RowKey, RowList


class Picker(RowList):
    @dataclass
    class Moved(Message):
        picker: Picker

    @dataclass
    class Opened(Message):
        picker: Picker
        key: RowKey

    def moved(self) -> None:
        self.post_message(self.Moved(self))

    def open(self, key: RowKey) -> None:
        self.post_message(self.Opened(self, key))
