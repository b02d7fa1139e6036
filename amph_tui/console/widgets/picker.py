"""A list that tells its screen, by messages, when the cursor moves and when a row is opened."""

from __future__ import annotations

from dataclasses import dataclass

from textual.message import Message

from amph_tui.console.widgets.rows import Key, RowList


class Picker(RowList):
    @dataclass
    class Moved(Message):
        picker: Picker

    @dataclass
    class Opened(Message):
        picker: Picker
        key: Key

    def moved(self) -> None:
        self.post_message(self.Moved(self))

    def open(self, key: Key) -> None:
        self.post_message(self.Opened(self, key))
