"""OpenAI Responses."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from amph_tui.gateway.wire.base import (
    FREE_TEXT,
    CallChange,
    Kind,
    OfferedTool,
    Part,
    as_arguments,
    blocks_of,
    definition_of,
    label_of,
    text_of,
)
from amph_tui.gateway.wire.openai import OpenAIProtocol, usage_of
from amph_tui.gateway.wire.sse import Event, Json
from amph_tui.models.base import ModelReply, NativeCall

_AT_THE_PROVIDER = ("web_search", "file_search", "code_interpreter", "image_generation", "mcp")
_ECHOED = ("tools", "instructions")
"""A reply repeats these from its request, so they are not stored with it."""
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("", "keepalive", "response.created", "response.queued", "response.in_progress"), "opening"),
    **dict.fromkeys(("response.completed", "response.incomplete"), "closing"),
    **dict.fromkeys(("error", "response.failed"), "error"),
}
_DELTAS = {
    "function_call": ("function_call_arguments", "arguments"),
    "custom_tool_call": ("custom_tool_call_input", "input"),
}


class Responses(OpenAIProtocol):
    NAME, PATH, INDEX, TEXT = "responses", "/responses", "output_index", "input_text"

    def split(self, body: Json) -> list[Part]:
        parts = [Part("system", [], str(body["instructions"]))] if body.get("instructions") else []
        for is_reply, group in itertools.groupby(input_items(body), _is_from_the_model):
            items = list(group)
            parts += [Part("assistant", items, _text(items), tuple(_calls(items)))] if is_reply else map(_part, items)
        return parts

    def join(self, body: Json, parts: Sequence[Part]) -> Json:
        beside = {"instructions": parts[0].text} if parts and not parts[0].items else {}
        rest = {name: value for name, value in body.items() if name != "instructions"}
        return rest | beside | {"input": [item for part in parts for item in part.items]}

    def system(self, text: str, like: Part | None) -> Part:
        return super().system(text, like) if like and like.items else Part("system", [], text)

    def tool(self, entry: Json) -> OfferedTool:
        is_hosted = (
            str((entry.get("environment") or {}).get("type")).startswith("container")
            if entry["type"] == "shell"
            else False
        )
        return OfferedTool(definition_of(entry, "parameters"), is_hosted or entry["type"].startswith(_AT_THE_PROVIDER))

    def outside_the_gate(self, body: Json) -> str | None:
        if body.get("conversation"):
            return "a `conversation` that the provider keeps"
        return "`background` mode" if body.get("background") else None

    def plain_request(self, model: str, text: str) -> Json:
        return {"model": model, "input": text, "store": False}

    def result(self, call: NativeCall, text: str, *, failed: bool) -> Part:
        item = {"type": "function_call_output", "call_id": call.id, "output": text}
        return Part("result", [item], text, call=call.id)

    def read(self, reply: Json) -> ModelReply:
        items, usage = reply["output"], usage_of(reply, "input_tokens", "output_tokens")
        thought = (block for item in items if item["type"] == "reasoning" for block in item.get("summary") or ())
        reasoning = "\n".join(block["text"] for block in thought)
        return ModelReply(_text(items), usage, _calls(items), reasoning, reply.get("status") == "incomplete")

    def with_calls(self, reply: Json, change: CallChange) -> Json:
        own = _for_the_program(reply["output"])
        items = (_written(item, change(_call(item))) if item in own else item for item in reply["output"])
        return reply | {"output": [item for item in items if item]}

    def with_text(self, reply: Json, text: str) -> Json:
        items = reply["output"]
        at = next((n for n, item in enumerate(items) if item["type"] != "reasoning"), len(items))
        old = next((item for item in items if item["type"] == "message"), {"type": "message", "role": "assistant"})
        new = old | {"content": [{"type": "output_text", "text": text, "annotations": []}]}
        return reply | {"output": [*items[:at], new, *(item for item in items[at:] if item["type"] != "message")]}

    def echo(self, reply: Json) -> list[Json]:
        is_lost = reply.get("store") is False  # the provider kept no copy
        return [
            {name: value for name, value in item.items() if value is not None}
            for item in reply["output"]
            if not (item["type"] == "reasoning" and is_lost and not item.get("encrypted_content"))
        ]

    def paired(self, step: list[Part]) -> list[Part]:
        """Only a function's call can have any text for its result, so other kinds are written as that."""
        reply, *results = step
        plain = {part.call for part in results if part.items[0]["type"] == "function_call_output"}
        others = [item for item in reply.items if item.get("call_id") in plain and item["type"] != "function_call"]
        if not others:
            return step
        items = (item for item in reply.items if item.get("type") != "reasoning")  # it is bound to the calls' own ids
        return [replace(reply, items=[_as_function_call(item) if item in others else item for item in items]), *results]

    def to_store(self, reply: Json) -> Json:
        return {name: value for name, value in reply.items() if name not in _ECHOED}

    def from_store(self, reply: Json, request: Json) -> Json:
        return {"tools": request.get("tools") or [], "instructions": request.get("instructions")} | reply

    def error_event(self, status: int, message: str) -> Event:
        return Event.of(
            {"type": "error", "code": None, "message": message, "param": None} | self.error(status, message)
        )

    def sort(self, event: Event, calls: set[Any]) -> list[tuple[Kind, Event]]:
        data = event.data
        if kind := "error" if data.get("error") else _KINDS.get(data.get("type", "")):
            return [(kind, event)]
        names = {data.get("output_index"), data.get("item_id"), (data.get("item") or {}).get("id")} - {None}
        if _is_call(data.get("item") or {}) or "_call_arguments" in data["type"].replace("mcp_call", ""):
            calls |= names or {"a call"}
            return [("call", event)]
        return [("call" if names & calls else "content", event)]

    def words(self, data: Json) -> tuple[str, str]:
        kind, delta = data["type"], data.get("delta", "")
        return delta if kind == "response.output_text.delta" else "", delta if "reasoning" in kind else ""

    def assemble(self, events: Sequence[Event]) -> Json | None:
        reply = next((data["response"] for data, _ in events if _KINDS.get(data.get("type", "")) == "closing"), None)
        done = [data["item"] for data, _ in events if data.get("type") == "response.output_item.done"]
        return reply and reply | {"output": reply.get("output") or done}

    def events(self, reply: Json, request: Json) -> Iterator[Event]:
        begun: Json = reply | {"status": "in_progress", "output": [], "usage": None}
        named: list[tuple[str, Json]] = [("created", {"response": begun}), ("in_progress", {"response": begun})]
        for index, item in enumerate(reply["output"]):
            named += [(name, {"output_index": index} | fields) for name, fields in _item_events(item)]
        named.append(("incomplete" if reply.get("status") == "incomplete" else "completed", {"response": reply}))
        for number, (name, fields) in enumerate(named):
            yield Event.of({"type": f"response.{name}", "sequence_number": number} | fields)


def input_items(body: Json) -> list[Json]:
    given = body.get("input") or []
    return [{"role": "user", "content": given}] if isinstance(given, str) else list(given)


def _is_call(item: Json) -> bool:
    return item.get("type") in _DELTAS or ("call_id" in item and item.get("type", "").endswith("_call"))


def _is_from_the_model(item: Json) -> bool:
    kind = item.get("type", "message")
    return item.get("role") == "assistant" or kind in ("reasoning", "mcp_list_tools") or kind.endswith("_call")


def _for_the_program(items: list[Json]) -> list[Json]:
    """A call whose result is in the same reply has run at the provider."""
    answered = {item.get("call_id") for item in items if item.get("type", "").endswith("_output")}
    return [item for item in items if _is_call(item) and item["call_id"] not in answered]


def _calls(items: list[Json]) -> list[NativeCall]:
    return [_call(item) for item in _for_the_program(items)]


def _holder(item: Json) -> str:
    """The field that holds a call's arguments."""
    return next(
        (name for name in ("arguments", "input", "action", "operation", "actions") if name in item), "arguments"
    )


def _call(item: Json) -> NativeCall:
    holder = _holder(item)
    arguments = {holder: item[holder]} if holder in (FREE_TEXT, "actions") else item.get(holder)
    name = item.get("name") or item["type"].removesuffix("_call")
    return NativeCall(id=item["call_id"] or "", name=name, arguments=as_arguments(arguments))


def _written(item: Json, call: NativeCall | None) -> Json | None:
    if call is None or call.arguments == _call(item).arguments:
        return item | {"call_id": call.id} if call else None
    holder = _holder(item)
    value: Any = call.arguments if item["type"] == "function_call" else json.loads(call.arguments)
    return item | {"call_id": call.id, holder: value[holder] if holder in (FREE_TEXT, "actions") else value}


def _as_function_call(item: Json) -> Json:
    call = _call(item)
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


def _text(items: list[Json]) -> str:
    blocks = (block for item in items if item.get("role") == "assistant" for block in blocks_of(item.get("content")))
    return "".join(block.get("text") or block.get("refusal") or "" for block in blocks)


def _part(item: Json) -> Part:
    if item.get("type", "").endswith("_output") and "call_id" in item:
        return Part("result", [item], text_of(item.get("output")), call=item["call_id"])
    if role := item.get("role"):
        return Part("user" if role == "user" else "system", [item], text_of(item["content"]))
    return Part("other", [item], label_of(item))


def _item_events(item: Json) -> Iterator[tuple[str, Json]]:
    where: Json = {"item_id": item.get("id")}
    inside: list[tuple[str, Json]] = []
    empty: Json = {}
    if item["type"] == "message":
        empty = {"content": []}
        for index, block in enumerate(item["content"]):
            at = where | {"content_index": index}
            inside += [("content_part.added", at | {"part": block | {"text": ""}})]
            inside += [("output_text.delta", at | {"delta": block.get("text", ""), "logprobs": []})]
            inside += [("output_text.done", at | {"text": block.get("text", ""), "logprobs": []})]
            inside += [("content_part.done", at | {"part": block})]
    elif item["type"] == "reasoning":
        empty = {"summary": []}
        for index, block in enumerate(item.get("summary") or ()):
            at = where | {"summary_index": index}
            inside += [("reasoning_summary_part.added", at | {"part": block | {"text": ""}})]
            inside += [("reasoning_summary_text.delta", at | {"delta": block["text"]})]
            inside += [("reasoning_summary_text.done", at | {"text": block["text"]})]
            inside += [("reasoning_summary_part.done", at | {"part": block})]
    elif item["type"] in _DELTAS:
        name, holder = _DELTAS[item["type"]]
        empty = {holder: ""}
        inside += [(f"{name}.delta", where | {"delta": item[holder]})]
        inside += [(f"{name}.done", where | {"name": item["name"], holder: item[holder]})]
    yield from [("output_item.added", {"item": item | empty}), *inside, ("output_item.done", {"item": item})]
