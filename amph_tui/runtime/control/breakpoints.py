"""Pausing a run where the operator has set a breakpoint."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from amph_tui.protocol import events as ev
from amph_tui.runtime.control.pausing import Pausing
from amph_tui.state.run_state import RunState


class Breakpoints:
    def __init__(self, past: Sequence[ev.Event], state: RunState, pausing: Pausing, *, starts_paused: bool) -> None:
        self._state, self._pausing = state, pausing
        self._already_hit = _last_hit(past, ("tool", "attempts") if starts_paused else ("tool",))
        self._watches_fields = True

    def check(self, kind: str, name: str, what: str, context: int, at: str | None = None) -> bool:
        """Pause if a breakpoint of this kind matches `name`, and say whether one does."""
        if spec := self._state.controls.breakpoint_for(kind, name):
            already_hit, self._already_hit = self._already_hit, None
            if (spec, at or name) != already_hit:
                reason = f"Breakpoint {spec.removesuffix(':*')}: {what}"
                self._pausing.pause(
                    ev.Paused(cause="breakpoint", reason=reason, breakpoint=spec, at=at or name), context
                )
        return spec is not None

    def watch(self, event: ev.Event) -> None:
        if not self._state.controls.breakpoints:
            return
        context = self._state.context_at(event.place)
        match event:
            case ev.ToolFinished(success=False):
                tool = self._state.calls_by_id[event.call].tool
                self.check("error", tool, f"{tool} failed", context)
            case ev.PhaseEntered():
                self.check("phase", event.goal, f"entered {event.goal}", context)
            case ev.CycleStarted():
                self.check("cycle", str(event.cycle), f"cycle {event.cycle} begins", context)
            case ev.CallRepeated():
                self.check("repeat", event.tool, f"{event.tool} is called again in the same way", context)
            case ev.PolicyFired():
                names = (item.name or item.field for item in event.acquired)
                any(self.check("disclose", name, f"the model acquired {name}", context) for name in names)
            case ev.ContextChanged() if self._watches_fields:
                if event.field in self._state.contexts[event.context].changed_in:
                    self.check("field", event.field, f"{event.field} changed", event.context)

    @contextmanager
    def ignoring_fields(self) -> Iterator[None]:
        """The operator's own edits do not hit a `field` breakpoint."""
        self._watches_fields = False
        try:
            yield
        finally:
            self._watches_fields = True


def _last_hit(past: Sequence[ev.Event], kinds: tuple[str, ...]) -> tuple[str, str | None] | None:
    """The breakpoint at which the last process ended, if a resume would hit it again.

    That happens with `tool` and `attempts`, which are hit before anything is recorded. A resume goes past a `tool`
    breakpoint. At `attempts` it must pause again to wait for a grant, unless it starts paused anyway.
    """
    for event in reversed(past):
        if isinstance(event, ev.CallsProposed | ev.ModelRequested | ev.UnitFinished):
            break
        if isinstance(event, ev.Paused) and event.breakpoint and event.breakpoint.partition(":")[0] in kinds:
            return event.breakpoint, event.at
    return None
