"""The answers to an operator's commands."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from amph_tui.run.controls import Controls
from amph_tui.run.events.base import Event
from amph_tui.run.prompts import Delta
from amph_tui.run.records import (
    AppliedChange,
)
from amph_tui.run.rules import Rule


class Paused(Event):
    type: Literal["paused"] = "paused"
    cause: Literal["operator", "breakpoint", "budget", "model", "journal", "fork"] = "operator"
    reason: str = ""


class Resumed(Event):
    type: Literal["resumed"] = "resumed"


class Accepted(Event):
    """Answers a command whose effect comes later: `step`, `rethink` and `follow_up`."""

    type: Literal["command_accepted"] = "command_accepted"
    command: str
    goal: str | None = None
    """Of a follow-up."""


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
    """The `seq` of the edit that this takes back."""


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
