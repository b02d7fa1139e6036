"""What a run is connected to. Left at its defaults, it is connected to nothing."""

from __future__ import annotations

import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from amph_tui.models.base import Model, ReplyStyle
    from amph_tui.protocol.controls import Controls
    from amph_tui.protocol.events import ApprovalRequested, Event
    from amph_tui.protocol.rules import Rule
    from amph_tui.tools.spec import ToolSpec

    Ruling = bool | str | dict[str, Any]
    Approver = Callable[[ApprovalRequested], Ruling | Awaitable[Ruling]]


class RuleBook(Protocol):
    def rules(self) -> list[Rule]: ...
    def add(self, rule: Rule) -> None: ...
    def remove(self, rule: Rule) -> None: ...


@dataclass
class Wiring:
    run: str = field(default_factory=lambda: secrets.token_hex(4))
    past: Sequence[Event] = ()
    append: Callable[[list[Event]], None] | None = None
    """Records events, all or none, before any listener hears of them."""
    listeners: Sequence[Callable[[Event], None]] = ()
    attended: bool = False
    """Whether an operator sends commands."""
    approver: Approver | None = None
    """Decides held calls where no operator does."""
    pause_on_budget: bool = False
    shared_budget_spent: Callable[[], str | None] = lambda: None
    """Why a budget that this run shares with others allows no more model calls, if so."""
    paused: bool = False
    controls: Controls | None = None
    project_rules: RuleBook | None = None
    make_model: Callable[[str, str | None], Model] | None = None
    model_is_chosen: bool = False
    """Whether the agent's model outranks one that the operator switched to in an earlier process."""
    reply_style: ReplyStyle | None = None
    origin: dict[str, Any] = field(default_factory=dict)
    secrets: Sequence[str] = ()
    warnings: Sequence[str] = ()
    late_tools: dict[str, ToolSpec] = field(default_factory=dict)
    """Tools that came after the start. Each joins the run at its next cycle, or in a replay where it did before."""
    checking: bool = False
    """Replay `past` against the code, and run nothing."""
