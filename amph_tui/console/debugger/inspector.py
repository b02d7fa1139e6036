"""Exactly what the model saw in any call, and what it will see in the next."""

from __future__ import annotations

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from amph_tui.console.debugger.inspected_request import InspectedRequest, request_behind
from amph_tui.console.debugger.pages import page_for_section
from amph_tui.console.debugger.plot import Plot
from amph_tui.console.debugger.prompt_text import color_of, label_of, prompt_blocks, readable, signed
from amph_tui.console.dialogs.ask import AskLine
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.dialogs.viewer import copy_text, save_text
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.hints import Hint
from amph_tui.console.widgets.menu import Menu
from amph_tui.console.widgets.rows import Row, RowKey, Rows
from amph_tui.console.widgets.text_view import Block, TextView
from amph_tui.formats.display import counted
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Edit
from amph_tui.protocol.prompts import SCHEMA_ROLE, to_text
from amph_tui.state.agent_tree import path_of

WHOLE, CHANGES, REPLY, ROUNDS, SENT = ("prompt",), ("changes",), ("reply",), ("rounds",), ("request",)


class Inspector(Dialog[None]):
    DEFAULT_CSS = """
    Inspector.-full > #frame { padding: 0; }
    Inspector > #frame > Hints, Inspector #error, Inspector #facts { padding: 0 1; }
    Inspector #facts { height: 3; text-wrap: nowrap; text-overflow: ellipsis; }
    Inspector Horizontal { height: 1fr; }
    Inspector Menu { width: 30%; min-width: 31; max-width: 46; height: 100%; }
    Inspector TextView { border: round $line; border-title-color: $foreground; padding-left: 1; }
    Inspector TextView:focus { border: round $primary; }
    Inspector TextView:focus:nocolor { border: heavy $primary; }
    Inspector Plot { height: 1; padding-right: 1; }
    Inspector.-tall Plot { height: 5; }
    """
    AUTO_FOCUS = "Menu"
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]
    BINDINGS = [
        *(bind(key, "move(-1)", priority=True) for key in ("collapse", "earlier")),
        *(bind(key, "move(1)", priority=True) for key in ("expand", "later")),
        *(bind(key) for key in ("copy", "save", "search", "edit", "go_to")),
        bind("diff", "toggle_row('changes')"),
        bind("step", "find_next"),
        bind("quit", "cancel"),
        bind("prompt", "cancel"),
    ]

    def __init__(self, run: RunHandle, number: int | None = None) -> None:
        super().__init__("Prompt", full=True)
        self.run, self.state = run, run.state
        self.number = number or self._first_shown()
        """The number of the call in view. One more than the last call's number means the next call."""
        self.call: InspectedRequest | None = None
        self._next: InspectedRequest | None = None
        self._no_next, self._asking, self._search_text = "", False, ""
        self._sizes: list[int] = []
        self._seen = self._progress()
        self.menu, self.view, self.plot, self._facts = Menu(self._rows, WHOLE), TextView(), Plot(), Static(id="facts")
        self.menu.border_subtitle = "tokens are estimated"

    def _first_shown(self) -> int:
        run, state = self.run, self.run.state
        if (index := run.selected_step) is not None:
            return request_behind(state, run.shown.history.steps[index].seq) or 1
        if run.past:
            return request_behind(state, run.past.seq + 1) or 1
        last = state.requests[state.last_think].asked.seq if state.last_think else 0
        edited = bool(state.edits) and state.edits[-1].event.seq > last
        between_calls = (
            state.paused
            and state.paused.cause != "model"
            and not state.context.decision
            and state.context.stage != "think"
        )
        if run.live and state.context.state == "running" and (edited or between_calls):
            return len(state.requests) + 1
        return state.last_think or max(1, len(state.requests))

    def body(self) -> ComposeResult:
        yield from (self._facts, Horizontal(self.menu, self.view), self.plot)

    def on_mount(self) -> None:
        self._load()
        self.run.listen(self, self._run_changed)

    @property
    def _last(self) -> int:
        return max(1, len(self.state.requests) + self.run.live)

    def _progress(self) -> tuple[object, ...]:
        state = self.state
        return (
            len(state.requests),
            state.steps,
            state.context.stage,
            len(state.edits),
            state.spending.tokens,
            self.run.live,
        )

    def _run_changed(self) -> None:
        """Stay on the same call number, so a preview of the next call is replaced by the call once it is made."""
        if self._seen != self._progress():
            self._seen, self._next, self._no_next = self._progress(), None, ""
            if self.call and self.call.request and self.menu.cursor not in (REPLY, ROUNDS):
                self._draw()
            else:
                self._load(keep_position=True)

    def _load(self, *, keep_position: bool = False) -> None:
        self.number = min(self.number, self._last)
        self.call = InspectedRequest.past(self.state, self.number) if self.number in self.state.requests else self._next
        if self.call is None and not (self._asking or self._no_next):
            self._asking = True
            self.run_worker(self._ask_for_the_next())
        self._draw()
        self._show_text(keep_position=keep_position)

    async def _ask_for_the_next(self) -> None:
        answer = await self.run.ask(Edit(dry_run=True, context=self.state.focus))
        self._asking, self._seen = False, self._progress()
        if isinstance(answer, ev.EditPreviewed):
            self._next = InspectedRequest(self.state, self.state.previewed(answer.base, answer.delta))
        elif isinstance(answer, ev.CommandRefused):
            self._no_next = answer.reason
        if not (self.call and self.call.request):
            self._load(keep_position=True)

    def _draw(self) -> None:
        requests = self.state.requests
        self._sizes += [requests[number + 1].tokens for number in range(len(self._sizes), len(requests))]
        which = f"call {self.number:,} of {len(requests):,}" if self.number in requests else "the next call"
        asker = requests[self.number].context if self.number in requests else self.state.focus
        whose = f" of {path_of(self.state, asker)}" if len(self.state.contexts) > 1 else ""
        self.set_title(f"Prompt{whose} · {which}")
        self._facts.update(self.call.facts() if self.call else "")
        self.plot.show(self._sizes + ([self._next.tokens] if self._next else []), self.number - 1)
        self.menu.rebuild()
        hints: list[Hint] = [("left", "earlier"), ("right", "later"), ("diff", "diff"), *["edit"] * self.run.live]
        self.hints.show([*hints, "copy", "save", ("search", "find"), "go_to", ("cancel", "back")])

    def _rows(self, width: int) -> Rows:
        def row(key: RowKey, label: str, aside: str = "") -> Row:
            return Row(key, Content.styled(label, "bold"), Content.styled(aside, "$muted"))

        if (call := self.call) is None:
            return Rows([row(self.menu.cursor or WHOLE, "…")])
        previous, rounds = call.previous, call.rounds
        rows = Rows([row(WHOLE, "Whole prompt", f"~{call.tokens:,}")])
        sizes = {key: sum(section.tokens for section in parts) for key, parts in call.parts.items()}
        largest = max(sizes.values(), default=0) or 1
        figure = len(f"~{largest:,}")
        cells = max(2, width - 16 - figure)
        for key, (section, *_) in call.parts.items():
            label = label_of(section.role if section.name == "message" else section.name)
            bar = ("━" * max(1, round(cells * sizes[key] / largest)) if sizes[key] else "").ljust(cells)
            size = "" if section.role == SCHEMA_ROLE else f"~{sizes[key]:,}"
            right = Content.assemble((bar, color_of(section.name)), (f" {size:>{figure}}", "$muted"))
            rows.add(Row(("section", *key), safe_line(label).pad_left(1), right))
        rows.add(
            row(CHANGES, "Changes", signed(call.tokens - previous.asked.tokens) if previous else ""),
            row(REPLY, "Raw reply"),
            row(ROUNDS, "Policy rounds", str(len(rounds) or "")),
            row(SENT, "Messages as JSON"),
        )
        return rows

    def _content(self) -> tuple[str, str | list[Block]]:
        if (call := self.call) is None:
            return "", [Block(self._no_next or "Waiting for the run to reach a boundary…", "$muted")]
        match self.menu.cursor:
            case ("section", name, nth) if parts := call.parts.get((name, nth)):
                tokens = sum(part.tokens for part in parts)
                share = f" · {tokens / call.tokens:.0%} of the prompt" if tokens else ""
                if len(parts) > 1:
                    return f"{label_of(name)}{share}", prompt_blocks(parts)
                return f"{label_of(name)} · {parts[0].role}{share}", readable(parts[0])
            case ("changes",):
                since = f" since call {call.previous.asked.request:,}" if call.previous else ""
                return f"Changes{since}", call.changes()
            case ("reply",):
                return "Raw reply", call.reply()
            case ("rounds",):
                return "Policy rounds of this cycle", call.policy_rounds()
            case ("request",):
                return "Messages as JSON", call.as_sent()
        return "Whole prompt", prompt_blocks(call.sections)

    def _show_text(self, *, keep_position: bool = False) -> None:
        title, blocks = self._content()
        self.view.border_title = safe_line(title, "bold")
        self.view.show(blocks, keep_position=keep_position)

    @on(Menu.Moved)
    def _moved(self) -> None:
        self._show_text()

    @on(Menu.Opened)
    def _opened(self) -> None:
        self.view.focus()

    @on(Plot.Picked)
    def _picked(self, message: Plot.Picked) -> None:
        self.action_move(message.index + 1 - self.number)

    def action_move(self, by: int) -> None:
        if (number := max(1, min(self._last, self.number + by))) != self.number:
            self.number = number
            self.show_error(None)
            self._load(keep_position=self.menu.cursor == WHOLE)

    def action_toggle_row(self, name: str) -> None:
        self.menu.select(WHOLE if self.menu.cursor == (name,) else (name,))

    def action_go_to(self) -> None:
        async def go(text: str) -> str | None:
            number = text.strip().replace(",", "") or str(self._last)
            if not (number.isdecimal() and len(number) < 12 and 1 <= int(number) <= self._last):
                return f"The run has made {counted(len(self.state.requests), 'call')}, numbered from 1."
            self.action_move(int(number) - self.number)
            return None

        newest = "the next call" if self.run.live else "the last call"
        self.app.push_screen(AskLine("Go to a call", placeholder=f"its number; empty for {newest}", submit=go))

    @property
    def _text(self) -> str:
        return to_text(self.call.sections) if self.call and self.menu.cursor == WHOLE else self.view.text

    def action_copy(self) -> None:
        copy_text(self.app, self._text)

    def action_save(self) -> None:
        key = self.menu.cursor or WHOLE
        name = key[1] if key[0] == "section" else key[0]
        save_text(self.app, self._text, f"call-{self.number}-{name}.{'json' if key == SENT else 'txt'}")

    def action_search(self) -> None:
        def seek(text: str | None) -> None:
            self._search_text = text or ""
            self.action_find_next()

        self.app.push_screen(AskLine("Find", f"{self.run.app.key_name('step')} finds it again."), seek)

    def action_find_next(self) -> None:
        missing = not self.view.find(self._search_text) and self._search_text
        self.show_error(f"Not found here: {self._search_text}" if missing else None)

    def action_edit(self) -> None:
        from amph_tui.console.debugger.editor import open_editor

        key = self.menu.cursor or WHOLE
        if self.call and self.call.request:
            self.run.view(self.call.request.context)
        open_editor(self.run, page_for_section(self.state, key[1] if key[0] == "section" else ""))
