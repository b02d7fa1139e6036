"""The answers to a command other than carrying it out."""

from typing import Any

from amph_tui.protocol.commands import Command
from amph_tui.protocol.events import CommandRefused


class NotYet(Exception):
    """The command waits for the run to reach a boundary."""


class RefusedError(Exception):
    def __init__(self, reason: str, field: str | None = None) -> None:
        super().__init__(reason)
        self.field = field

    def answering(self, command: Command) -> CommandRefused:
        return CommandRefused(reason=str(self), field=self.field, call=getattr(command, "call", None), **echo(command))


def echo(command: Command) -> dict[str, Any]:
    """What an event carries to say which command it answers."""
    return {"id": command.id, "who": command.who}
