"""OpenAI Chat Completions."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

from amph_tui.gateway.wire.base import (
    FREE_TEXT,
    CallChange,
    Kind,
    OfferedTool,
    Part,
    as_arguments,
    definition_of,
    text_of,
)
from amph_tui.gateway.wire.openai import OpenAIProtocol, usage_of
from amph_tui.gateway.wire.sse import Event, Json
from amph_tui.models.base import ModelReply, NativeCall, ToolDefinition

_DONE = Event({}, b"data: [DONE]\n\n")
_PIECEMEAL = ("content", "refusal", "reasoning", "reasoning_content", "arguments", "input", "data", "transcript")
"""The fields whose text comes in pieces. Some servers repeat the others in every chunk."""


class Chat(OpenAIProtocol):
    NAME, PATH = "chat", "/chat/completions"

    def split(self, body: Json) -> list[Part]:
        return [_part(message) for message in body["messages"]]

    def join(self, body: Json, parts: Sequence[Part]) -> Json:
        return body | {"messages": [item for part in parts for item in part.items]}

    def tool(self, entry: Json) -> OfferedTool:
        own = entry.get("function") or entry.get("custom")
        return OfferedTool(definition_of(own or entry, "parameters"), runs_at_provider=not own)

    def tools(self, body: Json) -> list[OfferedTool]:
        search = OfferedTool(ToolDefinition("web_search_options", "", {}), runs_at_provider=True)
        return super().tools(body) + [search] * (body.get("web_search_options") is not None)

    def outside_the_gate(self, body: Json) -> str | None:
        if body.get("functions"):
            return "the old `functions` parameter"
        return "several choices (`n`) with tools" if body.get("tools") and (body.get("n") or 1) > 1 else None

    def plain_request(self, model: str, text: str) -> Json:
        return {"model": model, "messages": self.user(text).items}

    def result(self, call: NativeCall, text: str, *, failed: bool) -> Part:
        return Part("result", [{"role": "tool", "tool_call_id": call.id, "content": text}], text, call=call.id)

    def read(self, reply: Json) -> ModelReply:
        choice = reply["choices"][0]
        message, usage = choice["message"], usage_of(reply, "prompt_tokens", "completion_tokens")
        text = text_of(message.get("content")) or message.get("refusal") or ""
        return ModelReply(text, usage, _calls(message), _reasoning(message), choice.get("finish_reason") == "length")

    def with_calls(self, reply: Json, change: CallChange) -> Json:
        entries = reply["choices"][0]["message"].get("tool_calls") or ()
        kept = [_written(entry, new) for entry in entries if (new := change(_call(entry)))]
        return _with_message(reply, tool_calls=kept) if entries else reply

    def with_text(self, reply: Json, text: str) -> Json:
        return _with_message(reply, content=text)

    def echo(self, reply: Json) -> list[Json]:
        message = reply["choices"][0]["message"]
        said = {name: value for name, value in message.items() if value and name not in ("annotations", "audio")}
        return [{"role": "assistant", "content": None if said.get("tool_calls") else ""} | said]

    def sort(self, event: Event, calls: set[Any]) -> list[tuple[Kind, Event]]:
        data = event.data
        if data.get("error"):
            return [("error", event)]
        if not data.get("choices"):
            return [("closing" if data.get("usage") or b"[DONE]" in event.raw else "opening", event)]
        choice = data["choices"][0]
        delta = choice.get("delta") or {}
        pieces: dict[Kind, Json] = {}
        if said := {name: value for name, value in delta.items() if value and name not in ("role", "tool_calls")}:
            pieces["content"] = {"delta": said}
        if delta.get("tool_calls"):
            pieces["call"] = {"delta": {"tool_calls": delta["tool_calls"]}}
        if choice.get("finish_reason"):
            pieces["closing"] = {"delta": {}, "finish_reason": choice["finish_reason"]}
        if len(pieces) <= 1:
            return [(next(iter(pieces), "opening"), event)]
        if delta.get("role"):
            next(iter(pieces.values()))["delta"]["role"] = delta["role"]
        plain = {"index": choice.get("index", 0), "finish_reason": None}
        usage = {"closing": data.get("usage")}
        return [
            (kind, Event.of(data | {"choices": [plain | own], "usage": usage.get(kind)}))
            for kind, own in pieces.items()
        ]

    def words(self, data: Json) -> tuple[str, str]:
        delta = data["choices"][0]["delta"]
        return text_of(delta.get("content")), _reasoning(delta)

    def assemble(self, events: Sequence[Event]) -> Json | None:
        reply: Json = {}
        message: Json = {"role": "assistant", "content": None}
        calls: dict[Any, Json] = {}
        reason = None
        for data, _ in events:
            reply |= {name: value for name, value in data.items() if value}
            for choice in (choice for choice in data.get("choices") or () if not choice.get("index")):
                delta, reason = dict(choice.get("delta") or {}), choice.get("finish_reason") or reason
                for entry in map(dict, delta.pop("tool_calls", None) or ()):
                    _merge(_entry_for(calls, entry.pop("index", None), entry.get("id")), entry)
                _merge(message, delta)
        if reason is None and not any(b"[DONE]" in event.raw for event in events[-2:]):
            return None
        message |= {"tool_calls": list(calls.values())} if calls else {}
        choice = {"index": 0, "message": message, "finish_reason": reason or ("tool_calls" if calls else "stop")}
        return reply | {"object": "chat.completion", "choices": [choice]}

    def events(self, reply: Json, request: Json) -> Iterator[Event]:
        head, choice = reply | {"object": "chat.completion.chunk", "usage": None}, reply["choices"][0]

        def chunk(delta: Json, reason: str | None = None) -> Event:
            return Event.of(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})

        message = {name: value for name, value in choice["message"].items() if value and name != "role"}
        calls = message.pop("tool_calls", [])
        yield chunk({"role": "assistant", "content": ""})
        yield from [chunk(message)] if message else []
        yield from (chunk({"tool_calls": [entry | {"index": index}]}) for index, entry in enumerate(calls))
        yield chunk({}, choice.get("finish_reason") or "stop")
        if asks_for_usage(request) and reply.get("usage"):
            yield Event.of(head | {"choices": [], "usage": reply["usage"]})
        yield _DONE


def asks_for_usage(request: Json) -> bool:
    return bool((request.get("stream_options") or {}).get("include_usage"))


def _part(message: Json) -> Part:
    text = text_of(message.get("content"))
    match message["role"]:
        case "system" | "developer":
            return Part("system", [message], text)
        case "assistant":
            return Part("assistant", [message], text, tuple(_calls(message)))
        case "tool":
            return Part("result", [message], text, call=message.get("tool_call_id") or "")
    return Part("user" if message["role"] == "user" else "other", [message], text)


def _calls(message: Json) -> list[NativeCall]:
    return [_call(entry) for entry in message.get("tool_calls") or ()]


def _call(entry: Json) -> NativeCall:
    own = entry.get("function") or entry["custom"]
    arguments = own.get("arguments") if entry.get("function") else {FREE_TEXT: own.get("input") or ""}
    return NativeCall(id=entry.get("id") or "", name=own.get("name") or "", arguments=as_arguments(arguments))


def _written(entry: Json, call: NativeCall) -> Json:
    if call == _call(entry):
        return entry
    if entry.get("function"):
        return entry | {"id": call.id, "function": entry["function"] | {"arguments": call.arguments}}
    return entry | {"id": call.id, "custom": entry["custom"] | {"input": json.loads(call.arguments)[FREE_TEXT]}}


def _reasoning(message: Json) -> str:
    found = message.get("reasoning_content") or message.get("reasoning")
    return found if isinstance(found, str) else ""


def _with_message(reply: Json, **fields: Any) -> Json:
    first, *others = reply["choices"]
    return reply | {"choices": [first | {"message": first["message"] | fields}, *others]}


def _entry_for(calls: dict[Any, Json], index: int | None, call: str | None) -> Json:
    """Some servers give all calls one index, or none. Then each new id begins a call."""
    same = [key for key in calls if key[0] == index and (not call or key[1] == call)]
    return calls.setdefault(same[-1] if same else (index, call), {"type": "function"})


def _merge(whole: Json, delta: Json) -> None:
    for name, value in delta.items():
        if isinstance(value, dict):
            whole[name] = whole.get(name) or {}
            _merge(whole[name], value)
        elif isinstance(value, list) or (name in _PIECEMEAL and isinstance(value, str)):
            whole[name] = whole[name] + value if whole.get(name) else value
        elif value:
            whole[name] = value
