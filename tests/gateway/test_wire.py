"""The protocols on their own, with replies that the stand-ins do not make."""

import json

import pytest

from amph_tui.gateway.provider import Provider
from amph_tui.gateway.wire.chat import Chat
from amph_tui.gateway.wire.messages import Messages
from amph_tui.gateway.wire.responses import Responses
from amph_tui.gateway.wire.sse import Event, read_events
from amph_tui.models.base import Usage

SAID = {"type": "output_text", "text": "Hi", "annotations": []}
REPLIES = {
    Chat(): {
        "id": "1",
        "object": "chat.completion",
        "choices": [
            {
                "index": 0,
                "finish_reason": "tool_calls",
                "message": {
                    "role": "assistant",
                    "content": "Hi",
                    "reasoning_content": "Hm",
                    "tool_calls": [
                        {"id": "a", "type": "function", "function": {"name": "f", "arguments": '{"x": 1}'}},
                        {"id": "b", "type": "custom", "custom": {"name": "g", "input": "raw"}},
                    ],
                },
            }
        ],
    },
    Responses(): {
        "id": "1",
        "output": [
            {"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": "Hm"}]},
            {"type": "web_search_call", "id": "ws"},
            {"type": "message", "id": "m", "role": "assistant", "content": [SAID]},
            {"type": "function_call", "id": "fc", "call_id": "a", "name": "f", "arguments": '{"x": 1}'},
            {"type": "custom_tool_call", "id": "ct", "call_id": "b", "name": "g", "input": "raw"},
        ],
    },
    Messages(): {
        "id": "1",
        "stop_reason": "tool_use",
        "stop_sequence": None,
        "usage": {"input_tokens": 1, "output_tokens": 2},
        "content": [
            {"type": "thinking", "thinking": "Hm", "signature": "s"},
            {"type": "server_tool_use", "id": "ws", "name": "web_search", "input": {"query": "q"}},
            {"type": "text", "text": "Hi"},
            {"type": "tool_use", "id": "a", "name": "f", "input": {"x": 1}},
            {"type": "tool_use", "id": "b", "name": "g", "input": {"input": "raw"}},
        ],
    },
}
each_protocol = pytest.mark.parametrize(("protocol", "reply"), REPLIES.items(), ids=[each.NAME for each in REPLIES])


@each_protocol
async def test_a_reply_comes_back_from_its_stream_however_that_is_cut(protocol, reply):
    async def bytes_one_by_one():
        for byte in b"".join(event.raw for event in protocol.events(reply, {})):
            yield bytes([byte])

    events = [event async for event in read_events(bytes_one_by_one())]
    assert protocol.assemble(events) == reply
    assert protocol.assemble(events[:-2]) is None
    calls = set()
    ungated = b"".join(
        piece.raw for e in events for kind, piece in protocol.sort(e, calls) if kind in ("opening", "content")
    )
    assert b"Hi" in ungated and b"raw" not in ungated and b'"f"' not in ungated


@each_protocol
def test_only_the_programs_calls_are_read_and_can_be_changed(protocol, reply):
    read = protocol.read(reply)
    assert (read.text, read.reasoning) == ("Hi", "Hm")
    assert [(call.name, json.loads(call.arguments)) for call in read.calls] == [
        ("f", {"x": 1}),
        ("g", {"input": "raw"}),
    ]
    other = read.calls[1].model_copy(update={"arguments": '{"input": "new"}'})
    changed = protocol.with_text(protocol.with_calls(reply, lambda call: other if call.id == "b" else None), "Bye")
    assert (protocol.read(changed).text, protocol.read(changed).calls) == ("Bye", [other])


def test_a_chunk_with_text_and_a_call_is_split_and_calls_without_indexes_stay_apart():
    calls = [{"id": name, "function": {"name": "f", "arguments": "{}"}} for name in "ab"]
    event = Event.of({"choices": [{"delta": {"content": "Hi", "tool_calls": calls}, "finish_reason": "stop"}]})
    pieces = Chat().sort(event, set())
    assert [kind for kind, _ in pieces] == ["content", "call", "closing"] and b"tool_calls" not in pieces[0][1].raw
    assert [call.id for call in Chat().read(Chat().assemble([event])).calls] == ["a", "b"]


def test_a_rejected_call_of_another_kind_is_written_as_a_functions():
    protocol = Responses()
    call = {"type": "shell_call", "id": "sh", "call_id": "a", "action": {"commands": ["ls"]}}
    said = protocol.as_part({"output": [{"type": "reasoning", "id": "rs", "summary": []}, call]})
    reply, _ = protocol.paired([said, protocol.result(said.calls[0], "Not run.", failed=True)])
    assert reply.items == [
        {"type": "function_call", "call_id": "a", "name": "shell", "arguments": '{"commands": ["ls"]}'}
    ]


def test_arguments_that_were_cut_off_are_gated_as_a_client_would_read_them():
    events = list(Messages().events(REPLIES[next(reversed(REPLIES))], {}))
    cut = {
        "type": "content_block_delta",
        "index": 4,
        "delta": {"type": "input_json_delta", "partial_json": '{"input": "rm -r'},
    }
    events[-4] = Event.of(cut)
    assert Messages().assemble(events)["content"][-1]["input"] == {"input": "rm -r"}


def test_a_long_prompt_and_cached_tokens_have_their_own_prices(price_list):
    price_list["gpt-5.6"] |= {"input_cost_per_token_above_272k_tokens": 4e-6, "cache_read_input_token_cost": 2e-7}
    cost = [
        Provider({}).cost_of("openai", "gpt-5.6", Usage(input_tokens=n, cached_tokens=1000)) for n in (2000, 301_000)
    ]
    assert cost == pytest.approx([0.0022, 1.2002])
    assert Provider({}).cost_of("openai", "unlisted", Usage()) is None
