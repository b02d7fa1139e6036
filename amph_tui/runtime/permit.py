"""What makes one `step` command cover exactly one model call, or one group of tool calls."""

from dataclasses import dataclass


@dataclass
class Permit:
    """Lets one model call, or one group of tool calls, run while paused. It expires at the next pause."""

    pauses: int | None = None
    """How many times the run had been paused when the permit was granted."""
