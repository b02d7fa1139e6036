"""What a person asks of a run, and how that is refused."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal


class LaunchError(Exception):
    """A run could not be started. `message` names the cause and the cure; `detail` may hold the user's frames."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.message, self.detail = message, detail


@dataclass
class RunOptions:
    """What is left at its default comes from the settings, or from the run that is resumed."""

    agent: str | None = None
    goal: str | None = None
    model: str | None = None
    base_url: str | None = None
    reply_style: Literal["decision", "action"] | None = None
    rehearse: bool | None = None
    paused: bool = False
    yes: bool = False
    breakpoints: tuple[str, ...] = ()
    skills: tuple[Path, ...] = ()
    mcp: tuple[Path, ...] = ()
    workspace: Path | None = None
    max_steps: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    """Values for fields of the context, as JSON."""
    pause_on_budget: bool = True
    """False ends the run `exhausted` instead, for when no console is there to raise the budget."""


@dataclass(frozen=True)
class Consent:
    """Something to ask a person before a run. Without one that is not `required`, the run starts with less."""

    title: str
    detail: str
    required: bool
    grant: Callable[[], None]
    kind: Literal["download", "project", "agent"] = "download"


class ConsentNeededError(LaunchError):
    """The need for a consent showed only once the agent was loaded. Ask, grant, and start again."""

    def __init__(self, consent: Consent) -> None:
        super().__init__(f"{consent.title} Pass --yes to agree, or choose another model with --model.", consent.detail)
        self.consent = consent
