"""Turning a prompt into the request for a model."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from amph_tui.models.base import AssistantMessage, Message, Model, ModelRequest, Purpose, ToolDefinition
from amph_tui.protocol import prompts
from amph_tui.protocol.prompts import REASONING_ROLE, TOOLS_ROLE, Section
from amph_tui.runtime.exchanges import Prompt
from amph_tui.runtime.recorder import Recorder
from amph_tui.runtime.redacting import holds_redaction, restore_event

Group = tuple[Section, ...]
_REPLIES_KEPT = 1024


class Outgoing(NamedTuple):
    request: ModelRequest
    sections: list[Section]
    """The prompt's sections, without those for reasoning that is not sent."""
    prefix: str = ""
    """A hash of the model and of all that it is sent."""


class Requests:
    """A provider's opaque parts are bound to the model that made them, and to everything before them in the prompt.

    So a reply is recorded with a hash of both, and its parts are sent only where a request has the same hash so far.
    That one rule covers edits, phases, demotions, new tools and other models.
    """

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._messages: dict[Group, tuple[Message, bytes]] = {}
        """Those of the last request with tools, each with its hash. The next request has nearly all of them again."""
        self._opaque_parts = functools.lru_cache(_REPLIES_KEPT)(self._read_opaque_parts)
        self._tools = functools.lru_cache(8)(self._read_tools)

    def make(self, prompt: Prompt, model: Model, purpose: Purpose) -> Outgoing:
        if prompt.request:
            return Outgoing(prompt.request, prompt.sections)
        sections, groups = prompt.sections, prompts.by_message(prompt.sections)
        if not (sections and sections[0].role == TOOLS_ROLE):
            messages = [prompts.to_message(group) for group in groups]
            marks = [0] if purpose == "think" and messages and messages[0].role == "system" else []
            return Outgoing(ModelRequest(messages, prompt.schema, purpose, cache_marks=marks), sections)
        tools, tools_hash = self._tools(sections[0])
        prefix = hashlib.blake2s(f"{model.name} {getattr(model, 'address', '')}".encode() + tools_hash, digest_size=8)
        known, self._messages = self._messages, {}
        sent, messages = [sections[0]], []
        for group in groups:
            if group[0].role == REASONING_ROLE and self._opaque_parts(group[0])[0] != prefix.hexdigest():
                group = group[1:]
            message, digest = self._messages[group] = known.get(group) or self._message(group)
            prefix.update(digest)
            messages.append(message)
            sent += group
        request = ModelRequest(messages, prompt.schema, purpose, tools, _cache_marks(groups))
        return Outgoing(request, sent, prefix.hexdigest())

    def _message(self, group: Group) -> tuple[Message, bytes]:
        message = prompts.to_message(group)
        if group[0].role == REASONING_ROLE and isinstance(message, AssistantMessage):
            message.opaque = self._opaque_parts(group[0])[1]
        return message, self._hash("\0".join(f"{section.role}\0{section.text}" for section in group))

    def _read_tools(self, section: Section) -> tuple[list[ToolDefinition], bytes]:
        return prompts.to_tools(section), self._hash(section.text)

    def _read_opaque_parts(self, reasoning: Section) -> tuple[str, dict[str, Any]]:
        """The prefix that they are bound to, and the parts. A secret that cannot be put back in them voids them."""
        stored = self._recorder.state.requests[prompts.request_of(reasoning)].reply
        reply = stored and restore_event(stored, self._recorder.redactor)
        return ("", {}) if reply is None or holds_redaction(reply.opaque) else (reply.prefix, reply.opaque)

    def _hash(self, text: str) -> bytes:
        """The text is redacted first, since a stored hash of a password would let someone test guesses."""
        redacted = self._recorder.redactor.redact(text).encode(errors="backslashreplace")
        return hashlib.blake2s(redacted, digest_size=16).digest()


def _cache_marks(groups: Sequence[Group]) -> list[int]:
    """The ends of the system prompt, of the steps that have lost their results, of the last request and of this one.

    A long value at the end may be gone from the next request, so it is not written to the cache yet.
    """
    backwards = range(len(groups) - 1, 0, -1)
    masked = next((at for at in backwards if groups[at][-1].name == "short_term"), 0)
    last_reply = next((at for at in backwards if groups[at][0].role not in ("user", prompts.RESULT_ROLE)), 1)
    may_not_last = any(prompts.is_long_value(name, text) for name, _, text in groups[-1])
    last_request = last_reply - (2 if may_not_last and last_reply > 1 else 1)
    return sorted({0, masked, last_request, len(groups) - (2 if may_not_last else 1)})
