"""The settings that an operator can change during a run: rehearsal mode, breakpoints and budgets."""

from __future__ import annotations

from fnmatch import fnmatchcase

from pydantic import BaseModel, ConfigDict, Field, field_validator

from amph_tui.formats.display import counted
from amph_tui.formats.values import suggest

BREAKPOINTS = {
    "tool": "tool:GLOB  before a call to a matching tool (a bare name means the same)",
    "error": "error[:GLOB]  after a tool fails",
    "phase": "phase[:GLOB]  on entering a phase whose goal matches",
    "disclose": "disclose[:GLOB]  when the model acquires a skill, a step or another item",
    "cycle": "cycle:N  before the model thinks in cycle N",
    "field": "field:GLOB  when a field of the context changes",
    "repeat": "repeat[:GLOB]  before a call that repeats one that just succeeded",
    "attempts": "attempts[:GLOB]  when a unit runs out of attempts, so that you can grant more",
}


def parse_breakpoint(spec: str) -> str:
    """The canonical `kind:pattern` of a breakpoint, or a ValueError that says what is wrong with it."""
    kind, colon, pattern = (part.strip() for part in spec.partition(":"))
    if not kind:
        raise ValueError(f"A breakpoint is a tool's name or one of: {', '.join(BREAKPOINTS)}.")
    if kind not in BREAKPOINTS:
        if colon:
            raise ValueError(
                f"No breakpoint is called {kind!r}.{suggest(kind, BREAKPOINTS)} Use: {', '.join(BREAKPOINTS)}."
            )
        return f"tool:{kind}"
    if kind == "cycle":
        if not pattern.isdecimal() or int(pattern) < 1:
            raise ValueError(f"Write cycle:N with a number from 1 up, not {spec!r}.")
        pattern = str(int(pattern))
    return f"{kind}:{pattern or '*'}"


class Controls(BaseModel):
    model_config = ConfigDict(defer_build=True, frozen=True, extra="forbid")

    rehearse: bool | None = None
    """None leaves it to each worker's `enable_rehearsal`."""
    yes: bool = False
    breakpoints: tuple[str, ...] = ()
    max_steps: int | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=0)
    max_cost: float | None = Field(default=None, ge=0)
    hold_replies: bool = False
    """Whether each reply to a wrapped program waits for a verdict, even if it is only text."""

    @field_validator("breakpoints")
    @classmethod
    def _canonical(cls, specs: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(parse_breakpoint, specs)))

    def breakpoint_for(self, kind: str, subject: str) -> str | None:
        for spec in self.breakpoints:
            its_kind, _, pattern = spec.partition(":")
            if its_kind == kind and fnmatchcase(subject.lower(), pattern.lower()):
                return spec
        return None

    def budget_spent(self, steps: int, tokens: int, cost: float) -> str | None:
        if self.max_steps is not None and steps >= self.max_steps:
            return f"The budget of {counted(self.max_steps, 'step')} is spent."
        if self.max_tokens is not None and tokens >= self.max_tokens:
            return f"The budget of {self.max_tokens:,} tokens is spent ({tokens:,} used)."
        if self.max_cost is not None and cost >= self.max_cost and cost > 0:
            return f"The budget of ${self.max_cost:g} is spent (${cost:.4f} used)."
        return None
