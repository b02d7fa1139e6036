"""What one use of a think unit, and one decision within it, are made of."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from amph_tui.context.context import CognitiveContext
from amph_tui.context.data import ActionStepResult
from amph_tui.context.history import CognitiveHistory
from amph_tui.engine.modes import ErrorStrategy, OnRepeat
from amph_tui.engine.worker import CognitiveWorker
from amph_tui.models.base import Model, ModelError, ReplyStyle
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import Policy
from amph_tui.tools.spec import ToolSpec

if TYPE_CHECKING:
    from amph_tui.engine.mind import Mind

POLICIES: tuple[Policy, ...] = ("acquiring", "rehearsal", "reflection")


@dataclass
class Call:
    tool: str
    tool_arguments: dict[str, Any]


@dataclass
class Wanted:
    """An item that the model asks to see. It may give a name for a number, or no page."""

    field: str
    index: Any
    page: int | None = None


@dataclass
class Decision:
    step_content: str = ""
    finish: bool = False
    output: Any = field(default_factory=list)
    """The calls, or the typed output."""
    details: list[Wanted] = field(default_factory=list)
    rehearsal: str | None = None
    reflection: str | None = None

    @property
    def calls(self) -> list[Call]:
        return self.output if isinstance(self.output, list) else []

    @property
    def is_typed(self) -> bool:
        return not isinstance(self.output, list)


@dataclass
class Pursuit:
    """A goal, and the step at which work on it began."""

    goal: str
    history: CognitiveHistory
    first_step: int


@dataclass
class Unit:
    """A think unit while it runs."""

    mind: Mind
    name: str
    worker: CognitiveWorker
    tool_names: list[str] | None = None
    skill_names: list[str] | None = None
    on_repeat: OnRepeat | None = None
    on_error: ErrorStrategy = ErrorStrategy.RAISE
    has_condition: bool = False
    prompt: str = ""
    """What the worker's `thinking` last gave."""
    succeeded: list[Call] = field(default_factory=list)
    """The calls that would be repeats: those since the context was edited or a tool changed something."""
    succeeded_in: int = 0
    failed: list[Call] = field(default_factory=list)
    """The calls that have failed since the last one that worked."""
    turned_down: list[Call] = field(default_factory=list)
    """Those among them that were rejected."""
    ran_before_retry: list[ActionStepResult] = field(default_factory=list)
    first_step: int = field(init=False)

    def __post_init__(self) -> None:
        self.first_step = len(self.context.cognitive_history)

    @property
    def context(self) -> CognitiveContext:
        return self.mind.context

    @property
    def instructions(self) -> str:
        return self.mind.rewritten_instructions.get(self.name, self.prompt)

    @property
    def tools(self) -> list[ToolSpec]:
        if self.worker.output_schema:
            return []
        return [spec for spec in self.mind.tools(self) if spec.tool_name not in self.mind.switched_off]

    @property
    def skills(self) -> list[int]:
        allowed = self.skill_names
        return [index for index, skill in enumerate(self.context.skills) if allowed is None or skill.name in allowed]

    @property
    def own_steps(self) -> range:
        """The latest steps, as far back as they were taken for the goal as it now reads."""
        history, pursuit = self.context.cognitive_history, self.mind.pursuit
        same = pursuit is not None and pursuit.goal == self.context.goal and pursuit.history is history
        return range(pursuit.first_step if pursuit and same else len(history), len(history))

    @property
    def steps_for_a_replaced_goal(self) -> range:
        """Those that this unit took before its goal was edited."""
        return range(self.first_step, self.own_steps.start)

    @property
    def has_model(self) -> bool:
        return bool(self.worker.llm or self.mind.model)

    def model(self) -> Model:
        if model := self.worker.llm or self.mind.model:
            return model
        raise ModelError(f"The unit {self.name} needs a model: give the agent llm=LLM(...), or pass --model.", "setup")


@dataclass
class Turn:
    """The rounds that lead to one decision."""

    unit: Unit
    revision: int = -1
    style: ReplyStyle = "decision"
    fired: list[ev.PolicyFired] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """Why the replies since the last policy could not be used."""
    refused: list[Call] = field(default_factory=list)
    """The calls of the last such reply, where it could be read."""
    closing: bool = False
    """Whether all that is asked for is the final answer, from the results so far."""

    @property
    def enabled(self) -> list[Policy]:
        worker, rehearse = self.unit.worker, self.unit.mind.seam.state.controls.rehearse
        wanted = (not worker.output_schema, worker.enable_rehearsal or rehearse, worker.enable_reflection)
        return [policy for policy, on in zip(POLICIES, wanted, strict=True) if on and not self.closing]

    @property
    def open(self) -> list[Policy]:
        closed = POLICIES[: POLICIES.index(self.fired[-1].policy) + 1] if self.fired else ()
        return [policy for policy in self.enabled if policy not in closed]

    def text_of(self, policy: Policy) -> str | None:
        return next((event.text for event in self.fired if event.policy == policy), None)
