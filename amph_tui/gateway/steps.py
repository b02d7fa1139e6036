"""The model's replies as the gateway remembers them, and finding them again in a program's requests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from amph_tui.context.data import Step
from amph_tui.context.history import CognitiveHistory
from amph_tui.gateway.wire.base import Part, Protocol
from amph_tui.gateway.wire.sse import Json
from amph_tui.models.base import NativeCall

_DISTINCT_LENGTH = 16
"""A text or an id that is this long is not found inside another by chance."""


@dataclass(eq=False)
class GivenReply:
    """A reply that has become a step."""

    conversation: int
    history: CognitiveHistory
    index: int
    protocol: Protocol
    body: Json
    """With all its calls, and the arguments that they were approved with."""
    text: str
    calls: list[NativeCall]
    prefix: str
    is_as_the_program_asked: bool
    """False if the prompt behind it may have been another than the program's history now says."""
    unseen: list[GivenReply] = field(default_factory=list)
    """The steps just before it that the program knows nothing of."""
    differs: bool = False
    """Whether the program's copy lacks calls, or has the text of an earlier attempt."""
    remarks: list[str] = field(default_factory=list)
    original: Step | None = None
    """The step before any edit, once its calls have ended."""

    def is_said_in(self, part: Part) -> bool:
        """For a program that keeps no calls in its history. It may have trimmed the text, or added to it."""
        if self.calls:
            return any(len(call.id) >= _DISTINCT_LENGTH and call.id in part.text for call in self.calls)
        shorter, longer = sorted((self.text.strip(), part.text.strip()), key=len)
        is_distinct = len(shorter) >= _DISTINCT_LENGTH or (self.differs and shorter)
        return shorter == longer or (bool(is_distinct) and shorter in longer)


class GivenReplies:
    """Those of the whole run, since one agent's history may be handed to another."""

    def __init__(self) -> None:
        self._by_call: dict[str, GivenReply] = {}
        self._by_conversation: dict[int, list[GivenReply]] = {}

    def add(self, reply: GivenReply) -> None:
        self._by_call |= {call.id: reply for call in reply.calls}
        self._by_conversation.setdefault(reply.conversation, []).append(reply)

    def of_call(self, call: str) -> GivenReply | None:
        return self._by_call.get(call)

    def with_calls_of(self, part: Part) -> GivenReply | None:
        return next(filter(None, (self._by_call.get(call.id) for call in reversed(part.calls))), None)

    def find(self, parts: Sequence[Part], conversation: int) -> dict[int, GivenReply]:
        """The replies among these parts, by position. Texts may repeat, so they are matched in order from the end."""
        found: dict[int, GivenReply] = {}
        own = self._by_conversation.get(conversation, [])
        stop = len(own)
        for position in reversed(range(len(parts))):
            if (part := parts[position]).role != "assistant":
                continue
            if reply := self.with_calls_of(part):
                found[position] = reply
            elif not part.calls:
                at = next((at for at in reversed(range(stop)) if own[at].is_said_in(part)), None)
                if at is not None:
                    found[position], stop = own[at], at
        return found
