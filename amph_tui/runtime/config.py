"""How a run is set up, and what it is connected to. Left at their defaults, they connect it to nothing."""

from __future__ import annotations

import secrets
from collections.abc import Awaitable, Callable, Collection, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from amph_tui.models.base import Model
from amph_tui.models.reply_styles import ReplyStyle
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.events import ApprovalRequested, Event, RunFinished
from amph_tui.protocol.records import FileChange
from amph_tui.protocol.rules import Rule
from amph_tui.state.run_state import RunState

ApproverAnswer = bool | str | dict[str, Any]
Approver = Callable[[ApprovalRequested], ApproverAnswer | Awaitable[ApproverAnswer]]
EventListener = Callable[[Event], None]


class RuleStore(Protocol):
    def rules(self) -> list[Rule]: ...
    def add(self, rule: Rule) -> None: ...
    def remove(self, rule: Rule) -> None: ...


class Checkpointer(Protocol):
    def if_unchanged(self) -> str | None:
        """The latest checkpoint, if it is known to hold still. Unlike `take` and `changes`, this does not block."""

    def take(self) -> str: ...
    def changes(self, old: str, new: str) -> list[FileChange]: ...
    def take_notices(self) -> list[str]: ...


@dataclass(frozen=True)
class RunConfig:
    run: str = field(default_factory=lambda: secrets.token_hex(4))
    attended: bool = False
    """Whether an operator sends commands."""
    paused: bool = False
    converses: bool = False
    """Whether the run waits for a follow-up after each answer, for as long as the operator is there."""
    works_on_files: bool = False
    """Whether to warn of what no checkpoint covers."""
    pause_on_budget: bool = False
    requires_price: bool = False
    """Whether a budget in dollars refuses a first call to a model with no price. Otherwise it only warns."""
    checking: bool = False
    """Replay the past events against the code, and run nothing."""
    accept_changes: bool = False
    """Keep the recorded replies to requests that today's code would word differently."""
    keep_results: bool = False
    """Also keep them where the data differs, and the results of `once` where its arguments do."""
    results_may_differ: bool = False
    """Keep them where only the results differ, since a wrapped program runs its tools again."""
    controls: Controls | None = None
    model_is_chosen: bool = False
    """Whether the agent's model takes precedence over one that the operator switched to in an earlier process."""
    reply_style: ReplyStyle | None = None
    origin: Mapping[str, Any] = field(default_factory=dict)
    """How the run was launched. It is recorded, so that another process can launch it again."""
    secrets: Sequence[str] = ()
    modules: Mapping[str, ModuleType] = field(default_factory=dict)
    """The user's modules, in which a replay finds the classes of recorded values."""
    new_inputs: Collection[str] = ()
    """The fields that start with today's value, and not with the one that the recorded run began with."""


@dataclass(frozen=True)
class Services:
    append: Callable[[list[Event]], None] | None = None
    """Writes events to the journal, all or none, before any listener gets them."""
    listeners: Sequence[EventListener] = ()
    approver: Approver | None = None
    """Decides held calls where there is no operator."""
    project_rules: RuleStore | None = None
    make_model: Callable[[str, str | None], Model] | None = None
    """Makes the model that the operator switches to, from its name and base URL."""
    shared_budget_spent: Callable[[], str | None] = lambda: None
    """If a budget that this run shares with others allows no more model calls, says why."""
    checkpointer: Checkpointer | None = None
    survey: Callable[[], dict[str, str]] | None = None
    """Reads what the agent is told about where it works, as named texts."""
    workspace: Callable[[], Path] = Path.cwd
    score: Callable[[RunState, RunFinished], Coroutine[Any, Any, Event]] | None = None
    """Scores the run once the agent is done. What it raises fails the run, and a resume scores it again."""


HOW_TO_GIVE_A_PRICE = (
    "Give its price with --model-option input_cost_per_token=PRICE --model-option output_cost_per_token=PRICE "
    "(dollars a token, so 3e-6 for $3 a million, or 0 if it is free), or use --max-tokens."
)
