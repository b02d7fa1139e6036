"""Names from our own code that stored runs contain. Changing one makes those runs impossible to resume."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, Final, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

FORMAT: Final = 5
"""The format of the runs and exports that this release writes."""
REASONING: Final = "reasoning"
"""The key of a step's metadata for the reasoning that a provider sent apart from the reply. It is only for people."""
EVAL: Final = "ev"
"""How the id of a batch begins that is an eval."""
TRIAL_EDIT: Final = "trial"
"""The id of the edit that a fork in an experiment begins with."""
HANDOVER: Final = "handover"
"""The id of a pause whose only purpose is to move the run to another process."""
WRAPPED: Final = "wrapped"
"""The mode of a run whose agent is another program."""
RESTORE_NOTE: Final = "restore-"
"""How the id of a note begins that tells the model of a restore."""


class PlaceKind(StrEnum):
    """The kind of an operation, which is the last part of its place."""

    OPEN_CONTEXT = "open"
    CLOSE_CONTEXT = "close"
    FAIL_CONTEXT = "lose"
    ENTER_PHASE = "enter"
    LEAVE_PHASE = "leave"
    FAIL_PHASE = "abandon"
    START_UNIT = "start"
    CHECK_UNIT_NAMES = "names"
    END_UNIT = "end"
    FAIL_UNIT = "fail"
    OUT_OF_ATTEMPTS = "out"
    GRANT = "grant"
    START_CYCLE = "cycle"
    JOIN_TOOLS = "tools"
    OBSERVE = "observe"
    READY = "ready"
    THINK = "think"
    ROUND = "round"
    DECIDE = "decide"
    REPEAT = "repeat"
    COMMIT = "commit"
    CONVERT = "convert"
    CALLS = "calls"
    ADD_STEP = "step"
    CATCH_UP = "catch"
    COMPRESSION_DUE = "due"
    COMPRESS = "compress"
    STORE_SUMMARY = "fold"
    DIRECT_MODEL_CALL = "direct"
    ASK_PERSON = "ask"
    FALL_BACK = "fallback"
    FOLLOW_UP = "follow"
    WARN = "warn"
    SURVEY = "survey"
    WAIT = "wait"
    REOPEN_CONTEXT = "reopen"


class TaskName(StrEnum):
    """A task's place contains the name of its coroutine. These are the private coroutines that can be a task."""

    PARALLEL_CALL = "_call"
    DIRECT_TOOL_CALL = "_invoke"
    SUB_AGENT = "_run_inside"
    THINK_ONCE = "work"
    ASK = "ask"


def stored_as(name: TaskName) -> Callable[[F], F]:
    """Give a coroutine function the name that places use for it, whatever it is called in the source."""

    def rename(function: F) -> F:
        function.__name__ = name.value
        return function

    return rename


ERROR_MODULES: Final = {
    "ToolError": "amph_tui.context.tools",
    "ArgumentError": "amph_tui.context.tools",
    "OutcomeUnknownError": "amph_tui.context.tools",
    "ModelError": "amph_tui.models.base",
    "RunError": "amph_tui.run.failures",
    "StoppedError": "amph_tui.run.seam",
}
"""The module under which each of our exception classes is stored, wherever the class is now."""

FINGERPRINT_PARTS: Final = ("instructions", "tools", "skills", "fields", "history")
"""A request's fingerprint has one hash for each of these, in this order."""


def lane_of(place: str) -> str:
    """The part of a place that names its asyncio task."""
    return place.rpartition("/")[0]
