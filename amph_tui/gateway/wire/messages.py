"""Anthropic Messages."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from amph_tui.gateway.wire.base import (
    CallChange,
    Kind,
    OfferedTool,
    Part,
    Protocol,
    blocks_of,
    count,
    definition_of,
    partial_arguments,
    text_of,
)
from amph_tui.gateway.wire.sse import Event, Json
from amph_tui.models.base import ModelReply, NativeCall, Usage

_AT_THE_PROVIDER = ("web_search", "web_fetch", "code_execution", "tool_search", "mcp_toolset", "advisor")
_THINKING = ("thinking", "redacted_thinking")
_ERRORS = {401: "authentication_error", 404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error"}
_KINDS: dict[str, Kind] = {"message_delta": "closing", "message_stop": "closing", "error": "error"}


class Messages(Protocol):
    NAME, PROVIDER, PATH, INDEX, BINDS_REASONING = "messages", "anthropic", "/messages", "index", True

    def split(self, body: Json) -> list[Part]:
        system = body.get("system")
        parts = [Part("system", [{"content": system}], text_of(system))] if system else []
        return parts + [part for message in body["messages"] for part in _parts(message)]

    def join(self, body: Json, parts: Sequence[Part]) -> Json:
        """A call's results must all be in the next message, ahead of any text."""
        joined: Json = {name: value for name, value in body.items() if name != "system"} | {"messages": []}
        messages, follows_a_result = joined["messages"], False
        for part in parts:
            if part.role == "system":
                joined |= {"system": part.items[0]["content"]} if part.text else {}
            elif follows_a_result and part.role in ("result", "user"):
                messages[-1] = messages[-1] | {"content": messages[-1]["content"] + blocks_of(part.items[0]["content"])}
            else:
                messages += part.items
            follows_a_result = part.role == "result"
        return joined

    def tool(self, entry: Json) -> OfferedTool:
        return OfferedTool(definition_of(entry, "input_schema"), (entry.get("type") or "").startswith(_AT_THE_PROVIDER))

    def outside_the_gate(self, body: Json) -> str | None:
        return None

    def plain_request(self, model: str, text: str) -> Json:
        return {"model": model, "max_tokens": 4096, "messages": self.user(text).items}

    def result(self, call: NativeCall, text: str, *, failed: bool) -> Part:
        return _result({"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": failed})

    def without_reasoning(self, part: Part) -> Part:
        kept = [block for block in blocks_of(part.items[0]["content"]) if block["type"] not in _THINKING]
        return _with_blocks(part, kept or blocks_of("(nothing)"))

    def with_cache_mark(self, part: Part) -> Part:
        *blocks, last = blocks_of(part.items[0]["content"]) or [{"text": ""}]
        if last.get("text") == "" or last["type"] in _THINKING:  # the provider refuses a mark on these
            return part
        return _with_blocks(part, [*blocks, last | {"cache_control": {"type": "ephemeral"}}])

    def read(self, reply: Json) -> ModelReply:
        blocks, counts = reply["content"], reply.get("usage") or {}
        read, written = count(counts, "cache_read_input_tokens"), count(counts, "cache_creation_input_tokens")
        usage = Usage(
            input_tokens=count(counts, "input_tokens") + read + written,
            output_tokens=count(counts, "output_tokens"),
            cached_tokens=read,
            cache_write_tokens=written,
            reasoning_tokens=count(counts, "output_tokens_details", "thinking_tokens"),
        )
        reasoning = "\n".join(block["thinking"] for block in blocks if block["type"] == "thinking")
        return ModelReply(_text(blocks), usage, _calls(blocks), reasoning, reply.get("stop_reason") == "max_tokens")

    def with_calls(self, reply: Json, change: CallChange) -> Json:
        blocks = []
        for block in reply["content"]:
            if block["type"] != "tool_use":
                blocks.append(block)
            elif call := change(_call(block)):
                blocks.append(block | {"id": call.id, "input": json.loads(call.arguments)})
        return reply | {"content": blocks}

    def with_text(self, reply: Json, text: str) -> Json:
        blocks = [block for block in reply["content"] if block["type"] != "text"]
        at = next((n for n, block in enumerate(blocks) if block["type"] == "tool_use"), len(blocks))
        return reply | {"content": [*blocks[:at], *blocks_of(text), *blocks[at:]]}

    def echo(self, reply: Json) -> list[Json]:
        blocks = [block for block in reply["content"] if block["type"] != "text" or block["text"].strip()]
        said = [{name: value for name, value in block.items() if value is not None} for block in blocks]
        return [{"role": "assistant", "content": said or blocks_of("(nothing)")}]

    def error(self, status: int, message: str) -> Json:
        kind = _ERRORS.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}

    def sort(self, event: Event, calls: set[Any]) -> list[tuple[Kind, Event]]:
        data = event.data
        if (data.get("content_block") or {}).get("type") == "tool_use":
            calls.add(data["index"])
        if "index" in data:
            return [("call" if data["index"] in calls else "content", event)]
        is_whole = (data.get("message") or {}).get("content")  # as when the model's own code makes the calls
        return [("call" if is_whole else _KINDS.get(data.get("type", ""), "opening"), event)]

    def words(self, data: Json) -> tuple[str, str]:
        delta = data.get("delta") or {}
        return delta.get("text", ""), delta.get("thinking", "")

    def assemble(self, events: Sequence[Event]) -> Json | None:
        reply: Json = {}
        blocks: dict[int, Json] = {}
        for data, _ in events:
            match data.get("type"):
                case "message_start":
                    reply = dict(data["message"])
                    blocks = dict(enumerate(reply.get("content") or ()))
                case "content_block_start":
                    blocks[data["index"]] = dict(data["content_block"])
                case "content_block_delta":
                    _add(blocks[data["index"]], data["delta"])
                case "message_delta":
                    counts = {name: value for name, value in (data.get("usage") or {}).items() if value is not None}
                    reply |= data["delta"] | {"usage": (reply.get("usage") or {}) | counts}
                case "message_stop":
                    return reply | {"content": [_finished(block) for block in blocks.values()]}
        return None

    def events(self, reply: Json, request: Json) -> Iterator[Event]:
        yield Event.of({"type": "message_start", "message": reply | {"content": [], "stop_reason": None}})
        for index, block in enumerate(reply["content"]):
            deltas = [{"type": f"{name}_delta", name: block[name]} for name in _TEXTS if name in block]
            empty: Json = {name: "" for name in _TEXTS if name in block}
            if "input" in block:
                deltas, empty = (
                    [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}],
                    {"input": {}},
                )
            yield Event.of({"type": "content_block_start", "index": index, "content_block": block | empty})
            yield from (Event.of({"type": "content_block_delta", "index": index, "delta": each}) for each in deltas)
            yield Event.of({"type": "content_block_stop", "index": index})
        stop = {name: reply.get(name) for name in ("stop_reason", "stop_sequence")}
        yield Event.of({"type": "message_delta", "delta": stop, "usage": reply.get("usage") or {"output_tokens": 0}})
        yield Event.of({"type": "message_stop"})


_TEXTS = ("text", "thinking", "signature")


def _parts(message: Json) -> Iterator[Part]:
    blocks = blocks_of(message["content"])
    if message["role"] == "assistant":
        yield Part("assistant", [message], _text(blocks), tuple(_calls(blocks)))
        return
    rest = [block for block in blocks if block["type"] != "tool_result"]
    yield from (_result(block) for block in blocks if block["type"] == "tool_result")
    if rest or not blocks:
        own = message if len(rest) == len(blocks) else message | {"content": rest}
        yield Part("user" if message["role"] == "user" else "other", [own], text_of(rest))


def _result(block: Json) -> Part:
    message, text = {"role": "user", "content": [block]}, text_of(block.get("content"))
    return Part("result", [message], text, call=block["tool_use_id"], failed=bool(block.get("is_error")))


def _with_blocks(part: Part, blocks: list[Json]) -> Part:
    return replace(part, items=[part.items[0] | {"content": blocks}])


def _text(blocks: list[Json]) -> str:
    return "".join(block["text"] for block in blocks if block["type"] == "text")


def _calls(blocks: list[Json]) -> list[NativeCall]:
    return [_call(block) for block in blocks if block["type"] == "tool_use"]


def _call(block: Json) -> NativeCall:
    return NativeCall(
        id=block.get("id") or "", name=block["name"], arguments=json.dumps(block["input"], ensure_ascii=False)
    )


def _add(block: Json, delta: Json) -> None:
    for name, value in delta.items():
        if name == "citation":
            block["citations"] = [*(block.get("citations") or ()), value]
        elif name != "type":
            block[name] = (block.get(name) or "") + value if isinstance(value, str) else value


def _finished(block: Json) -> Json:
    written = block.pop("partial_json", "")
    return block | {"input": partial_arguments(written)} if written.strip() else block
