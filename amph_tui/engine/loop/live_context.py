"""An agent's context as the seam sees it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from amph_tui.context.context import saved_fields
from amph_tui.engine.loop import edits
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.engine.loop.mirror import Mirror, restore
from amph_tui.engine.loop.prompt import build_prompt
from amph_tui.engine.loop.prompt_inputs import gather_inputs
from amph_tui.engine.loop.unit_run import Deliberation, UnitRun, UnitSpec
from amph_tui.engine.run_inputs import unchecked_fields
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Change
from amph_tui.protocol.prompts import Section
from amph_tui.protocol.records import AppliedChange
from amph_tui.runtime.interface import Rebuild
from amph_tui.state.run_state import RunState


class AgentContext:
    """Implements the seam's `LiveContext`."""

    def __init__(self, run: AgentRun) -> None:
        self.number = run.number
        self._run, self._mirror = run, Mirror(run)

    @property
    def history(self) -> int:
        return self._run.histories.of(self._run.history)

    @property
    def phase(self) -> int | None:
        return self._run.phases[-1].number if self._run.phases else None

    def differences(self, state: RunState, *, for_replay: bool = False) -> Iterator[ev.Event]:
        return self._mirror.differences(state, for_replay=for_replay)

    def new_answer(self) -> ev.ContextChanged | None:
        return self._mirror.new_answer()

    def restore(self, event: ev.Event, rebuild: Rebuild) -> None:
        restore(self._run, self._mirror.fields, event, rebuild)

    def lost_fields(self) -> list[str]:
        return self._mirror.fields.lost()

    def drop_placeholders(self) -> None:
        self._mirror.fields.drop_placeholders()

    def checked_fields(self) -> dict[str, Any]:
        context = self._run.context
        left_out = {"observation", *unchecked_fields(type(context))}
        return {name: value for name, value in saved_fields(context).items() if name not in left_out}

    def checkpoint(self) -> Callable[[], None]:
        return edits.checkpoint(self._run)

    def apply(self, change: Change) -> AppliedChange:
        return edits.apply(self._run, change)

    async def next_prompt(self) -> list[Section]:
        run, seam, latest = self._run, self._run.seam, self._run.deliberation
        unit = latest.unit if latest else UnitRun(UnitSpec(run.agent.__worker_class__(), name=""), len(run.history))
        is_thinking = latest and latest.revision == seam.revision and seam.state.contexts[self.number].stage == "think"
        inputs = gather_inputs(run, latest if latest and is_thinking else Deliberation(unit))
        return (await build_prompt(inputs, unit.worker, run.context)).sections
