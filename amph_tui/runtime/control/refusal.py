"""The two ways in which a command is not carried out: it is deferred, or it is refused."""

from typing import Any

from amph_tui.protocol.commands import Command
from amph_tui.protocol.events import CommandRefused


class NotYet(Exception):
    """The command stays in the queue until the run reaches a point where it applies."""


class RefusedError(Exception):
    def __init__(self, reason: str, field: str | None = None) -> None:
        super().__init__(reason)
        self.field = field

    def answering(self, command: Command) -> CommandRefused:
        return CommandRefused(reason=str(self), field=self.field, call=getattr(command, "call", None), **echo(command))


def echo(command: Command) -> dict[str, Any]:
    """The fields by which an event says which command it answers."""
    return {"id": command.id, "who": command.who}
