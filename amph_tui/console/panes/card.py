"""The card on which a held call waits for a verdict."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from amph_tui.console import details
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.held_call import TOO_SOON, remarks, title_of, verdict_hints
from amph_tui.console.widgets.hints import Hint, Hints
from amph_tui.console.widgets.paragraphs import wrapped
from amph_tui.console.widgets.text_view import TextView

if TYPE_CHECKING:
    from amph_tui.state.views import CallView


class Card(Vertical):
    DEFAULT_CSS = """
    Card { display: none; height: auto; padding: 0 0 0 1; background: $surface; border: round $warning; }
    Card { border-title-style: bold; border-subtitle-color: $warning; }
    Card:focus-within { border: heavy $warning; }
    Card.-unknown { border: round $error; }
    Card.-unknown:focus-within { border: heavy $error; }
    Card > TextView { background: $surface; }
    Card > Static { text-wrap: nowrap; text-overflow: ellipsis; }
    """
    BINDINGS = [bind("detail", "open")]

    class Opened(Message):
        """The operator wants to see the card full screen."""

    def __init__(self, run: RunHandle) -> None:
        super().__init__()
        self.run = run
        self.call: CallView | None = None
        self.view, self._remarks, self._hints = TextView(share=0.26), Static(), Hints(keep=0)
        self.is_put_aside = False
        self._drawn: object = None
        self._remarks_text = Content()
        self._seen_at: float | None = None
        self._sent: set[str] = set()

    def compose(self) -> ComposeResult:
        yield from (self.view, self._remarks, self._hints)

    def on_mount(self) -> None:
        self.view.show_overflow_in(self)

    def draw(self) -> None:
        held = [] if self.is_put_aside else self.run.held
        call = self.call if any(self.call is other for other in held) else next(iter(held), None)
        drawn = call and (call.call, call.state, call.arguments, call.request and call.request.preview)
        self.call, self.display = call, call is not None
        if drawn != self._drawn:
            self._drawn, self._seen_at = drawn, None
            self.view.show(details.held_blocks(call) if call else [])
        if call is None:
            return
        if self._seen_at is None and self.screen.is_active:
            self._seen_at = self.run.app.clock()
        position = next(number for number, other in enumerate(held, start=1) if other is call)
        self.set_class(call.state == "unknown", "-unknown")
        title = title_of(call, self.run.state.sub_agent(call.context))
        self.border_title = safe_line(title + (f" · {position} of {len(held)}" if len(held) > 1 else ""))
        lines = []
        for block in remarks(call):
            first, *rest = wrapped(block.label + block.text, self.app.size.width - 4, 2, block.style)
            lines += [first.stylize(f"not italic {block.label_style}", 0, len(block.label)), *rest]
        if not (text := Content("\n").join(lines)).is_same(self._remarks_text):
            self._remarks_text = text
            self._remarks.update(text)
        several: list[Hint] = ["next_call", "decide_all"] if len(held) > 1 else []
        self._hints.show([*verdict_hints(call), *several, ("detail", "full screen")])

    def cycle(self, by: int) -> None:
        if held := self.run.held:
            at = next((number for number, other in enumerate(held) if other is self.call), 0)
            self.call = held[(at + by) % len(held)]
            self.draw()

    def ready(self) -> CallView | None:
        """The call that a verdict key applies to, or None if it has not been in view long enough to be read."""
        if self.call is None or self.call.call in self._sent:
            return None
        if self._seen_at is None or self.run.app.keyboard.came_too_soon(self._seen_at):
            self.app.notify(TOO_SOON, timeout=3)
            return None
        return self.call

    async def approve(self, call: CallView) -> None:
        from amph_tui.protocol.commands import Approve

        if call.call not in self._sent:
            self._sent.add(call.call)
            refusal = await self.run.refusal(Approve(call=call.call))
            self._sent.discard(call.call)
            if refusal:
                self.app.notify(refusal, severity="warning")

    def on_click(self, event: events.Click) -> None:
        self.view.focus()
        if event.chain > 1:
            self.action_open()

    def action_open(self) -> None:
        self.post_message(self.Opened())
