"""The input line of a conversation."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.message import Message

from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.widgets.message_box import MessageBox
from amph_tui.console.widgets.text_box import TextBox

if TYPE_CHECKING:
    from types import ModuleType


class InputLine(Vertical):
    DEFAULT_CSS = """
    InputLine { height: auto; }
    InputLine.-away { height: 0; }
    InputLine .suggestions { padding: 0 2; background: $surface; text-wrap: nowrap; text-overflow: ellipsis; }
    """
    BINDINGS = [
        bind("cancel", "leave"),
        Binding("pageup", "screen.page_answer(-1)", show=False, priority=True),
        Binding("pagedown", "screen.page_answer(1)", show=False, priority=True),
    ]

    class Left(Message):
        """The operator has pressed escape, or has sent a message."""

        def __init__(self, *, has_sent: bool) -> None:
            super().__init__()
            self.has_sent = has_sent

    def __init__(self, run: RunHandle) -> None:
        super().__init__()
        self.run, self.box = run, MessageBox(run.app.draft, lambda: run.workspace, self._entries)
        self._conversation: ModuleType | None = None
        self._other_goals: list[str] = []
        self._ready, self._sending = asyncio.Event(), asyncio.Lock()
        self._purpose = ""

    def compose(self) -> ComposeResult:
        yield from (self.box.suggestions, self.box)

    def on_mount(self) -> None:
        self._describe("Goal", "What should the agent do?")

    def draw(self) -> None:
        run = self.run
        if not self._ready.is_set():
            self._ready.set()
            self.run_worker(self._load())
        if run.state.questions:
            self._describe("Answer", "Your answer to the agent's question")
        elif run.opening:
            self._describe("Goal", "What should the agent do?")
        elif run.state.awaiting:
            self._describe("Follow up", "What next?")
        else:
            self._describe("Note", "The model reads a note in its next request")

    def _describe(self, title: str, placeholder: str) -> None:
        if title != self._purpose:
            self._purpose = self.box.border_title = title
            self.box.placeholder = placeholder

    async def _load(self) -> ModuleType:
        if self._conversation is None:  # It is too slow to import before the first frame.
            module = await asyncio.to_thread(importlib.import_module, "amph_tui.console.steering.conversation")
            self._conversation = module
            with contextlib.suppress(Exception):  # A damaged store is reported by the launch.
                self._other_goals = await asyncio.to_thread(module.goals_of_other_runs, self.run)
        return self._conversation

    def _entries(self) -> list[str]:
        return [*self._conversation.entries_of(self.run), *self._other_goals] if self._conversation else []

    def on_text_area_changed(self) -> None:
        self.run.app.draft = self.box.text

    def on_text_box_submitted(self, message: TextBox.Submitted) -> None:
        message.stop()
        if message.text.strip() and not (self._sending.locked() and not self.run.state.started):
            self.box.text = self.run.app.draft = ""
            self.run_worker(self._send(message.text))

    async def _send(self, text: str) -> None:
        async with self._sending:
            await self._ready.wait()
            if await (await self._load()).send(self.run, text):
                self.post_message(self.Left(has_sent=True))
            else:
                self.box.text = "\n".join(filter(None, [text, self.box.text]))
                self.box.move_cursor(self.box.document.end)

    def action_leave(self) -> None:
        self.post_message(self.Left(has_sent=False))
