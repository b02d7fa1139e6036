"""The status bar, and the banner that says why nothing is happening."""

from __future__ import annotations

import math

from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from amph_tui.console.handle import RunHandle
from amph_tui.console.text import count, safe, safe_line, stopwatch
from amph_tui.console.widgets.painting import clip, spread
from amph_tui.console.widgets.status import status_label


class StatusBar(Widget):
    DEFAULT_CSS = "StatusBar { height: 1; padding: 0 1; background: $panel; text-wrap: nowrap; }"
    ALLOW_SELECT = False

    def __init__(self, run: RunHandle) -> None:
        super().__init__()
        self.run, self._line = run, Content()

    def on_resize(self) -> None:
        self.draw()

    def draw(self) -> None:
        line = self._compose_line(self.size.width)
        if not line.is_same(self._line):
            self._line = line
            self.refresh()

    def render(self) -> Content:
        return self._line

    def _compose_line(self, width: int) -> Content:
        if not self.run.begun:
            return Content.assemble(("amph-tui   ", "bold"), status_label("starting"))
        run, state = self.run, self.run.shown
        spent, going = state.spending, run.screen.ticking and not run.past
        scripted = state.model == "scripted"
        mode = "--yes" if state.controls.yes else "REHEARSAL" if state.rehearsing and not state.finished else ""
        # Each part has the order in which it gives way on a narrow terminal.
        left = [
            (9, clip(safe_line(state.started.agent if state.started else "amph-tui", "bold"), width // 4)),
            (9, status_label("past" if run.past else run.screen.status)),
            (9, status_label("paused") if state.paused and state.status == "waiting" else Content()),
            (3, Content.styled(f"cycle {state.cycle:,}" if state.cycle else "", "$muted")),
            (9, Content.styled(f" {mode} " if mode else "", "bold reverse $accent")),
            (8, Content.styled(f"! {len(state.warnings)}" if state.warnings else "", "bold $warning")),
            (1, safe_line(f"fork of {state.forked.parent}" if state.forked else "", "$muted")),
        ]
        right = [
            (0, safe_line(state.run, "$muted")),
            (7 if scripted else 4, clip(safe_line(state.model or "", "$accent" if scripted else "$secondary"), 32)),
            (5, Content(f"{'~' * spent.tokens_estimated}{spent.tokens:,} {'tokens' if width > 100 else 'tok'}")),
            (6 if spent.cost else 2, Content(spent.cost_text)),
            (4, Content.styled(stopwatch(state.elapsed(run.app.clock() if going else None)), "$muted")),
        ]
        gap = Content("   " if width > 100 else "  ")
        for least in range(10):
            sides = [gap.join([part for rank, part in side if part and rank >= least]) for side in (left, right)]
            if sides[0].cell_length + sides[1].cell_length + 2 <= width:
                break
        return spread(sides[0], sides[1] if state.started else Content(), width)


class Banner(Static):
    DEFAULT_CSS = "Banner { display: none; max-height: 3; padding: 0 1; }"

    def __init__(self, run: RunHandle) -> None:
        super().__init__()
        self.run, self._text = run, Content()

    def draw(self) -> None:
        text = self._news()
        if not text.is_same(self._text):
            self._text, self.display = text, bool(text)
            self.update(text)

    def _news(self) -> Content:
        run, state, key = self.run, self.run.state, self.run.app.key_name
        if run.past:
            return _line("◀", "$accent", f"The run as it was after {count(run.past.steps, 'step')}.", "esc returns")
        if run.ended:
            return Content()
        if progress := state.progress:
            if progress.fraction is None:
                return _line("●", "$primary", progress.message)
            done = round(20 * min(1.0, max(0.0, progress.fraction)))
            bar = Content.assemble(("━" * done, "$primary"), ("·" * (20 - done), "$muted"))
            return Content.assemble(bar, f" {progress.fraction:4.0%}  ", safe_line(progress.message))
        if retry := state.retry:
            left = math.ceil(retry.time + retry.wait - run.app.clock())
            when = f"Retry {retry.attempt} of {retry.attempts} " + (f"in {left} s" if left > 0 else "under way")
            return _line("↻", "$warning", f"{when}: {retry.error}")
        if state.questions:
            asked = clip(safe_line(next(iter(state.questions.values())).prompt), self.app.size.width - 20)
            return _line("?", "$warning", asked.plain, f"{key('note')} answers")
        if state.paused and state.paused.reason and state.paused.cause != "operator":
            cures = {
                "model": f"{key('pause')} retries, {key('model')} changes the model",
                "budget": f"{key('breakpoints')} raises it",
                "journal": f"{key('pause')} tries again",
                "fork": f"{key('edit')} edits, {key('pause')} goes on",
            }
            cure = f"{key('grant')} grants more" if state.unit and state.unit.out_of_attempts else ""
            color = "$error" if state.paused.cause in ("model", "journal") else "$warning"
            return _line("‖", color, state.paused.reason, cures.get(state.paused.cause, cure))
        if state.paused and not state.held and any(call.state == "approved" for call in state.open_calls.values()):
            return _line("‖", "$warning", "The approved call waits while the run is paused.", f"{key('pause')} resumes")
        if len(state.warnings) > run.screen.warnings_read:
            return _line("!", "$warning", state.warnings[-1].text[:150], f"{key('warnings')} reads and clears")
        return Content()


def _line(sign: str, color: str, text: str, advice: str = "") -> Content:
    said = safe(" ".join(text[:400].split("\n")), color, limit=300)
    return Content.assemble((f"{sign} ", f"bold {color}"), said, (f"  {advice}" if advice else "", "$muted"))
