"""A screen's connection to a run, whether the run is in this process, in another, or only stored."""

from collections.abc import Callable
from typing import Protocol

from amph_tui.protocol.commands import Command
from amph_tui.protocol.events import Event


class RunLink(Protocol):
    run: str

    @property
    def live(self) -> bool:
        """Whether commands reach a run. False for a stored run that nothing is working on."""

    @property
    def owned(self) -> bool:
        """Whether the run is in this process, so that closing the link interrupts it."""

    def follow(self, deliver: Callable[[list[Event]], None]) -> None:
        """Deliver the run's past events, then new ones, until it ends or `close` is called.

        This blocks, so call it in a thread. A `deliver` that blocks holds back a run in this process.
        """

    def send(self, command: Command) -> None:
        """From any thread, without blocking. An event or a refusal answers it."""

    def close(self) -> None:
        """From any thread, without blocking: interrupt a run in this process, or disconnect from one in another."""
