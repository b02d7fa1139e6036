"""The status bar: the agent, its status, the model, and what the run has spent."""

from __future__ import annotations

from textual.content import Content
from textual.widget import Widget

from amph_tui.console.handle import RunHandle
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.painting import clip, spread
from amph_tui.console.widgets.status import status_label
from amph_tui.formats.display import stopwatch
from amph_tui.state.agent_tree import path_of

_ALWAYS = 9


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

    def _agent_name(self, width: int) -> Content:
        run, state = self.run, self.run.shown
        top = state.started.agent if state.started else run.opening.agent if run.opening else "amph-tui"
        if not state.focus:
            return clip(safe_line(top, "bold"), width // 4)
        above = clip(safe_line(path_of(state, state.context.parent or 0), "$muted"), width // 6)
        return above + " › " + clip(safe_line(state.title_of(state.focus), "bold $secondary"), width // 4)

    def _compose_line(self, width: int) -> Content:
        if not self.run.begun:
            return Content.assemble(("amph-tui   ", "bold"), status_label("starting"))
        run, state = self.run, self.run.shown
        spent, ticking = state.spending, run.ticking and not run.past
        name = state.requests[state.last_think].asked.model if state.focus and state.last_think else state.model
        scripted = name == "scripted"
        holding = "HOLDING REPLIES" if state.controls.hold_replies else "REHEARSAL MODE" * state.rehearsing
        mode = "--yes" if state.controls.yes else "" if state.finished else holding
        model = safe_line(name or "", "$accent" if scripted else "$secondary")
        if width <= 100 or model.cell_length > 32:
            model = clip(model[model.plain.rfind("/") + 1 :], width // 4)
        # Each part has a priority. On a narrow terminal, the parts with the lowest are left out.
        left = [
            (_ALWAYS, self._agent_name(width)),
            (_ALWAYS, status_label("past" if run.past else run.status)),
            (_ALWAYS, status_label("paused") if state.paused and state.status == "waiting" else Content()),
            (3, Content.styled(f"cycle {state.cycle:,}" if state.cycle else "", "$muted")),
            (_ALWAYS, Content.styled(f" {mode} " if mode else "", "bold reverse $accent")),
            (8, Content.styled(f"! {len(warnings)}" if (warnings := state.warnings_from()) else "", "bold $warning")),
            (7, Content.styled(f"{run.app.key_name('output')} output" * run.has_new_output, "$accent")),
            (1, safe_line(f"fork of {state.forked.parent}" if state.forked else "", "$muted")),
        ]
        right = [
            (0, safe_line(state.run, "$muted")),
            (7 if scripted else 4, model),
            (5, Content(f"{'~' * spent.tokens_estimated}{spent.tokens:,} {'tokens' if width > 100 else 'tok'}")),
            (5, Content.styled(f"{int(spent.cached_share * 100)}% cached" if spent.cached_tokens else "", "$muted")),
            (6, Content.styled(f"~{state.saved_tokens:,} saved" if state.saved_tokens else "", "$success")),
            (6 if spent.cost else 2, Content(spent.cost_text)),
            (4, Content.styled(stopwatch(state.elapsed(run.app.clock() if ticking else None)), "$muted")),
        ]
        gap = "   " if width > 100 else "  "
        room, kept = width + len(gap), set()
        for priority, part in sorted(left + right, key=lambda pair: -pair[0]):
            if part and (priority == _ALWAYS or part.cell_length + len(gap) <= room):
                room -= part.cell_length + len(gap)
                kept.add(id(part))
        sides = [Content(gap).join([part for _, part in side if id(part) in kept]) for side in (left, right)]
        return spread(sides[0], sides[1] if state.started else Content(), width)
