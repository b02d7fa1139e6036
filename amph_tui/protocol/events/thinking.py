"""Model calls, and what the engine does with their replies."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import Field

from amph_tui.models.base import NativeCall, Purpose, Usage
from amph_tui.models.reply_styles import ReplyStyle
from amph_tui.protocol.events.base import Event, TransientEvent
from amph_tui.protocol.prompts import Delta
from amph_tui.protocol.records import CallData, Disclosure, Policy


class ModelRequested(Event):
    type: Literal["model_requested"] = "model_requested"
    request: int
    purpose: Purpose = "think"
    model: str = ""
    style: ReplyStyle = "decision"
    base: int | None = None
    delta: Delta = Field(default_factory=list)
    tokens: int = 0
    """An estimate of the prompt's size."""
    window: int | None = None
    rehearse: bool | None = None
    """The operator's switch at the time, in the `native` style."""
    fingerprint: str = ""
    saved_tokens: int = 0
    """An estimate of what the tiers took out of a wrapped program's request."""


class ModelReplied(Event):
    type: Literal["model_replied"] = "model_replied"
    request: int
    usage: Usage
    text: str = ""
    calls: list[NativeCall] = Field(default_factory=list)
    reasoning: str = ""
    cut_off: bool = False
    opaque: dict[str, Any] = Field(default_factory=dict)
    """What the provider wants back with this reply, such as signed thinking."""
    prefix: str = ""
    """A hash of the model and its prompt. `opaque` is sent back only to that model, and only after that prompt."""
    seconds: float = 0.0


class ModelRetrying(Event):
    type: Literal["model_retrying"] = "model_retrying"
    request: int
    error: str
    attempt: int
    attempts: int
    wait: float


class ModelFailed(Event):
    type: Literal["model_failed"] = "model_failed"
    request: int
    error: str
    kind: str
    raised: bool = False
    """True if the agent's code got the error; otherwise the request is made again."""
    wants_key: str = ""
    """The provider, or the address of the server, whose key was missing or wrong."""


class ReplyRefused(Event):
    type: Literal["reply_refused"] = "reply_refused"
    fault: str


class PolicyFired(Event):
    type: Literal["policy_fired"] = "policy_fired"
    policy: Policy
    text: str = ""
    acquired: list[Disclosure] = Field(default_factory=list)


class Decided(Event):
    type: Literal["decided"] = "decided"
    content: str = ""
    finish: bool = False
    calls: list[CallData] = Field(default_factory=list)


class DecisionDropped(Event):
    type: Literal["decision_dropped"] = "decision_dropped"
    reason: str


class CallRepeated(Event):
    type: Literal["call_repeated"] = "call_repeated"
    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)


class ModelStreamed(TransientEvent):
    """The next piece of the model's reasoning. With `restart`, it replaces the earlier pieces."""

    type: Literal["model_streamed"] = "model_streamed"
    request: int
    text: str = ""
    restart: bool = False


class Progressed(TransientEvent):
    """What a model or a server is doing before it is ready. An empty message ends it."""

    type: Literal["progressed"] = "progressed"
    message: str
    fraction: float | None = None
