"""The allow, ask and deny rules of this run and this project."""

from __future__ import annotations

from textual import on
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from amph_tui.console.debugger.effect_picker import EFFECTS
from amph_tui.console.debugger.new_rule import NewRule, RuleScope, rule_line
from amph_tui.console.dialogs.choose import Choice, Choose
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.dialogs.viewer import Viewer
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.widgets.hints import Hint
from amph_tui.console.widgets.menu import Menu, title_row
from amph_tui.console.widgets.rows import Row, Rows
from amph_tui.protocol.commands import RemoveRule
from amph_tui.protocol.rules import Rule

_SCOPES: tuple[RuleScope, ...] = ("run", "project")


class RulesScreen(Dialog[None]):
    DEFAULT_CSS = """
    RulesScreen > #frame { padding: 0 1; }
    RulesScreen #about { color: $muted; margin-bottom: 1; }
    RulesScreen Menu, RulesScreen Menu:focus, RulesScreen Menu:focus:nocolor { border: none; padding: 0; height: auto; }
    """
    AUTO_FOCUS = "Menu"
    BINDINGS = [bind("remove"), bind("rules", "cancel")]

    def __init__(self, run: RunHandle) -> None:
        super().__init__("Rules")
        self.run = run
        self.menu = Menu(self._rows, ("add", "run"))

    def body(self) -> ComposeResult:
        yield Static("Deny wins over ask, and ask over allow. A modified call is judged again.", id="about")
        yield self.menu

    def on_mount(self) -> None:
        self._draw()
        self.run.listen(self, self._draw)

    def on_resize(self) -> None:
        self.menu.styles.max_height = max(3, self.size.height - 8)

    @on(Menu.Moved)
    def _draw(self) -> None:
        self.menu.refit()
        on_a_rule = self.menu.cursor is not None and self.menu.cursor[0] in _SCOPES
        hints: list[Hint] = [("enter", "read"), "remove"] if on_a_rule else [("enter", "add")]
        self.hints.show([*(hints if self.run.live else hints[:on_a_rule]), ("cancel", "back")])

    def _rows(self, width: int) -> Rows:
        rows = Rows()
        for scope, lasts in zip(_SCOPES, ("kept in its journal", "kept for later runs"), strict=True):
            rules: list[Rule] = getattr(self.run.state.rules, scope)
            rows.add(title_row(f"This {scope}", lasts))
            for rule in sorted(dict.fromkeys(rules), key=lambda rule: list(EFFECTS).index(rule.effect)):
                rows.add(Row((scope, rule), rule_line(rule).pad_left(1)))
            if self.run.live:
                rows.add(Row(("add", scope), Content.assemble((" + ", "$primary"), "Add a rule")))
            elif not rules:
                rows.add(Row(("add", scope), Content.styled(" none", "$muted")))
        return rows

    @on(Menu.Opened)
    def _opened(self, message: Menu.Opened) -> None:
        kind, subject = message.key
        if kind in _SCOPES:
            self.app.push_screen(Viewer(f"A rule of this {kind}", str(subject), file="rule.txt"))
        elif not self.run.live:
            self.show_error(self.run.why_not_live)
        elif kind == "add":
            self.show_error(None)
            self.app.push_screen(NewRule(self.run, subject))

    def action_remove(self) -> None:
        if self.menu.cursor and self.menu.cursor[0] in _SCOPES:
            self.run_worker(self._remove(*self.menu.cursor))

    async def _remove(self, scope: RuleScope, rule: Rule) -> None:
        effect = "Calls that it covers may be held again." if rule.effect == "allow" else "Calls that it stops may run."
        choices = [Choice("", "n", "Keep it"), Choice("remove", "y", "Remove it")]
        if not self.run.live:
            self.show_error(self.run.why_not_live)
            return
        choice = await self.app.push_screen_wait(Choose("Remove this rule?", f"{rule}\n{effect}", choices))
        if choice:
            self.show_error(await self.run.refusal(RemoveRule(rule=rule, scope=scope)))
