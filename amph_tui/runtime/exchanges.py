"""What the engine gives the seam for a model call, and what it gets back."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from amph_tui.models.base import Model, ModelReply, ModelRequest, Purpose
from amph_tui.models.reply_styles import ReplyStyle
from amph_tui.protocol.events import StepsDemoted
from amph_tui.protocol.prompts import Section


@dataclass
class Prompt:
    sections: list[Section]
    fingerprinted: Sequence[str]
    """What the user's code put into the prompt: one text for each part of the fingerprint."""
    schema: dict[str, Any] | None = None
    style: ReplyStyle | None = None
    """The style that it is in, where that may not be the one that was asked for."""
    request: ModelRequest | None = None
    """Set where the request is not made from the sections, which then only show it."""
    saved_tokens: int = 0

    @cached_property
    def tokens(self) -> int:
        return sum(section.tokens for section in self.sections)


@dataclass(frozen=True)
class PromptTarget:
    """What a prompt is built for. In a replay it is as recorded, so that the same prompt comes out."""

    style: ReplyStyle
    window: int | None = None
    rehearse: bool | None = None
    """Whether the operator has switched rehearsal on."""
    seq: int | None = None
    """That of the recorded request, in a replay."""


class PromptTrimmer(Protocol):
    def make_room(self, tokens: int) -> StepsDemoted | None:
        """How to free about this many tokens, or None if nothing more can be taken out."""

    def apply(self, demoted: StepsDemoted) -> None: ...


@dataclass
class ModelCall:
    """The model and the prompt are functions, because the operator can change either while the call waits."""

    purpose: Purpose
    model: Callable[[], Model]
    build: Callable[[PromptTarget], Awaitable[Prompt]]
    trimmer: PromptTrimmer | None = None
    pause_on_outage: bool = False
    """Whether a provider's outage pauses the run, so that the operator can retry or change the model."""
    make_stream_filter: Callable[[], Callable[[str], str]] | None = None
    """Makes the filter that turns pieces of the streamed reply into text to show."""
    may_cancel: Callable[[], bool] = lambda: True
    """Whether an edit may cut the reply off now."""


@dataclass
class Exchange:
    reply: ModelReply
    revision: int
    """The seam's revision when the prompt was built."""
    request: int = 0


CANCELLED = Exchange(ModelReply(""), revision=-1)
"""What the engine gets for a request that the operator made stale. It then thinks again."""
