"""A conversation's context. It is the engine's own kind, so the same mirror records it and the same edits apply."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import Any

from amph_tui.context.context import CognitiveContext
from amph_tui.context.exposure import splice
from amph_tui.engine.agent import AmphibiousAutoma, CognitiveWorker
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.engine.loop.history_numbers import HistoryNumbers
from amph_tui.engine.loop.live_context import AgentContext
from amph_tui.engine.loop.unit_run import Deliberation, UnitRun, UnitSpec
from amph_tui.gateway.calls import ProgramTool
from amph_tui.gateway.requests import ProgramRequest
from amph_tui.protocol import paths
from amph_tui.protocol.commands import Change
from amph_tui.protocol.events import Event
from amph_tui.protocol.prompts import Section
from amph_tui.protocol.records import AppliedChange
from amph_tui.runtime.interface import SeamProtocol
from amph_tui.state.run_state import RunState

_SAME_INSTRUCTIONS = 0.7
"""With the same tools, instructions that share this much of their words are one agent's. A date may differ, say."""


class ConversationContext(AgentContext):
    def __init__(
        self, seam: SeamProtocol, number: int, histories: HistoryNumbers, preview: Callable[[], list[Section]]
    ) -> None:
        self._stand_in_goal = seam.state.started.goal if seam.state.started and not number else ""
        self.run = AgentRun(seam, AmphibiousAutoma(), CognitiveContext(goal=self._stand_in_goal), number)
        self.run.histories = histories
        histories.recall(self.run.history, number)
        super().__init__(self.run)
        self.worker = CognitiveWorker()
        self.own_goal: str | None = None
        """The first message, as the program wrote it."""
        self.is_settled = False
        """True while the program runs its calls, which cannot change this context, so that it is not compared."""
        self._preview = preview
        self._offered: object = None
        self._units = [self._new_unit(1)]

    @property
    def edited_instructions(self) -> str | None:
        assert self.run.deliberation is not None
        return self.run.edited_instructions.get(self.run.deliberation.unit.name)

    def take_in(self, request: ProgramRequest) -> None:
        context = self.run.context
        if self.own_goal is None:
            self.own_goal = request.goal
            context.goal = request.goal if context.goal == self._stand_in_goal else context.goal
        context.observation = request.news or None
        unit = self._unit_for(request) if self._offered is not None else self._units[0]
        unit.own_instructions, self.run.deliberation = request.instructions, Deliberation(unit)
        if request.tools != self._offered:
            self._offered = request.tools
            splice(context.tools, slice(None), [ProgramTool(tool.definition) for tool in request.tools])

    def checked_fields(self) -> dict[str, Any]:
        return {}

    def differences(self, state: RunState, *, for_replay: bool = False) -> Iterator[Event]:
        return iter(()) if self.is_settled else super().differences(state, for_replay=for_replay)

    def apply(self, change: Change) -> AppliedChange:
        self.is_settled = False
        match paths.parse_path(change.field):
            case paths.FieldPath("observation") | paths.AddSkillPath() | paths.SkillPath():
                raise ValueError("a wrapped program has no skills, and its messages are its own. Add a note")
        return super().apply(change)

    async def next_prompt(self) -> list[Section]:
        return self._preview()

    def _unit_for(self, request: ProgramRequest) -> UnitRun:
        """After a handoff, another agent's instructions head the same conversation. Each keeps its own edits."""
        assert self.run.deliberation is not None
        current, text = self.run.deliberation.unit, request.instructions
        if same := next((unit for unit in (current, *self._units) if unit.own_instructions == text), None):
            return same
        has_its_tools = {tool.definition.name for tool in request.tools} == {
            it.tool_name for it in self.run.context.tools
        }
        if has_its_tools and _are_alike(current.own_instructions, text):
            return current
        self._units.append(self._new_unit(len(self._units) + 1))
        return self._units[-1]

    def _new_unit(self, number: int) -> UnitRun:
        unit = UnitRun(UnitSpec(self.worker, name=f"agent_{number}"), first_step=0)
        self.run.deliberation = Deliberation(unit)
        return unit


def _are_alike(one: str, other: str) -> bool:
    return SequenceMatcher(None, one.split(), other.split()).quick_ratio() >= _SAME_INSTRUCTIONS
