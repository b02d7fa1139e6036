"""The events of a run, kept in memory."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from amph_tui.context.data import ActionStepResult, calls_of
from amph_tui.engine.step_records import step_from
from amph_tui.formats.values import to_json_or_text
from amph_tui.protocol import events as ev


@dataclass
class TraceStep:
    name: str
    """The name of the unit that made it."""
    step_content: str
    tool_calls: list[ActionStepResult]
    observation: Any
    structured_output: Any
    output_type: Literal["tool_calls", "structured", "content_only"]


class AgentTrace(list[ev.Event]):
    def hear(self, event: ev.Event) -> None:
        if not isinstance(event, ev.TransientEvent):
            self.append(event)

    def build(self) -> dict[str, Any]:
        """All the `steps`, and the same again as `phases` and the `orphan_steps` that are in none."""
        return _outline(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON Lines, which `amph-tui import` and `amph-tui check` read."""
        Path(path).write_text("".join(ev.dump_event(event) + "\n" for event in self), encoding="utf-8")

    @staticmethod
    def load(path: str | os.PathLike[str]) -> dict[str, Any]:
        """What `build` gives for a saved trace, as plain data."""
        lines = Path(path).read_bytes().splitlines()
        return dict(to_json_or_text(_outline(ev.parse_event(line) for line in lines if line.strip())))


def _outline(events: Iterable[ev.Event]) -> dict[str, Any]:
    outline: dict[str, Any] = {"steps": [], "phases": [], "orphan_steps": [], "metadata": {}}
    open_phases: dict[int, list[TraceStep]] = {}
    unit, observation = "", None
    for event in events:
        match event:
            case ev.RunStarted():
                outline["metadata"] = {"agent": event.agent, "goal": event.goal, "model": event.model}
            case ev.UnitStarted():
                unit = event.unit
            case ev.ContextChanged(field="observation"):
                observation = event.value if event.start is None else (observation or "")[: event.start] + event.value
            case ev.PhaseEntered():
                steps = open_phases[event.phase] = []
                outline["phases"].append({"phase_type": "snapshot", "goal": event.goal, "steps": steps})
            case ev.PhaseExited():
                open_phases.pop(event.phase, None)
            case ev.StepAdded():
                calls, output = calls_of(step_from(event.step)), event.step.result
                kind: Any = "tool_calls" if calls else "content_only" if output is None else "structured"
                step = TraceStep(unit, event.step.content, calls, observation, output, kind)
                outline["steps"].append(step)
                next(reversed(open_phases.values()), outline["orphan_steps"]).append(step)
    return outline
