"""The banner that says why nothing is happening."""

from __future__ import annotations

import math

from textual.content import Content
from textual.widgets import Static

from amph_tui.console.handle import RunHandle
from amph_tui.console.panes.latest_prompt import reply_under_way
from amph_tui.console.text import safe, safe_line
from amph_tui.console.widgets.painting import clip
from amph_tui.formats.display import one_line
from amph_tui.state.agent_tree import so_far


class Banner(Static):
    DEFAULT_CSS = "Banner { display: none; max-height: 3; padding: 0 1; }"

    def __init__(self, run: RunHandle) -> None:
        super().__init__()
        self.run, self._text = run, Content()

    def draw(self) -> None:
        text = self._message()
        if not text.is_same(self._text):
            self._text, self.display = text, bool(text)
            self.update(text)

    def _message(self) -> Content:
        run, state, key = self.run, self.run.state, self.run.app.key_name
        if run.past:
            return _line("◀", "$accent", f"The run as it was after {so_far(run.past)}.", "esc returns")
        if opening := run.opening:
            model = f"On {opening.model}" if opening.model else "With no model"
            return _line(
                "●", "$primary", f"{model}, in {opening.workspace}", f"esc, then {key('model')} changes the model"
            )
        if run.ended:
            return self._about_the_source()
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
            remedies = {
                "model": f"{key('pause')} retries, {key('model')} changes the model",
                "budget": f"{key('breakpoints')} raises it",
                "journal": f"{key('pause')} tries again",
                "fork": f"{key('edit')} edits, {key('pause')} goes on",
            }
            remedy = f"{key('grant')} grants more" if any(unit.out_of_attempts for unit in state.units) else ""
            color = "$error" if state.paused.cause in ("model", "journal") else "$warning"
            return _line("‖", color, state.paused.reason, remedies.get(state.paused.cause, remedy))
        if state.paused and not state.held and any(call.state == "approved" for call in state.open_calls.values()):
            return _line("‖", "$warning", "The approved call waits while the run is paused.", f"{key('pause')} resumes")
        if state.paused and reply_under_way(state):
            return _line("‖", "$warning", "The reply under way goes on. Nothing starts after it.")
        if state.paused and state.open_contexts and not run.edited_sources:
            at_work = ", ".join(map(state.title_of, state.open_contexts[:5]))
            return _line("‖", "$warning", f"Paused while in {at_work}.", f"{key('agents')} moves into an agent")
        if unread := state.warnings_from(run.warnings_read):
            return _line("!", "$warning", one_line(unread[-1].text, 150), f"{key('warnings')} reads and clears")
        if self._waits_for_the_program():
            waiting = f"Waiting for the program's {'next' if state.requests else 'first'} request."
            advice = f"{key('output')} output" + f", {key('send_input')} input" * (not state.input_ended)
            return _line("●", "$primary", waiting, advice)
        return self._about_the_source()

    def _waits_for_the_program(self) -> bool:
        """The usual short wait between two requests would only make the banner flicker."""
        state = self.run.state
        if not state.is_wrapped or any(
            context.stage for context in state.contexts.values() if context.state == "running"
        ):
            return False
        return not state.requests or self.run.app.clock() - state.time >= 2

    def _about_the_source(self) -> Content:
        if not (names := self.run.edited_sources):
            return Content()
        what = f"{', '.join(names[:3])} {'has' if len(names) == 1 else 'have'} changed since this run loaded"
        return _line("✎", "$accent", f"{what}.", f"{self.run.app.key_name('reload')} runs it again")


def _line(sign: str, color: str, text: str, advice: str = "") -> Content:
    shown = safe(" ".join(text[:400].split("\n")), color, limit=300)
    return Content.assemble((f"{sign} ", f"bold {color}"), shown, (f"  {advice}" if advice else "", "$muted"))
