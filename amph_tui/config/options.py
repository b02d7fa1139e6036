"""The options of a run, the errors that prevent its launch, and the consents that it may need."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from amph_tui.config.model_options import OptionTable
from amph_tui.models.reply_styles import ReplyStyle


class LaunchError(Exception):
    """A run could not be started. `message` gives the cause and the fix, and `detail` may hold a traceback."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.message, self.detail = message, detail


@dataclass
class RunOptions:
    """An option that is left at its default comes from the settings, or from the run that is resumed.

    The field names are stored as JSON keys in job specs, so they must not change.
    """

    agent: str | None = None
    goal: str | None = None
    images: tuple[Path, ...] = ()
    """Files to show with the goal of a new run. A stored run has its own copies."""
    model: str | None = None
    base_url: str | None = None
    model_options: tuple[OptionTable, ...] = ()
    """In order of precedence. A table that names no model is for the one that the run is launched with."""
    reply_style: ReplyStyle | None = None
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
    typed_fields: dict[str, str] = field(default_factory=dict)
    """More of them, as a person typed them. They are read once the fields' types are known."""
    accept_changes: bool = False
    """For a resume: keep the recorded replies to requests that today's code would make differently."""
    keep_results: bool = False
    """In a resume, keep the recorded replies and results also where the data differs."""
    skip_finished: bool = False
    """For a fork: give a call that the parent made after the fork's step its recorded result."""
    restore_files: bool = False
    """For a fork: first put the files back as they were before its step."""
    no_checkpoints: bool = False
    trial: dict[str, Any] | None = None
    """For a run of an eval: its `Trial`, as JSON."""
    scorers: tuple[str, ...] = ()
    """For a fleet worker: the scorers that it has."""
    conversation: bool = False
    """Wait for a follow-up after each answer, whenever the run is in a console."""
    pause_on_budget: bool = True
    """If False, a spent budget ends the run as `exhausted`. Use that when no console is there to raise the budget."""
    requires_price: bool | None = None
    """Whether `max_cost` refuses a model with no known price, or only warns. By default a new run refuses it."""
    checks_price: bool = False
    """Refuse such a model at the launch, and not only at its first call. Looking its price up takes seconds."""
    command: tuple[str, ...] = ()
    """A program to wrap, in place of `agent`. The options from here on are only for one."""
    tiers: bool = False
    hold_replies: bool = False
    no_hook: bool = False
    rerun_tools: bool = False
    """Agree that a replay runs the tools again whose results the hook cannot serve."""
    hands_over: bool = False
    """Park without starting the program, since a background process is about to start it."""


@dataclass(frozen=True)
class Consent:
    """A question to ask before a run. If it is declined and not `required`, the run starts without what it covers."""

    title: str
    detail: str
    required: bool
    grant: Callable[[], None]
    kind: Literal["download", "project", "agent", "rerun"] = "download"


class ConsentNeededError(LaunchError):
    """Loading the agent showed that a consent is needed. The caller asks for it, grants it, and starts again."""

    def __init__(self, consent: Consent) -> None:
        other_way = (
            "or --rerun-tools to agree."
            if consent.kind == "rerun"
            else "to agree, or choose another model with --model."
        )
        super().__init__(f"{consent.title} Pass --yes {other_way}", consent.detail)
        self.consent = consent


class GoalNeededError(LaunchError):
    """The agent has nothing to do yet. The console asks for a goal, and starts again with these `options`."""

    def __init__(
        self, agent: str, options: RunOptions, workspace: Path, model: str | None, base_url: str | None
    ) -> None:
        super().__init__(f'This agent needs a goal: amph-tui run {agent} "WHAT TO DO"')
        self.agent, self.options, self.workspace = agent, options, workspace
        self.model, self.base_url = model, base_url


def parse_assignments(lines: Iterable[str], form: str = "FIELD=VALUE") -> dict[str, str]:
    """Raises `ValueError`. A later value for a name replaces an earlier one."""
    pairs = [line.partition("=") for line in lines]
    for name, sign, _ in pairs:
        if not (sign and name.strip()):
            raise ValueError(f"write {form}, not {name[:40]!r}")
    return {name.strip(): value.encode(errors="backslashreplace").decode() for name, _, value in pairs}
