"""Pausing a run where the operator has set a breakpoint."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from amph_tui.protocol import events as ev

if TYPE_CHECKING:
    from amph_tui.runtime.seam import Seam


class Breakpoints:
    def __init__(self, seam: Seam) -> None:
        self._seam = seam
        self._waited_at = _met_again(seam.wiring.past, paused=seam.wiring.paused)

    def meet(self, kind: str, subject: str, what: str) -> bool:
        """Pause if a breakpoint matches, and say whether one does."""
        if spec := self._seam.state.controls.breakpoint_for(kind, subject):
            reason, waited_at, self._waited_at = f"Breakpoint {spec.removesuffix(':*')}: {what}", self._waited_at, None
            if reason != waited_at:
                self._seam.operator.pause("breakpoint", reason)
        return spec is not None

    def watch(self, event: ev.Event) -> None:
        state = self._seam.state
        match event:
            case ev.ToolFinished(success=False):
                tool = state.calls_by_id[event.call].tool
                self.meet("error", tool, f"{tool} failed")
            case ev.PhaseEntered():
                self.meet("phase", event.goal, f"entered {event.goal}")
            case ev.CycleStarted():
                self.meet("cycle", str(event.cycle), f"cycle {event.cycle} begins")
            case ev.CallRepeated():
                self.meet("repeat", event.tool, f"{event.tool} is called again in the same way")
            case ev.PolicyFired():
                names = (item.name or item.field for item in event.acquired)
                any(self.meet("disclose", name, f"the model acquired {name}") for name in names)
            case ev.ContextChanged() if event.field in state.contexts[event.context].changed_in:
                if not self._seam.editing.applying:
                    self.meet("field", event.field, f"{event.field} changed")


def _met_again(past: Sequence[ev.Event], *, paused: bool) -> str | None:
    """The breakpoint that the last process ended at, if it is one that comes before anything is recorded.

    A resume goes past a tool's. At `attempts` the run must wait for a grant, which one that starts paused does anyway.
    """
    kinds = ("Breakpoint tool", "Breakpoint attempts") if paused else ("Breakpoint tool",)
    for event in reversed(past):
        if isinstance(event, ev.CallsProposed | ev.ModelRequested | ev.UnitFinished):
            break
        if isinstance(event, ev.Paused) and event.reason.startswith(kinds):
            return event.reason
    return None
