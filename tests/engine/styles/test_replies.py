import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amph_tui import ModelError, ScriptedLLM
from amph_tui.engine.loop.reasoning_stream import ReasoningStream
from amph_tui.models.base import ModelReply, NativeCall
from tests.rig import call, finish, simple

DONE = json.dumps(finish("a <think> tag, a </think> tag, and {braces}"))


@pytest.mark.parametrize(
    "text",
    [
        DONE,
        f"<think>x</think>{DONE}",
        f"x</think>{DONE}",
        f'<think>maybe {{"finish": false}} or {{"broken</think>\n{DONE}',
        f"```json\n{DONE}\n```",
        f"Sure, with {{care}}: {DONE} Anything else?",
    ],
)
async def test_an_object_is_read_wherever_it_is_and_its_strings_are_unchanged(text):
    assert await simple()(llm=ScriptedLLM([text])).arun() == json.loads(DONE)["step_content"]


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ('{"output": [{"tool": "wipe", "tool_arguments": {"path": "/tmp/a', "cut off"),
        ('{"output": [{"tool": "wipe", "tool_arguments": {"path": "a"}}', "cut off"),
        ('<think>{"output": [{"tool": "wipe", "tool_arguments": {"path": "a"}}]}', "cut off"),
        (ModelReply("", calls=[NativeCall(name="wipe", arguments='{"path": "/t')]), "cut off"),
        (json.dumps(call("wipe", path="a")) + json.dumps(call("wipe", path="b")), "several"),
        ("{}", "decides nothing"),
        ("", "no JSON"),
    ],
)
async def test_nothing_runs_from_an_unusable_reply_and_the_model_is_told_why(reply, fault):
    ran, llm = [], ScriptedLLM([reply, finish()])

    def wipe(path: str):
        ran.append(path)

    assert await simple(1)(llm=llm).arun(tools=[wipe]) == "done"
    assert not ran and fault in llm.requests[1].text


async def test_the_model_is_asked_again_twice_at_most():
    llm = ScriptedLLM(["?"] * 5)
    with pytest.raises(ModelError, match="no JSON"):
        await simple()(llm=llm).arun()
    assert len(llm.requests) == 3


@pytest.mark.parametrize(
    "reply",
    [
        {"output": [{"tool": "double", "tool_arguments": [{"name": "n", "value": "4"}]}]},
        ModelReply("Doubling.", calls=[NativeCall(name="double", arguments='{"n": 4}')]),
    ],
)
async def test_name_value_pairs_and_native_calls_are_understood(reply):
    def double(n: int) -> int:
        return 2 * n

    agent = simple(1)(llm=ScriptedLLM([reply]))
    await agent.arun(tools=[double])
    assert agent.context.cognitive_history[0].result.results[0].tool_result == 8


@settings(derandomize=True, database=None)
@given(st.text(), st.integers(1, 9), st.booleans())
def test_reasoning_streams_as_words_however_the_reply_is_cut_up(why, size, escaped):
    text, words = json.dumps(call("t", why, text="not this"), ensure_ascii=escaped), ReasoningStream()
    assert "".join(words(text[at : at + size]) for at in range(0, len(text), size)) == why


def test_thinking_streams_without_its_tags():
    words = ReasoningStream()
    assert "".join(map(words, '<think>Let me see.</think>```json\n{"step_content": "Done."}')) == "Let me see. Done."
