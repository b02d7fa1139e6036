"""Tools as the engine sees them: a name, a schema, options, and one way to run."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict

from amph_tui.tools.threads import call_off_loop

Turn = Literal["alone", "shared"]


class Preview(BaseModel):
    """What a call would do, shown on its approval card."""

    model_config = ConfigDict(defer_build=True)

    text: str
    kind: Literal["text", "diff", "command"] = "text"
    stamp: str | None = None
    """The state of the world that the preview was made from. The tool gets it back when it runs."""


class HookedCall(BaseModel):
    """What the hook in a wrapped program reported of a call."""

    model_config = ConfigDict(defer_build=True)

    framework: str
    outcome: Literal["returned", "raised", "no_tool", "runs_again"] = "returned"
    """With `no_tool` the framework dealt with the call itself, as with a handoff. `runs_again` cannot be served."""
    form: Any = None
    """The hook's own form of the value or the exception. None if that is the call's result as it is."""
    is_final: bool = False
    """Whether the call gave the agent's answer."""

    @property
    def is_served(self) -> bool:
        return self.outcome in ("returned", "raised")


class ArgumentError(ValueError):
    """Arguments that do not fit a tool's parameters."""


class ToolError(Exception):
    """A tool's failure, in words for the model. Unlike other exceptions, it is reported without its type."""


class OutcomeUnknownError(ToolError):
    """The call was cut off, and may or may not have had its effect."""


@dataclass(frozen=True)
class ToolOptions:
    needs_approval: bool = False
    read_only: bool = False
    idempotent: bool = False
    timeout: float | None = 120
    preview: Callable[..., str | Preview | Awaitable[str | Preview]] | None = None
    """Takes the tool's own arguments, and must change nothing."""
    command_argument: str | None = None
    """The argument that a shell will run, so that rules can read it as a command."""
    path_arguments: tuple[str, ...] = ()
    """Arguments that name files, so that rules see through `..`."""

    @property
    def safe_to_repeat(self) -> bool:
        return self.idempotent or self.read_only


@dataclass
class CallChannel:
    """What the run offers to a tool while it runs."""

    stream: Callable[[str], None] = field(default=lambda text: None)
    """Shows output as it comes. Safe from any thread."""
    stamp: str | None = None
    """The stamp of the preview that a person approved, if there was one."""
    room: int | None = None
    """How many characters of the result the model will be shown, if that follows from its window."""
    earlier: Sequence[tuple[ToolSpec, dict[str, Any]]] = ()
    """The calls of the same reply that take their turns before this one and may change something."""
    at_end: Callable[[Callable[[], object]], object] = field(default=lambda clean_up: None)
    """Takes a function to call when the run ends."""
    hooked: HookedCall | None = None
    """Set by a wrapped program's tool, to be recorded with its result."""


class Gate(Protocol):
    async def invoke(self, spec: ToolSpec, arguments: dict[str, Any]) -> Any: ...


channel: ContextVar[CallChannel | None] = ContextVar("channel", default=None)
gate: ContextVar[Gate | None] = ContextVar("gate", default=None)
intended_call: ContextVar[str | None] = ContextVar("intended_call", default=None)
"""The id of the call that `arun` is being asked to run. It cannot be an argument, since those are the tool's."""


def current_call() -> CallChannel:
    return channel.get() or CallChannel()


class ToolSpec(ABC):
    stops_when_cancelled: bool = True
    """False if the work continues after a timeout, because it is in a thread or another process."""
    turn: Turn | None = None
    """Calls that take turns start in the order written. Those that share one run together, and the rest at any time."""
    guidance: str = ""
    """What the tool's maker says about it and its kin. The model is shown each such text once."""
    companions: Sequence[ToolSpec] = ()
    """Tools that the model gets along with this one."""
    family: Sequence[str] = ()
    """The names of the tools that edit the workspace, if this is one. An operator can allow them together."""
    inner_tools: Sequence[ToolSpec] = ()
    """The tools of the agent that it runs, as far as they are known before it does."""
    polls: bool = False
    """Whether the same call is meant to be made again and again."""

    def __init__(self, name: str, description: str, parameters: dict[str, Any], options: ToolOptions) -> None:
        self.tool_name = name
        self.tool_description = description
        self.tool_parameters = parameters
        self.options = options

    @abstractmethod
    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Turn JSON arguments into the ones that `execute` takes, or raise `ArgumentError`."""

    @abstractmethod
    async def execute(self, arguments: dict[str, Any]) -> Any:
        """Do the work, with validated arguments. This is behind the gate: callers use `arun`."""

    def fingerprinted(self) -> tuple[Any, ...]:
        """What a replay compares of this tool."""
        return self.tool_name, self.tool_description, self.tool_parameters

    def rebuild(self, recorded: Any) -> Any:
        """Make a recorded JSON result into what the tool returned."""
        return recorded

    def replayed(self, arguments: dict[str, Any], result: Any) -> None:  # noqa: B027
        """Called for a call that succeeded in an earlier process, for tools that keep track of what they did."""

    def rule_views(self, arguments: dict[str, Any]) -> list[dict[str, Any]]:
        """Every spelling of these arguments that a rule should see, such as a link and the file behind it."""
        return [arguments]

    async def preview(self, arguments: dict[str, Any]) -> Preview | None:
        if self.options.preview is None:
            return None
        shown = await call_off_loop(self.options.preview, **self.validate(arguments))
        shown = await shown if inspect.isawaitable(shown) else shown
        return shown if isinstance(shown, Preview) else Preview(text=str(shown))

    async def arun(self, /, **arguments: Any) -> Any:
        """Run the tool. Inside a run, the call is gated and recorded."""
        if run_gate := gate.get():
            return await run_gate.invoke(self, arguments)
        return await self.execute(self.validate(arguments))

    __call__ = arun

    def create_worker(self) -> ToolSpec:
        """For programs that write `await spec.create_worker().arun(...)`."""
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> ToolSpec:
        return self

    def __repr__(self) -> str:
        return f"<tool {self.tool_name}>"
