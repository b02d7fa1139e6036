"""A request to launch a run, after its agent has been loaded."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from amph_tui.config.options import RunOptions
from amph_tui.loading.loaded_agent import LoadedAgent
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.events import Event
from amph_tui.sessions.origin import Origin


@dataclass
class LaunchRequest:
    run: str
    loaded: LoadedAgent
    origin: Origin
    options: RunOptions
    past: Sequence[Event] = ()
    controls: Controls = field(default_factory=Controls)
    imported: bool = False
    has_console: bool = False

    @property
    def is_tour(self) -> bool:
        """The tour is scripted, so the user's skills, servers and rules must not affect it."""
        return self.origin.agent == "tour"


@dataclass
class ProgramLaunch:
    """The same for a wrapped program, whose command is in the origin."""

    run: str
    origin: Origin
    options: RunOptions
    past: Sequence[Event] = ()
    controls: Controls = field(default_factory=Controls)
    earlier: Sequence[Event] = ()
    """All the events of the run that this one goes on from, or repeats."""
