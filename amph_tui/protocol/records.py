"""The pieces of data that events carry."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

WayOn = Literal["accept_changes", "keep_results", "fork"]
Status = Literal["finished", "failed", "exhausted", "stopped", "parked", "interrupted"]
Policy = Literal["acquiring", "rehearsal", "reflection"]
CallKind = Literal["tool", "once", "output"]
"""A tool, the agent's own `once`, or its `action_custom_output`."""
Area = Literal["workspace", "run_folder"]


class Data(BaseModel):
    model_config = ConfigDict(defer_build=True)


class CallData(Data):
    call: str = ""
    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)


class ProposedCall(CallData):
    digest: str | None = None
    """A hash of what the agent's code passed, where `arguments` does not tell it exactly."""


class ResultData(CallData):
    success: bool = True
    result: Any = None
    error: str | None = None


class StepData(Data):
    content: str = ""
    calls: list[ResultData] | None = None
    result: Any = None
    """What a step without calls holds, such as typed output."""
    metadata: dict[str, Any] = Field(default_factory=dict)
    status: Any = None


class Item(Data):
    """An item of an exposure: a skill, a tool, or the user's own."""

    name: str
    description: str = ""
    content: str = ""
    data: Any = None
    enabled: bool = True


class Disclosure(Data):
    field: str
    index: int
    name: str = ""
    page: int = 1


class AppliedChange(Data):
    field: str
    value: Any = None
    previous: Any = None
    scope: Literal["current", "run"] = "current"


class Raised(Data):
    """An exception, recorded by the name of its class so that a replay can raise an equivalent one."""

    module: str
    name: str
    message: str
    attributes: dict[str, str | int | float | bool] = Field(default_factory=dict)
    """The attributes that hold one plain value, such as a status code."""
    typed: dict[str, Any] | None = None
    """The typed form of its `args` and of its other attributes."""


class FileChange(Data):
    path: str
    area: Area = "workspace"
    kind: Literal["added", "changed", "deleted"] = "changed"

    @property
    def key(self) -> tuple[Area, str]:
        return self.area, self.path

    @property
    def label(self) -> str:
        return self.path if self.area == "workspace" else f"(run's folder)/{self.path}"
