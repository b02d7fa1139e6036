"""The state of one agent while it works on one context."""

from __future__ import annotations

import time
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from amph_tui.context.context import CognitiveContext
from amph_tui.context.data import Skill
from amph_tui.context.exposure import LayeredExposure, disclosed_indexes
from amph_tui.context.history import CognitiveHistory, summary_model
from amph_tui.engine.base import Agent
from amph_tui.engine.hooks import _DELEGATE, awaited, overrides
from amph_tui.engine.loop.history_numbers import HistoryNumbers
from amph_tui.engine.loop.unit_run import Deliberation, UnitRun, UnitSpec
from amph_tui.engine.prompting.inputs import EarlierGoal
from amph_tui.engine.prompting.transcript import Transcript
from amph_tui.formats.run_format import began_before
from amph_tui.models.base import Model, ModelError
from amph_tui.runtime.interface import SeamProtocol


@dataclass(eq=False)
class Phase:
    number: int
    goal: str
    saved: dict[str, Any]
    """The fields' values to restore on exit."""
    disclosed: list[tuple[LayeredExposure[Any], list[int]]]
    """For each exposure, the items to disclose again on exit."""


@dataclass
class GoalProgress:
    """A goal, and the step at which work on it began."""

    goal: str
    history: CognitiveHistory
    first_step: int


@dataclass
class AgentStatus:
    """What an agent shows of its current run, or of its last one."""

    run: AgentRun | None = None
    """None when the agent is not running."""
    context: CognitiveContext | None = None
    answer: Any = None
    tokens: int = 0
    seconds: float = 0.0
    ran_out: str | None = None


@dataclass(eq=False)
class AgentRun:
    seam: SeamProtocol
    agent: Agent
    context: CognitiveContext
    number: int = 0
    """The context's number in the run's events. A sub-agent's is above 0."""
    parent: AgentRun | None = None
    phases: list[Phase] = field(default_factory=list)
    deliberation: Deliberation | None = None
    """The latest think stage, which previews and edits refer to."""
    progress: GoalProgress | None = None
    follow_up_unit: UnitSpec | None = None
    """The last unit that could call tools."""
    ran_out: str | None = None
    """Set if the last unit ended because it had no attempts left."""
    edited_instructions: dict[str, str] = field(default_factory=dict)
    disabled_tools: set[str] = field(default_factory=set)
    changed_steps: set[int] = field(default_factory=set)
    """The steps to compare with the recorded ones at the next sync. The others are taken to be unchanged."""
    calls_not_run: frozenset[str] = frozenset()
    compress_after: int = 0
    compressing: bool = False
    has_observation: bool = False
    transcripts: dict[int, Transcript] = field(default_factory=dict)
    """By the number of their history."""
    scope: object = field(default_factory=object)
    """Replaced whenever a phase begins or ends, so that what the model was told before is left out."""
    earlier_goals: tuple[EarlierGoal, ...] = ()
    surroundings: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.histories: HistoryNumbers = self.parent.histories if self.parent else HistoryNumbers(self.seam.state)
        self.status = AgentStatus(self, self.context)
        self._tokens_before, self._began = self.seam.tokens_used, time.monotonic()

    @property
    def history(self) -> CognitiveHistory:
        return self.context.cognitive_history

    @property
    def transcript(self) -> Transcript:
        number = self.histories.of(self.history)
        if number not in self.transcripts:
            self.transcripts[number] = Transcript()
        return self.transcripts[number]

    @property
    def tokens(self) -> int:
        return self.seam.tokens_used - self._tokens_before

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def model(self) -> Model | None:
        return self.seam.chosen_model or self.agent.llm or (self.parent.model if self.parent else None)

    @property
    def goal_steps(self) -> range:
        """The steps taken since the goal last changed."""
        history, progress = self.history, self.progress
        if progress and progress.goal == self.context.goal and progress.history is history:
            return range(progress.first_step, len(history))
        return range(len(history), len(history))

    def model_for(self, unit: UnitRun) -> Model:
        if model := unit.worker.llm or self.model:
            return model
        raise ModelError(f"The unit {unit.name} needs a model: give the agent llm=LLM(...), or pass --model.", "setup")

    def instructions_for(self, unit: UnitRun) -> str:
        return self.edited_instructions.get(unit.name, unit.own_instructions)

    def skills_for(self, unit: UnitRun) -> list[int]:
        allowed = unit.spec.skills
        skills, read = self.context.skills, disclosed_indexes(self.context.skills)
        return [
            index
            for index, skill in enumerate(skills)
            if (skill.name in allowed if allowed is not None else index in read or not _is_for_people(skill))
        ]

    def has_hook(self, unit: UnitRun, hook: str) -> bool:
        return overrides(unit.worker, hook) or overrides(self.agent, hook)

    async def call_hook(self, unit: UnitRun, hook: str, *arguments: Any) -> Any:
        """The answer of the worker's hook or, if that delegates, of the agent's. None if neither has one."""
        for owner in (unit.worker, self.agent):
            if overrides(owner, hook):
                self.seam.flush()  # the hook may block the loop
            answer = await awaited(getattr(owner, hook)(*arguments))
            if answer is not None and answer is not _DELEGATE:
                return answer
        return None

    def begin(self) -> None:
        vars(self.agent)[_STATUS] = self.status

    def share_model(self) -> None:
        """Give the run's model to the exposures that ask for it. A history that has its own keeps that."""
        if (model := self.model) and not began_before(2):
            own = summary_model(self.history)
            self.context.set_llm(model)
            if own:
                self.history.set_llm(own)

    def end(self) -> None:
        self.status.run, self.status.tokens, self.status.seconds = None, self.tokens, self.seconds
        self.status.ran_out = self.ran_out


def _is_for_people(skill: Skill) -> bool:
    """The model sees such a skill only once the operator or the agent's code discloses it, or a unit lists it."""
    return str(skill.metadata.get("disable-model-invocation")).lower() in ("true", "yes") and not began_before(3)


_STATUS = "_amph_status"
current_run: ContextVar[AgentRun | None] = ContextVar("agent_run", default=None)


def status_of(agent: Agent) -> AgentStatus:
    """It is made on first use, since a subclass's `__init__` need not call ours."""
    if _STATUS not in vars(agent):
        vars(agent)[_STATUS] = AgentStatus()
    status: AgentStatus = vars(agent)[_STATUS]
    return status


def set_answer(agent: Agent, answer: Any) -> None:
    if (status := status_of(agent)).run:
        status.answer = answer
    else:  # a copy of the agent may share this status
        vars(agent)[_STATUS] = replace(status, answer=answer)


def run_of(agent: Agent) -> AgentRun:
    if run := status_of(agent).run:
        return run
    raise RuntimeError(f"{type(agent).__name__} is not running: use this inside on_agent, a hook or a tool.")
