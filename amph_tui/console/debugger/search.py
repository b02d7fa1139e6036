"""Search a run's steps, calls and results as you type."""

from __future__ import annotations

import asyncio
import re
import time

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from amph_tui.console import details
from amph_tui.console.debugger.hits import SearchHit, find_hits
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.dialogs.viewer import Viewer, copy_text, save_text
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.messages import SelectCall, SelectStep
from amph_tui.console.text import pretty, safe, safe_line
from amph_tui.console.widgets.hints import Hint
from amph_tui.console.widgets.menu import Menu
from amph_tui.console.widgets.painting import clip
from amph_tui.console.widgets.rows import Row, Rows
from amph_tui.console.widgets.text_box import TextBox
from amph_tui.console.widgets.text_view import Block, TextView
from amph_tui.state.agent_tree import step_name, step_number

_SLICE_SECONDS = 0.01


class Search(Dialog[None]):
    DEFAULT_CSS = """
    Search.-full > #frame { padding: 0; }
    Search > #frame > Hints { padding: 0 1; }
    Search TextBox, Search TextBox:focus { max-height: 3; }
    Search Menu { height: 1fr; }
    Search TextView { height: 1fr; border: round $line; border-title-color: $muted; padding-left: 1; }
    Search TextView:focus { border: round $primary; }
    """
    AUTO_FOCUS = "TextBox"
    BINDINGS = [
        Binding("down", "move(1)", priority=True),
        Binding("up", "move(-1)", priority=True),
        *(bind(key) for key in ("copy", "save", "edit")),
    ]

    def __init__(self, run: RunHandle) -> None:
        super().__init__("Search", full=True)
        self.run, self.state = run, run.shown
        self.hits: list[SearchHit] = []
        self._searched = ""
        self.box = TextBox(placeholder="Words in a step, a call or a result", enter_submits=True)
        self.menu, self.view = Menu(self._rows), TextView()

    def body(self) -> ComposeResult:
        yield from (self.box, self.menu, self.view)

    def on_descendant_focus(self) -> None:
        more: list[Hint] = (
            [("tab", "to the list")] if self.box.has_focus else ["copy", "save", *["edit"] * self.run.live]
        )
        self.hints.show([("↑↓", "choose"), ("enter", "go there"), *more, ("cancel", "back")])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "move" or self.box.has_focus

    @property
    def hit(self) -> SearchHit | None:
        return self.hits[self.menu.cursor[1]] if self.menu.cursor else None

    @on(TextBox.Changed)
    def _typed(self) -> None:
        self.run_worker(self._search(), exclusive=True)

    async def _search(self) -> None:
        """Search in short slices of time, so that a long run never blocks typing."""
        text, found, rested = self.box.text, [], time.monotonic()
        for hit in find_hits(self.state, text) if text else ():
            if hit:
                found.append(hit)
            if time.monotonic() - rested > _SLICE_SECONDS:
                await asyncio.sleep(0.002)
                rested = time.monotonic()
        self.hits, self._searched, self.menu.cursor = found, text, None
        number = f"{len(found):,} {'match' if len(found) == 1 else 'matches, newest first'}"
        self.menu.border_title = (number if found else "No match") if text else None
        self.menu.rebuild()
        self.menu.action_top()
        self._show_hit()

    def _rows(self, width: int) -> Rows:
        def row(index: int) -> Row:
            hit = self.hits[index]
            before, found, after = (safe(re.sub(r"\s+", " ", text)) for text in (hit.before, hit.found, hit.after))
            label = clip(safe_line(self._label(hit), "$secondary"), 12)
            left = Content.assemble(label, " " * (13 - label.cell_length), before, found.stylize("bold $accent"), after)
            return Row(("hit", index), left, Content.styled(hit.label, "$muted"))

        rows = Rows()
        rows.span("hit", range(len(self.hits)), row)
        return rows

    def _label(self, hit: SearchHit) -> str:
        if hit.kind == "call":
            return f"call {hit.where}"
        return f"step {step_number(self.state, *hit.where)}" if hit.kind == "step" else hit.kind

    def _in_view(self, hit: SearchHit) -> bool:
        """Whether it is a step of the history that the panes show."""
        return hit.kind == "step" and self.state.histories[hit.where[0]] is self.run.shown.history

    def _owner(self, hit: SearchHit) -> int | None:
        """The agent that has this step's history, unless that ended with a phase."""
        owner = self.state.histories[hit.where[0]].context
        return owner if self.state.contexts[owner].history == hit.where[0] and not self.run.past else None

    def _blocks(self, hit: SearchHit) -> list[Block]:
        state = self.state
        match hit.kind:
            case "call":
                return details.call_blocks(state.calls_by_id[hit.where])
            case "step" if self._in_view(hit):
                return details.step_blocks(state, state.history.steps[hit.where[1]])
            case "step":
                data = state.histories[hit.where[0]].steps[hit.where[1]].data
                return [
                    Block(f"This is {step_name(state, *hit.where)}.", "$muted"),
                    Block(pretty(data.model_dump(exclude_none=True))),
                ]
            case "summary":
                return details.summary_blocks(state)
            case "note":
                return [Block(state.notes.get(hit.where, ""))]
        return [Block(state.finished.answer or "")] if state.finished else []

    @on(Menu.Moved)
    def _show_hit(self) -> None:
        self.view.border_title = safe_line(self._label(self.hit)) if self.hit else None
        self.view.show(self._blocks(self.hit) if self.hit else [])
        self.view.find(self._searched)

    def action_move(self, by: int) -> None:
        self.menu.action_move(by)

    @on(TextBox.Submitted)
    @on(Menu.Opened)
    async def _go_there(self) -> None:
        if self._searched != self.box.text:
            await self._search()
        if (hit := self.hit) is None:
            return
        if hit.kind == "call":
            self.close()
            self.app.post_message(SelectCall(hit.where))
        elif self._in_view(hit):
            self.close()
            self.app.post_message(SelectStep(hit.where[1], self.state.focus))
        elif hit.kind == "step" and (owner := self._owner(hit)) is not None:
            self.close()
            self.app.post_message(SelectStep(hit.where[1], owner))
        else:
            self.app.push_screen(Viewer(self._label(hit).capitalize(), self._blocks(hit), find=self._searched))

    def action_copy(self) -> None:
        if self.hit:
            copy_text(self.app, self.view.text)

    def action_save(self) -> None:
        if self.hit:
            save_text(self.app, self.view.text, f"{self._label(self.hit)}.txt")

    def action_edit(self) -> None:
        from amph_tui.console.debugger.editor import open_editor

        if (hit := self.hit) is None:
            return
        page = {"summary": ("summary",), "note": ("notes",)}.get(hit.kind)
        steps = reversed(self.run.state.history.steps if hit.kind == "call" else [])
        holding = (step.index for step in steps if any(call.call == hit.where for call in step.data.calls or ()))
        index = hit.where[1] if self._in_view(hit) else next(holding, None)
        if page or index is not None:
            self.close()
            open_editor(self.run, page or ("step", index))
        else:
            self.show_error("This is no part of the context that the model now works on.")
