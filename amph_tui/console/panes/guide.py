"""The tour's captions. Some explain a pane, and some wait until the operator has tried something."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from textual.content import Content
from textual.widgets import Static

from amph_tui.console.handle import RunHandle

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState


class Lesson(NamedTuple):
    title: str
    text: str
    """A key's id in braces stands for the operator's own key."""
    pane: str | None = None
    is_done: Callable[[RunState], object] | None = None


LESSONS = (
    Lesson(
        "Pause",
        "This is a real agent with real tools; only its replies are scripted. Press {pause} to pause it.",
        is_done=lambda state: state.paused,
    ),
    Lesson(
        "Goal and phases",
        "What it works on, and where it is in its cycle of observe, think and act. Below are its own fields. "
        "Press {next_lesson} for the next caption.",
        "goal",
    ),
    Lesson("History", "Each cycle adds one step. As steps age they move up, through three tiers.", "history"),
    Lesson(
        "Skills",
        "The model sees only names (○) until it asks to read one (●). ◐ was read in an earlier phase.",
        "skills",
    ),
    Lesson(
        "Tool log",
        "Every call, with its result and who allowed it. {pane_tools}, then {detail}, opens one in full.",
        "tools",
    ),
    Lesson(
        "Edit",
        "Press {edit}, then tab to the field ticker, and change NVK to TLM. "
        "Watch the next prompt change, and press {apply}.",
        "goal",
        lambda state: state.edits,
    ),
    Lesson(
        "Go on",
        "Press {pause} to go on. The agent works from the context as you left it.",
        None,
        lambda state: not state.paused,
    ),
    Lesson("Working memory", "The newest steps. The model sees their reasoning, calls and results.", "history"),
    Lesson(
        "Short-term memory",
        "Older steps lose their results. The model can acquire one (◆) to see it whole again.",
        "history",
    ),
    Lesson("Long-term memory", "The oldest steps become one summary (≡), so the prompt stays small.", "history"),
    Lesson(
        "Approve",
        "In rehearsal mode ({rehearsal}), a call that changes things waits for you. "
        "When its card appears, read it and press {approve}, or {reject} to reject it.",
        None,
        lambda state: any(call.verdict for call in state.calls),
    ),
    Lesson(
        "Done", "{prompt} shows the exact prompt, {fork} tries again from any step, and {launcher} starts a real agent."
    ),
)
_A_CALL_WAITS = " A call is waiting: its card comes a few captions on ({next_lesson})."


class Guide(Static):
    DEFAULT_CSS = """
    Guide { height: auto; padding: 0 1; background: $surface; border: round $accent; }
    Guide { border-title-style: bold; border-subtitle-color: $muted; }
    """

    def __init__(self, run: RunHandle, *, is_shown: bool) -> None:
        super().__init__()
        self.run, self.display = run, is_shown
        self._at, self._furthest, self._drawn = 0, 0, (-1, False)

    def turn(self, by: int) -> None:
        self._at = max(0, self._at + by)

    @property
    def pane(self) -> str | None:
        """The id of the pane that the caption is about."""
        return LESSONS[self._at].pane if self.display else None

    def draw(self) -> None:
        if not self.display:
            return
        state, self._furthest = self.run.state, max(self._at, self._furthest)
        # A lesson that the operator has turned back to stays, although it is done.
        while self._furthest == self._at < len(LESSONS) and (is_done := LESSONS[self._at].is_done):
            if not (is_done(state) or state.finished):
                break
            self._at = self._furthest = self._at + 1
        if (self._at, is_held := bool(self.run.held)) != self._drawn:
            self._drawn, self.display = (self._at, is_held), self._at < len(LESSONS)
            if self.display:
                self._show(LESSONS[self._at], is_held=is_held)

    def _show(self, lesson: Lesson, *, is_held: bool) -> None:
        onward = "close" if lesson is LESSONS[-1] else "skip" if lesson.is_done else "next"
        self.border_title = f"Tour {self._at + 1} of {len(LESSONS)} · {lesson.title}"
        self.border_subtitle = self._with_keys(
            "{previous_lesson} back  " * bool(self._at) + f"{{next_lesson}} {onward}"
        )
        self.update(self._with_keys(lesson.text + _A_CALL_WAITS * bool(is_held and lesson.pane)))

    def _with_keys(self, text: str) -> Content:
        parts = enumerate(re.split(r"\{(\w+)\}", text))
        key = self.run.app.key_name
        return Content.assemble(*((key(part), "bold reverse $accent") if n % 2 else part for n, part in parts))
