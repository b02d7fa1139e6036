"""Edit paths: the `field` of an edit, parsed. `str(path)` writes one, and `parse_path` reads it back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

# A `context_changed` event names a plain field, or one of these.
INSTRUCTIONS = "worker.instructions"
RUN_GOAL = "run.goal"
ANSWER = "run.answer"

NO_SUCH_PATH = "nothing in the context has this path"


@dataclass(frozen=True)
class FieldPath:
    """A plain field of the context, such as `goal`."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class InstructionsPath:
    """A unit's instructions. With no unit, those of the unit that is thinking."""

    unit: str = ""

    def __str__(self) -> str:
        return f"{INSTRUCTIONS}.{self.unit}" if self.unit else INSTRUCTIONS


@dataclass(frozen=True)
class NotePath:
    number: int

    def __str__(self) -> str:
        return f"run.notes.{self.number}"


@dataclass(frozen=True)
class ModelPath:
    def __str__(self) -> str:
        return "run.model"


@dataclass(frozen=True)
class StepPath:
    index: int
    part: Literal["content", "result", "omitted", "pinned"]
    call: int | None = None
    """Which of the step's results, where it has several."""

    def __str__(self) -> str:
        return f"steps.{self.index}." + (self.part if self.call is None else f"results.{self.call}")


@dataclass(frozen=True)
class HistoryPath:
    """A setting of the history, or `compress`."""

    setting: str

    def __str__(self) -> str:
        return f"history.{self.setting}"


@dataclass(frozen=True)
class AddSkillPath:
    def __str__(self) -> str:
        return "skills.add"


@dataclass(frozen=True)
class SkillPath:
    name: str
    part: Literal["disclosed", "description", "content"] | None = None
    """None for the whole skill."""

    def __str__(self) -> str:
        return f"skills.{self.name}.{self.part}" if self.part else f"skills.{self.name}"


@dataclass(frozen=True)
class ToolPath:
    """Whether the model may call a tool."""

    name: str

    def __str__(self) -> str:
        return f"tools.{self.name}.enabled"


@dataclass(frozen=True)
class ItemPath:
    """Whether an item of a layered field is disclosed."""

    field: str
    index: int

    def __str__(self) -> str:
        return f"{self.field}.{self.index}.disclosed"


@dataclass(frozen=True)
class InvalidPath:
    text: str
    reason: str = NO_SUCH_PATH

    def __str__(self) -> str:
        return self.text


RunPath = NotePath | ModelPath
"""These belong to the run as a whole, and the others to one context."""
EditPath = (
    RunPath | FieldPath | InstructionsPath | StepPath | HistoryPath | AddSkillPath | SkillPath | ToolPath | ItemPath
)


def parse_path(text: str) -> EditPath | InvalidPath:
    """Checks the form only. Whether the step, skill or field exists is for the context to say."""
    match text.split("."):
        case [name]:
            return FieldPath(name)
        case ["worker", "instructions", *unit]:
            return InstructionsPath(".".join(unit))
        case ["run", "notes", number]:
            return NotePath(int(number)) if number.isdecimal() else _not_a_number(text, "note", number)
        case ["run", "model"]:
            return ModelPath()
        case ["steps", index, *part]:
            return _step_path(text, int(index), part) if index.isdecimal() else _not_a_number(text, "step", index)
        case ["history", setting]:
            return HistoryPath(setting)
        case ["skills", "add"]:
            return AddSkillPath()
        case ["skills", *name, "disclosed" | "description" | "content" as skill_part] if name:
            return SkillPath(".".join(name), skill_part)
        case ["skills", *name]:
            return SkillPath(".".join(name))
        case ["tools", *name, "enabled"]:
            return ToolPath(".".join(name))
        case [name, index, "disclosed"]:
            return ItemPath(name, int(index)) if index.isdecimal() else _not_a_number(text, "item", index)
    return InvalidPath(text)


def _step_path(text: str, index: int, part: list[str]) -> StepPath | InvalidPath:
    match part:
        case ["content" | "result" | "omitted" | "pinned" as name]:
            return StepPath(index, name)
        case ["results", call]:
            return StepPath(index, "result", int(call)) if call.isdecimal() else _not_a_number(text, "result", call)
    return InvalidPath(text, "a step has content, result, results.N, omitted and pinned")


def _not_a_number(text: str, noun: str, given: str) -> InvalidPath:
    return InvalidPath(text, f"there is no {noun} {given}; they are numbered from 0")
