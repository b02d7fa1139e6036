"""What a run of an eval is expected to do, and how it is scored. This is stored with the run."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import Field

from amph_tui.protocol.commands import Change
from amph_tui.protocol.records import Data


class Expectations(Data):
    expected: list[str] = Field(default_factory=list)
    """Texts that the answer must contain."""
    expected_pattern: str | None = None
    expected_fields: dict[str, Any] = Field(default_factory=dict)
    must_call: list[str] = Field(default_factory=list)
    must_not_call: list[str] = Field(default_factory=list)
    judge: str | None = None
    """What a model as judge should look for."""


class Case(Data):
    name: str
    """Unique in its eval. A baseline's cases are matched by it."""
    expects: Expectations = Field(default_factory=Expectations)
    human_reply: str | None = None
    """The answer to any question that the agent asks a person."""
    carried: dict[str, Any] = Field(default_factory=dict)


class ForkPoint(Data):
    parent: str
    at: int


class Trial(Data):
    """One run of one case."""

    case: Case
    variant: str = ""
    """The side of the comparison that it is on: a model, or an arm of an experiment."""
    scorers: list[str] = Field(default_factory=list)
    """Each is `file.py:function`."""
    judge_model: str | None = None
    judge_base_url: str | None = None
    baseline: str | None = None
    fork: ForkPoint | None = None
    changes: list[Change] = Field(default_factory=list)
    """The edit that a fork makes before it goes on."""


class Check(Data):
    by: Literal["rule", "function", "model"] = "rule"
    name: str
    passed: bool
    detail: str = ""
    """Why it failed. A judge also says why it passed."""

    def __str__(self) -> str:
        label = {"rule": "", "function": f"{self.name}: ", "model": f"model-judged by {self.name}: "}[self.by]
        return label + (self.detail or ("passed" if self.passed else "failed"))
