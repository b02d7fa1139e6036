"""A think unit as it is declared, and the state of one use of it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, get_args

from amph_tui.context.data import ActionStepResult
from amph_tui.engine.base import BaseWorker
from amph_tui.engine.modes import ErrorStrategy, OnRepeat
from amph_tui.engine.prompting.decision import Call
from amph_tui.engine.prompting.inputs import CallLog, PromptInputs
from amph_tui.engine.prompting.transcript import Entry, Origin, Round
from amph_tui.models.reply_styles import ReplyStyle
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import Policy

Condition = Callable[[Any], bool | Awaitable[bool]]
POLICIES: tuple[Policy, ...] = ("acquiring", "rehearsal", "reflection")


@dataclass
class UnitSpec:
    worker: BaseWorker
    condition: Condition | None = None
    max_attempts: int = 1
    tools: list[str] | None = None
    skills: list[str] | None = None
    on_error: ErrorStrategy = ErrorStrategy.RAISE
    max_retries: int = 0
    on_repeat: OnRepeat | None = None
    name: str = "unit"

    def __post_init__(self) -> None:
        if not isinstance(self.worker, BaseWorker):
            raise TypeError(
                f"A think unit takes a worker, such as CognitiveWorker.inline(prompt), not {self.worker!r}."
            )
        if self.max_attempts < 1 or self.max_retries < 0:
            raise ValueError("max_attempts is at least 1, and max_retries at least 0.")
        if self.on_repeat not in (None, *get_args(OnRepeat)):
            raise ValueError(f"on_repeat is one of {', '.join(get_args(OnRepeat))}, not {self.on_repeat!r}.")


@dataclass
class UnitRun:
    """A think unit while it runs."""

    spec: UnitSpec
    first_step: int
    own_instructions: str = ""
    """What the worker's `thinking` last returned."""
    log: CallLog = field(default_factory=CallLog)
    ran_before_retry: list[ActionStepResult] = field(default_factory=list)
    """The calls that ran in a cycle that then failed. A retry of the cycle uses these results."""
    has_written_a_call: bool = False
    """Whether the model has written a call as text, where it should have made one."""

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def worker(self) -> BaseWorker:
        return self.spec.worker


@dataclass
class Deliberation:
    """One think stage: the rounds of asking the model that lead to a decision."""

    unit: UnitRun
    revision: int = -1
    """The seam's revision that these rounds were made at. After an edit they start again."""
    inputs: PromptInputs | None = None
    """What the latest prompt was made from."""
    fired: list[ev.PolicyFired] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    refused: list[Call] = field(default_factory=list)
    closing: bool = False
    sent: list[Round] = field(default_factory=list)
    """The rounds so far, as the `native` style shows them."""
    appended: list[Entry] = field(default_factory=list)
    """What the latest prompt in that style had after its last step."""
    origin: Origin | None = None
    reasoning: str = ""
    """What the provider sent as reasoning with the reply that decided."""

    @property
    def style(self) -> ReplyStyle:
        return self.inputs.style if self.inputs else "decision"

    def restart(self, revision: int) -> None:
        self.revision, self.closing = revision, False
        self.fired, self.faults, self.refused, self.sent = [], [], [], []

    def enabled_policies(self, rehearse: bool | None) -> list[Policy]:
        worker = self.unit.worker
        enabled = (not worker.output_schema, worker.enable_rehearsal or rehearse, worker.enable_reflection)
        return [policy for policy, on in zip(POLICIES, enabled, strict=True) if on]

    def open_policies(self, rehearse: bool | None) -> list[Policy]:
        """Policies fire in a fixed order, once each. Using one also closes the earlier ones."""
        closed = POLICIES[: POLICIES.index(self.fired[-1].policy) + 1] if self.fired else ()
        return [] if self.closing else [policy for policy in self.enabled_policies(rehearse) if policy not in closed]

    def text_of(self, policy: Policy) -> str | None:
        return next((event.text for event in self.fired if event.policy == policy), None)


def declared_units(agent: object) -> list[UnitSpec]:
    return [unit for owner in type(agent).__mro__ for unit in vars(owner).values() if isinstance(unit, UnitSpec)]


def names_of(given: Iterable[Any] | None) -> list[str] | None:
    """The names of tools or skills that are given as names, specs, skills or functions."""
    if given is None:
        return None
    items = [given] if isinstance(given, str) else given
    return [
        i if isinstance(i, str) else getattr(i, "tool_name", None) or getattr(i, "name", None) or i.__name__
        for i in items
    ]
