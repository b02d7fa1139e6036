"""Everything that a reply style may know. A style is a function of these inputs, and never sees the live run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel

from amph_tui.context.memory import Memory
from amph_tui.engine.modes import OnRepeat
from amph_tui.engine.prompting.decision import Call
from amph_tui.engine.prompting.transcript import Round, Transcript
from amph_tui.models.reply_styles import ReplyStyle
from amph_tui.protocol.events import PolicyFired
from amph_tui.protocol.records import Policy
from amph_tui.tools.spec import ToolSpec


class SkillInput(NamedTuple):
    number: int
    """Its index in the context's skills."""
    name: str
    description: str
    content: str
    disclosed: bool


class DisclosedItem(NamedTuple):
    field: str
    number: int
    text: str


class EarlierGoal(NamedTuple):
    """A goal that a follow-up came after."""

    text: str
    """As it was worded for the model."""
    answer: str | None
    steps: range


@dataclass(frozen=True, slots=True)
class CallLog:
    """How a unit's recent calls went. It starts again after each edit."""

    revision: int = 0
    succeeded: Sequence[Call] = ()
    """The calls that it would be pointless to repeat, since no tool has changed anything after them."""
    failed: Sequence[Call] = ()
    """The calls that have failed since the last one that worked."""
    rejected: Sequence[Call] = ()
    """Those of the failed calls that a person or a rule rejected."""


@dataclass(frozen=True, slots=True)
class Progress:
    """What has been done for the current goal."""

    unit_start: int
    """The index of the unit's first step."""
    goal_steps: range
    """The steps taken since the goal last changed."""
    log: CallLog
    repeats: Sequence[Call]
    """The calls that would count as repeats under `on_repeat="finish"`."""
    not_run: frozenset[str]
    """The ids of the calls that were kept from running."""
    has_written_a_call: bool
    """Whether the model has written a call as text in this unit, where it should have made one."""

    @property
    def replaced_goal_steps(self) -> range:
        """The steps that this unit took before its goal was edited."""
        return range(self.unit_start, self.goal_steps.start)


@dataclass(frozen=True, slots=True)
class Rounds:
    """What has happened so far in this think stage."""

    enabled_policies: Sequence[Policy]
    open_policies: Sequence[Policy]
    fired: Sequence[PolicyFired]
    faults: Sequence[str]
    """Why each reply since the last policy could not be used."""
    refused: Sequence[Call]
    """The calls of the last such reply, if it could be read."""
    closing: bool
    """Whether the model is asked only for the final answer, from the results so far."""
    sent: Sequence[Round]
    """The rounds so far, as the `native` style shows them."""


@dataclass(frozen=True, slots=True)
class ContextText:
    """The context rendered as text, which all styles share."""

    goal: str
    tools: Sequence[str]
    skills: Sequence[str]
    disclosed: Sequence[DisclosedItem]
    long_term: Sequence[str]
    short_term: Sequence[str]
    fields: Mapping[str, str]
    observation: str
    reworded: Mapping[str, str]
    """The built-in fields that the context's own `summary` words differently, or leaves out."""


@dataclass(frozen=True, slots=True)
class PromptInputs:
    style: ReplyStyle
    instructions: str
    goal: str
    text: ContextText
    notes: Sequence[str]
    tools: Sequence[ToolSpec]
    """The tools that the model may call now."""
    context_tools: Sequence[ToolSpec]
    """All of the context's tools, including those that only other units may call."""
    request_human: ToolSpec
    """The built-in tool of that name."""
    unit_lists_tools: bool
    tool_budgets: Mapping[str, int]
    """For the tools that have their own limit on how much of a result is shown."""
    skills: Sequence[SkillInput]
    acquirable: Sequence[str]
    """The fields whose items the model can ask to see."""
    memory: Memory
    acquired_steps: frozenset[int]
    crowded_out_steps: frozenset[int]
    """Those that were acquired, and then gave way to newer ones."""
    transcript: Transcript
    scope: object
    earlier_goals: Sequence[EarlierGoal]
    surroundings: Mapping[str, str]
    """What the agent is told about where it works, by the name of its section."""
    progress: Progress
    rounds: Rounds
    output_schema: type[BaseModel] | None
    has_condition: bool
    on_repeat: OnRepeat | None
    window: int | None
    model_is_small: bool
