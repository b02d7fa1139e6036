"""Every held call and question, from all runs.

The cursor moves only when the operator moves it. An entry that is settled, here or elsewhere, stays under the cursor
as a note of what became of it, so that no other call can slide under a key that was meant for this one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from textual.content import Content

from amph_tui.console.runs.columns import age, cell
from amph_tui.console.text import call_line, safe_line
from amph_tui.console.widgets.paragraphs import placeholder_rows
from amph_tui.console.widgets.picker import Picker
from amph_tui.console.widgets.rows import Row, Rows
from amph_tui.journal.listing import InboxItem
from amph_tui.protocol import events as ev
from amph_tui.state.views import CallView

ELSEWHERE = "It no longer waits: it was settled elsewhere, or by a rule."


@dataclass(eq=False)
class InboxEntry:
    item: InboxItem
    settled: str = ""
    """How it was settled. Empty while it still waits."""
    sending: bool = False
    gone: bool = False
    """Whether the store no longer lists it."""

    @cached_property
    def call(self) -> CallView | None:
        """The call in the form that the approval card takes. None for a question."""
        if isinstance(event := self.item.event, ev.HumanAsked):
            return None
        call = CallView(event.call, event.tool, event.arguments, "tool", 0, None)
        if isinstance(event, ev.OutcomeUnknown):
            call.state, call.unknown = "unknown", event
        else:
            call.state, call.request = "held", event
        return call

    @property
    def is_open(self) -> bool:
        return not (self.settled or self.sending)


def _identity(item: InboxItem) -> tuple[str, str, str]:
    return item.run.id, item.kind, item.id


def _asks_the_same(one: InboxItem, other: InboxItem) -> bool:
    """A resumed run announces a held call again, and its preview may have changed."""
    if one.event.seq == other.event.seq:
        return True
    return all(getattr(one.event, name, None) == getattr(other.event, name, None) for name in ("arguments", "preview"))


class Inbox(Picker):
    KEEPS_CURSOR = True

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[InboxEntry] = []
        self.border_title = "Inbox"

    @property
    def selected(self) -> InboxEntry | None:
        at = self.cursor[1] if self.cursor and self.cursor[0] == "entry" else len(self.entries)
        return self.entries[at] if at < len(self.entries) else None

    @property
    def waiting(self) -> int:
        return sum(not entry.settled for entry in self.entries)

    def fill(self, items: Sequence[InboxItem]) -> None:
        """Known entries keep their order, and new ones come last."""
        listed, selected, kept = {_identity(item): item for item in items}, self.selected, []
        for entry in self.entries:
            item = listed.get(_identity(entry.item))
            if item and not entry.gone and (entry.sending or _asks_the_same(item, entry.item)):
                entry.item = listed.pop(_identity(item))
            elif not entry.gone:
                entry.gone = True
                entry.settled = entry.settled or ("It has changed, and is listed again." if item else ELSEWHERE)
            if not entry.gone or entry is selected:
                kept.append(entry)
        before, self.entries = len(self.entries), kept + [InboxEntry(item) for item in listed.values()]
        if selected and self.cursor != (key := ("entry", self.entries.index(selected))):
            self.select(key)
        self.draw()
        if len(self.entries) != before:
            self.refresh(layout=True)

    def draw(self) -> None:
        self.border_title = f"Inbox · {self.waiting:,} waiting" if self.waiting else "Inbox"
        self.rebuild()
        self.moved()

    def build(self, width: int) -> Rows:
        if not self.entries:
            return placeholder_rows("Nothing waits for you.")
        rows, entries, now = Rows(), self.entries, self.app.clock()
        rows.span("entry", range(len(entries)), lambda at: Row(("entry", at), *_columns(entries[at], width, now)))
        return rows


def _columns(entry: InboxEntry, width: int, now: float) -> tuple[Content, Content]:
    item, call = entry.item, entry.call
    kinds = {
        "approval": ("● approve?", "$warning"),
        "unknown": ("! unknown", "$error"),
        "question": ("? asks", "$accent"),
    }
    word, color = (
        ("… sending", "$muted") if entry.sending else ("– settled", "$muted") if entry.settled else kinds[item.kind]
    )
    what = call_line(call.tool, call.arguments) if call else safe_line(getattr(item.event, "prompt", ""))
    left = Content.assemble(
        cell(Content.styled(word, f"bold {color}"), 14),
        cell(safe_line(item.run.id, "$muted"), 8),
        " ",
        cell(safe_line(item.event.agent or item.run.agent), 20 if width >= 100 else 14),
        " ",
        what.stylize("strike $muted") if entry.settled else what,
    )
    return left, Content.styled(f"{age(now - item.since):>6}", "$muted")
