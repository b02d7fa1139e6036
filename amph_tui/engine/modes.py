"""The choices that an agent's author makes about how it runs."""

from enum import StrEnum
from typing import Literal

OnRepeat = Literal["warn", "pause", "finish"]


class RunMode(StrEnum):
    AGENT = "agent"
    WORKFLOW = "workflow"
    AMPHIFLOW = "amphiflow"
    AUTO = "auto"


class ErrorStrategy(StrEnum):
    RAISE = "raise"
    IGNORE = "ignore"
    RETRY = "retry"
