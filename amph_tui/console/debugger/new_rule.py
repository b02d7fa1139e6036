"""Write a rule, and see what it matches before it is added."""

from __future__ import annotations

import difflib
import json
from fnmatch import fnmatchcase
from functools import partial
from typing import Literal

from textual import on
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from amph_tui.console.debugger.effect_picker import EFFECTS, EffectPicker
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.text import safe, safe_line
from amph_tui.console.widgets.hints import Hint
from amph_tui.console.widgets.text_box import TextBox
from amph_tui.formats.display import counted
from amph_tui.protocol.commands import AddRule
from amph_tui.protocol.rules import Rule
from amph_tui.state.run_state import RunState

RuleScope = Literal["run", "project"]


def rule_line(rule: Rule) -> Content:
    sign, color = EFFECTS[rule.effect]
    return Content.assemble((f"{sign} {rule.effect:<6}", f"bold {color}"), safe_line(str(rule).partition(" ")[2]))


class NewRule(Dialog[None]):
    DEFAULT_CSS = """
    NewRule > #frame { padding: 0 1; }
    NewRule TextBox, NewRule TextBox:focus { max-height: 6; }
    NewRule #reading { padding: 0 1; max-height: 4; }
    """
    AUTO_FOCUS = "EffectPicker"
    BINDINGS = [bind("apply"), ("enter", "focus_next")]

    def __init__(self, run: RunHandle, scope: RuleScope) -> None:
        hints: list[Hint] = [("apply", "add"), ("tab", "next"), ("space", "effect"), ("ctrl+j", "new line"), "cancel"]
        super().__init__(f"A new rule for this {scope}", hints)
        self.run, self._scope = run, scope
        self._picker, self._reading = EffectPicker(), Static(id="reading")
        self._tool = TextBox(title="Tool", placeholder="a name, or a glob such as git__*", enter_submits=True)
        example = "name=pattern, one a line, such as path=reports/*; empty for any"
        self._arguments = TextBox(title="Arguments", placeholder=example, enter_submits=True)

    def body(self) -> ComposeResult:
        yield from (self._picker, self._tool, self._arguments, self._reading)

    def on_mount(self) -> None:
        self._show_rule()

    def _rule(self) -> Rule:
        if not self._tool.text.strip():
            raise ValueError("Name a tool, or write * for every tool.")
        patterns: dict[str, str] = {}
        for line in filter(str.strip, self._arguments.text.split("\n")):
            name, equals, pattern = (part.strip() for part in line.partition("="))
            if not (name and equals):
                raise ValueError(f"Write name=pattern, not {line.strip()!r}.")
            if name in patterns:
                raise ValueError(f"{name} has two patterns. Make a rule for each.")
            patterns[name] = _unquoted(pattern)
        return Rule.model_validate({"effect": self._picker.effect, "tool": self._tool.text, "arguments": patterns})

    @on(TextBox.Changed)
    @on(EffectPicker.Changed)
    def _show_rule(self) -> None:
        try:
            rule = self._rule()
        except ValueError:
            names = ", ".join(item.name for item in self.run.state.context.exposures.get("tools", ()))
            self._reading.update(safe(f"Tools: {names}" if names else "", "$muted", limit=200))
        else:
            self.show_error(None)
            self._reading.update(Content.assemble(rule_line(rule), "\n", _match_summary(self.run.state, rule)))

    def action_focus_next(self) -> None:
        self.focus_next()

    @on(TextBox.Submitted)
    def action_apply(self) -> None:
        try:
            self.submit(partial(self.run.refusal, AddRule(rule=self._rule(), scope=self._scope)))
        except ValueError as error:
            self.show_error(str(error))


def _unquoted(pattern: str) -> str:
    """Accept a pattern in quotes, because that is how rules are displayed."""
    try:
        return value if isinstance(value := json.loads(pattern), str) else pattern
    except (ValueError, RecursionError):
        return pattern


def _match_summary(state: RunState, rule: Rule) -> Content:
    """Say what the rule matches, because a misspelt deny rule would silently forbid nothing."""
    tools = state.context.exposures.get("tools", [])
    matching = [item for item in tools if fnmatchcase(item.name, rule.tool)]
    if not matching:
        close = difflib.get_close_matches(rule.tool, [item.name for item in tools], n=1)
        return safe("! It matches no tool of this run." + (f" Did you mean {close[0]!r}?" if close else ""), "$warning")
    known = {name for item in matching for name in json.loads(item.content or "{}").get("properties", {})}
    if unknown := [name for name in rule.arguments if name not in known]:
        has = f"It has: {', '.join(sorted(known))}." if known else ""
        return safe(f"! The tool has no argument {unknown[0]!r}, so the rule matches no call. {has}", "$warning")
    if rule.effect != "ask" and any(fnmatchcase(call.tool, rule.tool) for call in state.held):
        verb = "runs" if rule.effect == "allow" else "is rejected"
        return Content.styled(f"! A held call that it covers {verb} at once.", "$warning")
    return safe(
        f"It matches {counted(len(matching), 'tool')}, with: {', '.join(sorted(known)) or 'no arguments'}", "$muted"
    )
