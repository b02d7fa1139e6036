"""The card on which a held call waits for a verdict."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from amph_tui.console import details
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.panes.pane import wrapped
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.hints import Hint, Hints
from amph_tui.console.widgets.text_view import Block, TextView

if TYPE_CHECKING:
    from amph_tui.state.views import CallView

TOO_SOON = "That key came just as the card appeared, so it was no verdict."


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
    BINDINGS = [bind("detail", "screen.perform('open_card')")]

    def __init__(self, run: RunHandle) -> None:
        super().__init__()
        self.run = run
        self.call: CallView | None = None
        self.view, self._remarks, self._hints = TextView(share=0.26), Static(), Hints(keep=0)
        self._drawn: object = None
        self._said = Content()
        self._seen_at: float | None = None
        self._sent: set[str] = set()

    def compose(self) -> ComposeResult:
        yield from (self.view, self._remarks, self._hints)

    def on_mount(self) -> None:
        self.view.tell_overflow(self)

    @property
    def held(self) -> list[CallView]:
        run, finished = self.run, self.run.state.finished
        return run.state.held if run.live and not run.past and (not finished or finished.status == "parked") else []

    def draw(self) -> None:
        held = self.held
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
        self.border_title = safe_line(title_of(call) + (f" · {position} of {len(held)}" if len(held) > 1 else ""))
        lines = []
        for block in remarks(call):
            first, *rest = wrapped(block.label + block.text, self.app.size.width - 4, 2, block.style)
            lines += [first.stylize(f"not italic {block.label_style}", 0, len(block.label)), *rest]
        if not (said := Content("\n").join(lines)).is_same(self._said):
            self._said = said
            self._remarks.update(said)
        several: list[Hint] = ["next_call", "decide_all"] if len(held) > 1 else []
        self._hints.show([*verdict_hints(call), *several, ("detail", "full screen")])

    def turn(self, by: int) -> None:
        if held := self.held:
            at = next((number for number, other in enumerate(held) if other is self.call), 0)
            self.call = held[(at + by) % len(held)]
            self.draw()

    def ready(self) -> CallView | None:
        """The call that a verdict key is about: None unless it has been in view long enough to be read."""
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
            self.run.screen.action_perform("open_card")


def title_of(call: CallView) -> str:
    return f"Outcome unknown: {call.tool}" if call.state == "unknown" else f"Approve? {call.tool}"


def verdict_hints(call: CallView) -> list[Hint]:
    if call.state == "unknown":
        return [("approve", "run it again"), ("reject", "do not: tell the model it may have happened")]
    return ["approve", "always", "modify", "reject", *(["rethink"] if call.stale else [])]


def remarks(call: CallView) -> list[Block]:
    """What a person should know besides the call itself."""
    if call.state == "unknown":
        reason = call.unknown.reason if call.unknown else ""
        return [Block(reason or "It was cut off, and may or may not have had its effect.", "$error")]
    blocks = []
    if call.stale:
        blocks.append(Block("The model decided this before your change.", "$warning", label="Stale: "))
    if call.repeated:
        blocks.append(Block("The same call has just succeeded.", "$warning", label="Repeat: "))
    request = call.request
    for name, text in (("Rehearsal", request and request.rehearsal), ("Reflection", request and request.reflection)):
        if text:
            blocks.append(Block(text, "italic", label=f"{name}, before the decision: ", label_style="$accent"))
        elif name == "Rehearsal":
            blocks.append(Block("The model made no rehearsal of this call.", "$muted"))
    return blocks
