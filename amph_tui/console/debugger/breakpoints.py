"""Where the run pauses by itself: breakpoints and budgets."""

from __future__ import annotations

import math
from fnmatch import fnmatchcase

from textual import on
from textual.app import ComposeResult
from textual.content import Content

from amph_tui.console.debugger.notices import resume_hint
from amph_tui.console.dialogs.ask import AskLine
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.hints import Hint
from amph_tui.console.widgets.menu import Menu, title_row
from amph_tui.console.widgets.rows import Row, RowKey, Rows
from amph_tui.protocol.commands import Configure
from amph_tui.protocol.controls import parse_breakpoint
from amph_tui.state.run_state import RunState

_WHEN = {
    "tool": "before a call to a tool",
    "error": "after a tool fails",
    "phase": "on entering a phase",
    "disclose": "when the model acquires a skill or a step",
    "cycle": "before the model thinks in a cycle",
    "field": "when a field of the context changes",
    "repeat": "before a call that repeats one",
    "attempts": "when a unit is out of attempts, to grant more",
}
_BUDGETS = ("steps", "tokens", "cost")


def _known_names(state: RunState, kind: str) -> list[str]:
    if kind == "field":
        return list(state.context.fields)
    if kind == "phase":
        return list(dict.fromkeys(phase.goal for phase in state.phases.values()))
    if kind == "attempts":
        return [unit.name for unit in state.units]
    return [item.name for item in state.context.exposures.get("skills" if kind == "disclose" else "tools", ())]


def _used(state: RunState, budget: str) -> float:
    return {"steps": state.steps, "tokens": state.spending.tokens, "cost": state.spending.cost}[budget]


def _limit(state: RunState, budget: str) -> float | None:
    limit: float | None = getattr(state.controls, f"max_{budget}")
    return limit


def _limit_text(state: RunState, budget: str) -> str:
    if (limit := _limit(state, budget)) is None:
        return "no limit"
    if budget != "cost":
        return f"{limit:,}"
    return f"${limit:,.2f}" if round(limit, 2) == limit else f"${limit:g}"


def _is_spent(state: RunState, budget: str) -> bool:
    return (limit := _limit(state, budget)) is not None and _used(state, budget) >= limit


class BreakpointsDialog(Dialog[None]):
    """Lists the breakpoints and budgets. Each change takes effect at once."""

    DEFAULT_CSS = """
    BreakpointsDialog > #frame { padding: 0 1; }
    BreakpointsDialog Menu, BreakpointsDialog Menu:focus,
    BreakpointsDialog Menu:focus:nocolor { border: none; padding: 0; height: auto; }
    """
    AUTO_FOCUS = "Menu"
    BINDINGS = [bind("remove"), bind("breakpoints", "cancel")]

    def __init__(self, run: RunHandle) -> None:
        super().__init__("Breakpoints and budgets")
        self.run = run
        spent = [("budget", budget) for budget in _BUDGETS if _is_spent(run.state, budget)]
        self.menu = Menu(self._rows, spent[0] if spent else ("add", "tool"))

    def body(self) -> ComposeResult:
        yield self.menu

    def on_mount(self) -> None:
        self._draw()
        self.run.listen(self, self._draw)

    def on_resize(self) -> None:
        self.menu.styles.max_height = max(3, self.size.height - 5)

    @on(Menu.Moved)
    def _draw(self) -> None:
        self.menu.refit()
        adding = self.menu.cursor is not None and self.menu.cursor[0] == "add"
        hints: list[Hint] = [("enter", "add")] if adding else [("enter", "change"), "remove"]
        self.hints.show([*hints, ("cancel", "back")])

    def _rows(self, width: int) -> Rows:
        state, rows = self.run.state, Rows()
        rows.add(title_row("Breakpoints", "" if state.controls.breakpoints else "none is set"))
        for spec in state.controls.breakpoints:
            label = Content.assemble((" ● ", "$error"), safe_line(spec.removesuffix(":*"), "bold"))
            rows.add(Row(("set", spec), label, Content.styled(self._warning_for(spec), "$warning")))
        for kind, when in _WHEN.items():
            rows.add(Row(("add", kind), Content.assemble((" + ", "$primary"), kind.ljust(10), (when, "$muted"))))
        rows.add(title_row("Budgets", "for the whole run"))
        for budget in _BUDGETS:
            limit, spent = _limit(state, budget), _is_spent(state, budget)
            used = state.spending.cost_text if budget == "cost" else f"{_used(state, budget):,}"
            no_figure = budget == "cost" and state.spending.cost_unknown and not state.spending.cost
            used += "" if no_figure else " used"
            most = _limit_text(state, budget)
            mark = "   " if limit is None else (" ● ", "$error")
            label = Content.assemble(mark, budget.ljust(10), (most, "$muted" if limit is None else "bold"))
            aside = Content.styled(f"spent: {used}", "$warning") if spent else Content.styled(used, "$muted")
            rows.add(Row(("budget", budget), label, aside))
        return rows

    def _warning_for(self, spec: str) -> str:
        """Warn of a breakpoint that can never be hit, since it looks just like one that has not been hit yet."""
        state, (kind, _, pattern) = self.run.state, spec.partition(":")
        if kind == "cycle":
            return f"the run is in cycle {state.cycle:,}" * (int(pattern) <= state.cycle)
        names = [*_known_names(state, kind), *["request_human", "read_skill_file"] * (kind != "field")]
        if kind in ("tool", "error", "repeat", "field") and not any(
            fnmatchcase(name.lower(), pattern.lower()) for name in names
        ):
            return f"matches no {'field' if kind == 'field' else 'tool'}"
        return ""

    @on(Menu.Opened)
    def _opened(self, message: Menu.Opened) -> None:
        match message.key:
            case ("add", kind):
                self._ask_breakpoint(kind)
            case ("set", spec):
                self._ask_breakpoint(spec.partition(":")[0], spec)
            case ("budget", budget):
                self._ask_budget(budget)

    def _ask_breakpoint(self, kind: str, replaces: str = "") -> None:
        state = self.run.state

        async def submit(pattern: str) -> str | None:
            try:
                spec = parse_breakpoint(f"{kind}:{pattern.strip() or (state.cycle + 1 if kind == 'cycle' else '')}")
            except ValueError:
                return "Write the number of a cycle, from 1 up."
            others = [other for other in state.controls.breakpoints if other != replaces]
            return await self._configure(Configure(breakpoints=[*others, spec]), ("set", spec))

        names = ", ".join(_known_names(state, kind)[:12])
        about = "A name, or a glob such as write_*." + (f" Known so far: {names}" if names else "")
        if kind == "cycle":
            about = f"The run is in cycle {state.cycle:,}."
        placeholder = str(state.cycle + 1) if kind == "cycle" else "any"
        text = replaces.partition(":")[2]
        ask = AskLine(f"Pause {_WHEN[kind]}", about, text=text, placeholder=placeholder, submit=submit)
        self.app.push_screen(ask)

    def _ask_budget(self, budget: str) -> None:
        state = self.run.state

        async def submit(text: str) -> str | None:
            if not text.strip():  # A stray enter must not remove a limit.
                return None
            if budget == "cost" and "," in text:  # 0,50 must not be read as fifty.
                return "Write the sum with a point and no comma, such as 0.50."
            try:
                number = text.strip().removeprefix("$").replace(",", "")
                limit = (float if budget == "cost" else int)(number)
                if not 0 <= limit < math.inf:
                    raise ValueError
            except ValueError:
                return f"Write {'a sum in dollars' if budget == 'cost' else 'a whole number'} from 0 up."
            return await self._configure(Configure.model_validate({f"max_{budget}": limit}), ("budget", budget))

        used = state.spending.cost_text if budget == "cost" else f"{_used(state, budget):,}"
        now = f"now {_limit_text(state, budget)}"
        about = f"The run pauses once it has used this much in all. So far: {used}."
        about += " Calls with no known price do not count." * (budget == "cost" and state.spending.cost_unknown)
        self.app.push_screen(AskLine(f"Budget of {budget}", about, placeholder=now, submit=submit))

    async def _configure(self, command: Configure, then: RowKey | None = None) -> str | None:
        if (refusal := await self.run.refusal(command)) is None and then:
            self.menu.select(then)
        return refusal

    def action_remove(self) -> None:
        async def remove(command: Configure) -> None:
            self.show_error(await self._configure(command))

        match self.menu.cursor:
            case ("set", spec):
                others = [other for other in self.run.state.controls.breakpoints if other != spec]
                self.run_worker(remove(Configure(breakpoints=others)))
            case ("budget", budget):
                self.run_worker(remove(Configure.model_validate({f"max_{budget}": None})))

    def action_cancel(self) -> None:
        state = self.run.state
        self.close()
        if state.paused and state.paused.cause == "budget" and not any(_is_spent(state, one) for one in _BUDGETS):
            self.run.app.notify(f"The budget is raised. {resume_hint(self.run)}")
