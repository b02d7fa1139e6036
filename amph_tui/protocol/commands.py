"""What an operator can tell a run."""

from __future__ import annotations

import functools
import json
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from amph_tui.formats.values import explain, suggest, to_json_or_text
from amph_tui.protocol.rules import Rule

Scope = Literal["current", "run"]


class _Strict(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")


class Command(_Strict):
    type: str
    id: str | int | None = None
    """Echoed by the event or the refusal that answers this command."""
    who: str | None = None
    """Who sends it, where several people watch one run."""


class Pause(Command):
    type: Literal["pause"] = "pause"


class Resume(Command):
    type: Literal["resume"] = "resume"


class StepOnce(Command):
    type: Literal["step"] = "step"


class Stop(Command):
    type: Literal["stop"] = "stop"


class Rethink(Command):
    type: Literal["rethink"] = "rethink"


class Approve(Command):
    type: Literal["approve"] = "approve"
    call: str
    arguments: dict[str, Any] | None = None
    confirm: bool = False
    """If validation turns `arguments` into other values, refuse them the first time, and say into what."""


class Reject(Command):
    type: Literal["reject"] = "reject"
    call: str
    reason: str | None = None


class Cancel(Command):
    """End a call that is running, or that waits for its turn. The model is told, and the run goes on."""

    type: Literal["cancel"] = "cancel"
    call: str


class Change(_Strict):
    """A new value at an edit path. `paths.py` defines the paths."""

    field: str
    value: Any
    scope: Scope = "current"


class Edit(Command):
    """One change (`field`, `value`) or several (`changes`), all or nothing. An empty dry run gives the next prompt."""

    type: Literal["edit"] = "edit"
    field: str | None = None
    value: Any = None
    scope: Scope = "current"
    changes: list[Change] = Field(default_factory=list)
    dry_run: bool = False
    context: int | None = None
    """The agent to edit, and 0 for the top one. By default, the one that caused the pause or last began to work."""

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if self.field is not None and "value" not in self.model_fields_set:
            raise ValueError("an edit of a field needs a value")
        if self.field is None and not self.changes and not self.dry_run:
            raise ValueError("an edit needs a field and a value, or changes")
        return self

    @property
    def all_changes(self) -> list[Change]:
        own = [] if self.field is None else [Change(field=self.field, value=self.value, scope=self.scope)]
        return own + self.changes


class Undo(Command):
    type: Literal["undo"] = "undo"


class Note(Command):
    type: Literal["note"] = "note"
    text: str = Field(pattern=r"\S")


class Answer(Command):
    type: Literal["answer"] = "answer"
    question: str
    text: str


class Configure(Command):
    """Change the controls that are named, and leave the others. Null removes a budget."""

    type: Literal["configure"] = "configure"
    rehearse: bool | None = None
    breakpoints: list[str] | None = None
    max_steps: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    hold_replies: bool = False


class AddRule(Command):
    """Held calls that the rule covers are decided by it."""

    type: Literal["add_rule"] = "add_rule"
    rule: Rule
    scope: Literal["run", "project"] = "run"


class RemoveRule(Command):
    type: Literal["remove_rule"] = "remove_rule"
    rule: Rule
    scope: Literal["run", "project"] = "run"


class Grant(Command):
    """Give more attempts to the unit that waits at an `attempts` breakpoint, and go on."""

    type: Literal["grant"] = "grant"
    attempts: int = Field(default=1, ge=1)


class FollowUp(Command):
    """A goal for the agent to work on, with the same context, once it has finished."""

    type: Literal["follow_up"] = "follow_up"
    goal: str = Field(pattern=r"\S")


class Input(Command):
    """Write to a wrapped program's standard input. `end` then closes it."""

    type: Literal["input"] = "input"
    text: str = ""
    end: bool = False


AnyCommand = Annotated[
    Pause | Resume | StepOnce | Stop | Rethink | Approve | Reject | Edit | Undo | Note | Answer
    | Configure | AddRule | RemoveRule | Grant | FollowUp | Cancel | Input,
    Field(discriminator="type"),
]  # fmt: skip


class BadCommandError(ValueError):
    def __init__(self, reason: str, command_id: str | int | None = None) -> None:
        super().__init__(reason)
        self.id = command_id


@functools.cache
def _by_type() -> dict[str, type[Command]]:
    return {kind.model_fields["type"].default: kind for kind in get_args(get_args(AnyCommand)[0])}


def parse_command(line: str) -> Command:
    try:
        data = to_json_or_text(json.loads(line))
    except (ValueError, RecursionError) as error:
        raise BadCommandError(f"A command is one JSON object on a line: {error}") from None
    if not isinstance(data, dict):
        raise BadCommandError('A command is a JSON object, such as {"type": "pause"}.')
    echo = data["id"] if isinstance(data.get("id"), str | int) else None
    name = str(data.get("type", ""))
    if name not in _by_type():
        known = ", ".join(_by_type())
        raise BadCommandError(f"No command has the type {name!r}.{suggest(name, _by_type())} The types: {known}.", echo)
    try:
        return _by_type()[name].model_validate(data)
    except ValidationError as error:
        raise BadCommandError(f"Bad {name} command: {explain(error)}", echo) from None


def dump_command(command: Command) -> str:
    """The line that `parse_command` reads back. A field that was not given is left out, which differs from null."""
    return command.model_dump_json(include=command.model_fields_set | {"type"})
