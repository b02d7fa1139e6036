"""Allow, ask and deny rules, as data."""

from __future__ import annotations

import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from amph_tui.formats.values import to_json_or_text


class Rule(BaseModel):
    model_config = ConfigDict(defer_build=True, frozen=True, extra="forbid")

    effect: Literal["allow", "ask", "deny"]
    tool: str = Field(min_length=1)
    arguments: dict[str, str] = Field(default_factory=dict)

    @field_validator("effect", "tool", mode="before")
    @classmethod
    def _without_stray_spaces(cls, value: Any) -> Any:
        return value.strip() if isinstance(value, str) else value

    @field_validator("arguments", mode="before")
    @classmethod
    def _numbers_as_patterns(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {
            name: argument_text(value) if isinstance(value, int | float) else value for name, value in given.items()
        }

    def __hash__(self) -> int:
        return hash((self.effect, self.tool, frozenset(self.arguments.items())))

    def __str__(self) -> str:
        patterns = ", ".join(f"{name}={json.dumps(text, ensure_ascii=False)}" for name, text in self.arguments.items())
        return f"{self.effect} {self.tool}" + (f"({patterns})" if patterns else "")


def argument_text(value: Any) -> str:
    """The text that a rule's pattern is matched against."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    plain = to_json_or_text(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False, sort_keys=True)
