"""The answers to an operator's commands."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import Field, model_validator

from amph_tui.protocol import format_1
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.events.base import Event
from amph_tui.protocol.prompts import Delta
from amph_tui.protocol.records import AppliedChange
from amph_tui.protocol.rules import Rule


class Paused(Event):
    type: Literal["paused"] = "paused"
    cause: Literal["operator", "breakpoint", "budget", "model", "journal", "fork"] = "operator"
    reason: str = ""
    breakpoint: str | None = None
    """The breakpoint that was hit, as `kind:pattern`."""
    at: str | None = None
    """What it was hit at, such as the call or the unit."""
    context: int | None = None
    """The agent that caused the pause, if sub-agents were at work."""

    @model_validator(mode="after")
    def _upgrade_format_1(self) -> Self:
        if self.cause == "breakpoint" and self.breakpoint is None:
            self.breakpoint, self.at = format_1.breakpoint_in(self.reason)
        return self


class Resumed(Event):
    type: Literal["resumed"] = "resumed"


class Accepted(Event):
    """Answers a command whose effect comes later: `step`, `rethink`, `follow_up` and `cancel`."""

    type: Literal["command_accepted"] = "command_accepted"
    command: str
    goal: str | None = None
    """Of a follow-up."""


class InputSent(Event):
    """Text for a wrapped program's standard input. A replay sends it again."""

    type: Literal["input_sent"] = "input_sent"
    text: str = ""
    end: bool = False


class CommandRefused(Event):
    type: Literal["command_refused"] = "command_refused"
    reason: str
    field: str | None = None
    call: str | None = None


class ContextEdited(Event):
    type: Literal["context_edited"] = "context_edited"
    context: int = 0
    phase: int | None = None
    changes: list[AppliedChange]
    undoes: int | None = None
    """The `seq` of the edit that this one undoes."""


class EditPreviewed(Event):
    """The next prompt as a dry run would make it, with estimates of its size without the edit and with it."""

    type: Literal["edit_previewed"] = "edit_previewed"
    base: int | None = None
    delta_before: Delta = Field(default_factory=list)
    delta: Delta = Field(default_factory=list)
    tokens_before: int = 0
    tokens: int = 0


class ControlsChanged(Event):
    type: Literal["controls_changed"] = "controls_changed"
    controls: Controls


class RulesChanged(Event):
    type: Literal["rules_changed"] = "rules_changed"
    run_rules: list[Rule] = Field(default_factory=list)
    project_rules: list[Rule] = Field(default_factory=list)
