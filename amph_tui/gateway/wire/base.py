"""What the gateway needs of a protocol. Bodies stay in the provider's own JSON, so that nothing unknown is lost."""

from __future__ import annotations

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic_core import from_json

from amph_tui.gateway.wire.sse import Event, Json
from amph_tui.models.base import ModelReply, NativeCall, ToolDefinition

Kind = Literal["opening", "content", "call", "closing", "error"]
"""What an event of a stream is. An `opening` says nothing yet, and `content` is text or reasoning."""
CallChange = Callable[[NativeCall], NativeCall | None]
"""Gives a call another id or other arguments, or takes it out with None."""
NOT_UNDERSTOOD = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
"""What reading a body raises if it has another shape than the protocol's."""
FREE_TEXT = "input"
"""The one argument of a call whose tool takes text, and not JSON."""


@dataclass(frozen=True)
class Part:
    """One message of a request, one reply with all its items, or one result."""

    role: Literal["system", "user", "assistant", "result", "other"]
    items: list[Json]
    text: str = ""
    calls: tuple[NativeCall, ...] = ()
    call: str = ""
    """The id of the call whose result this is."""
    failed: bool = False


class OfferedTool(NamedTuple):
    definition: ToolDefinition
    runs_at_provider: bool = False


class Protocol(ABC):
    NAME: ClassVar[str]
    """It is stored with each reply."""
    PROVIDER: ClassVar[str]
    PATH: ClassVar[str]
    INDEX: ClassVar[str | None] = None
    """The field by which a stream's events number the pieces of a reply."""
    TEXT: ClassVar[str] = "text"
    """The type of a user's block of text."""
    BINDS_REASONING: ClassVar[bool] = False
    """Whether the provider refuses reasoning once anything before it has changed."""

    # Requests.

    @abstractmethod
    def split(self, body: Json) -> list[Part]:
        """Instructions that stand beside the messages come first, as a system part."""

    @abstractmethod
    def join(self, body: Json, parts: Sequence[Part]) -> Json: ...

    @abstractmethod
    def tool(self, entry: Json) -> OfferedTool: ...

    @abstractmethod
    def outside_the_gate(self, body: Json) -> str | None:
        """What this request uses, if that keeps its calls from being gated."""

    @abstractmethod
    def plain_request(self, model: str, text: str) -> Json: ...

    @abstractmethod
    def result(self, call: NativeCall, text: str, *, failed: bool) -> Part: ...

    def paired(self, step: list[Part]) -> list[Part]:
        """A reply and its results, with each call in the form that its result goes with."""
        return step

    def user(self, text: str) -> Part:
        return Part("user", [{"role": "user", "content": text}], text)

    def system(self, text: str, like: Part | None) -> Part:
        role = like.items[0].get("role", "system") if like and like.items else "system"
        return Part("system", [{"role": role, "content": text}], text)

    def reworded(self, part: Part, text: str) -> Part:
        """A user's message with other text. Its images and files stay."""
        message = part.items[0]
        others = [block for block in blocks_of(message["content"]) if "text" not in block]
        content = [{"type": self.TEXT, "text": text}, *others] if others else text
        return replace(part, items=[message | {"content": content}], text=text)

    def tools(self, body: Json) -> list[OfferedTool]:
        return [self.tool(entry) for entry in body.get("tools") or ()]

    def forced_tool(self, body: Json) -> str | None:
        choice = body.get("tool_choice")
        return (choice.get("function") or choice).get("name") if isinstance(choice, dict) else None

    def without_tools(self, body: Json, names: Collection[str]) -> Json:
        kept = [entry for entry in body.get("tools") or () if self.tool(entry).definition.name not in names]
        gone = ["tool_choice"] * (self.forced_tool(body) in names)
        gone += ["tools", "tool_choice", "parallel_tool_calls"] * (not kept)
        return {name: value for name, value in (body | {"tools": kept}).items() if name not in gone}

    def without_reasoning(self, part: Part) -> Part:
        return part

    def with_cache_mark(self, part: Part) -> Part:
        """OpenAI caches without marks."""
        return part

    # Replies.

    @abstractmethod
    def read(self, reply: Json) -> ModelReply:
        """Its usage has no cost, unless the server has billed one."""

    @abstractmethod
    def with_calls(self, reply: Json, change: CallChange) -> Json: ...

    @abstractmethod
    def with_text(self, reply: Json, text: str) -> Json: ...

    @abstractmethod
    def echo(self, reply: Json) -> list[Json]:
        """The reply as a later request must hold it."""

    def as_part(self, reply: Json) -> Part:
        read = self.read(reply)
        return Part("assistant", self.echo(reply), read.text, tuple(read.calls))

    def to_store(self, reply: Json) -> Json:
        return reply

    def from_store(self, reply: Json, request: Json) -> Json:
        return reply

    @abstractmethod
    def error(self, status: int, message: str) -> Json: ...

    def error_event(self, status: int, message: str) -> Event:
        return Event.of(self.error(status, message))

    # Streams.

    @abstractmethod
    def sort(self, event: Event, calls: set[Any]) -> list[tuple[Kind, Event]]:
        """An event that is of several kinds is split. `calls` is this function's own note of the stream so far."""

    @abstractmethod
    def words(self, data: Json) -> tuple[str, str]:
        """The text and the reasoning that a content event adds."""

    @abstractmethod
    def assemble(self, events: Sequence[Event]) -> Json | None:
        """The reply that a stream makes, or None if the stream broke off."""

    @abstractmethod
    def events(self, reply: Json, request: Json) -> Iterator[Event]:
        """The stream that makes this reply."""


def blocks_of(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or ())


def text_of(content: Any) -> str:
    """Whatever is not text, such as an image, is named, with a hash that tells two of them apart."""
    if isinstance(content, dict):
        return json.dumps(content, ensure_ascii=False)
    return "\n".join(str(block["text"]) if "text" in block else label_of(block) for block in blocks_of(content))


def label_of(block: Json) -> str:
    said = json.dumps({name: value for name, value in block.items() if name != "cache_control"}, sort_keys=True)
    return f"[{block.get('type', 'item')} {hashlib.blake2s(said.encode(), digest_size=4).hexdigest()}]"


def as_arguments(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value or {}, ensure_ascii=False)


def partial_arguments(text: str) -> Json:
    """Arguments as far as they were written. Clients read those that were cut off in the same way."""
    try:
        return dict(from_json(text.encode(errors="replace"), allow_partial="trailing-strings"))
    except (ValueError, TypeError):
        return {FREE_TEXT: text} if text.strip() else {}


def definition_of(entry: Json, parameters: str) -> ToolDefinition:
    name = str(entry.get("name") or entry.get("server_label") or entry.get("mcp_server_name") or entry["type"])
    return ToolDefinition(name, str(entry.get("description") or ""), dict(entry.get(parameters) or {}))


def count(usage: Json, *path: str) -> int:
    found: Any = usage
    for name in path:
        found = found.get(name) if isinstance(found, dict) else None
    return found if isinstance(found, int) else 0
