import json

import pytest
from pydantic import BaseModel, RootModel

from amph_tui import CognitiveWorker, FunctionToolSpec, Skill
from amph_tui.models.base import ModelReply, NativeCall
from tests.engine.styles.native.kit import acquire, native, read, reader, reply, rewrites
from tests.rig import Rig, call, finish, simple

SKILLS = [Skill("knots", "Tying", "Use a reef knot."), Skill("tape", "Taping", "Use brown tape.")]


class Verdict(BaseModel):
    score: int


async def run(replies, worker=None, **keywords):
    llm = native(replies)
    rig = Rig(simple(worker=worker)(llm), **{"tools": [reader()], "skills": SKILLS} | keywords)
    ended = await rig.end()
    assert ended.status == "finished", ended.reason
    return rig, llm


@pytest.mark.parametrize(
    "text",
    [
        '{"output": [1, 2], "details": "none"}',
        'Set it to {"finish": true} in the file.',
        'The config:\n```json\n{"tool": "read_page", "arguments": {"page": 1}}\n```',
        'The fixture holds:\n```json\n{"step_content": "x", "output": [{"tool": "read_page"}]}\n```',
        'Use this:\n{"finish": true}',
        '{"id": 7, "step_content": "Preheat the oven"}',
        '{"name": "Ada", "arguments": {}}',
        "I deleted old.py. The parser now stops at `</think>` as it should.",
        "These tags matter:\n<tool_call> opens a call.",
        "A set is written {1, 2}",
        'Write it so:\n```\n<tool_call>{"name": "x"}</tool_call>\n```',
    ],
)
async def test_text_with_no_call_is_the_answer_whatever_json_it_holds(text):
    rig, _ = await run([text])
    assert rig.agent.final_answer == text and not rig.state.calls


async def test_a_call_as_bare_json_is_made_and_text_beside_a_call_decides_nothing():
    bare = 'Hm.\n</think>\n{"name": "read_page", "arguments": {"page": 1}}'
    rig, _ = await run([bare, reply(("read_page", {"page": 2}), text='{"finish": true}'), "Done."])
    assert [each.arguments["page"] for each in rig.state.calls] == [1, 2] and rig.agent.final_answer == "Done."


async def test_a_policy_called_as_bare_json_is_sent_back_as_a_real_call():
    _, llm = await run(['{"name": "acquire", "arguments": {"field": "skills", "indexes": [0]}}', "Done."])
    asked, answered = llm.requests[1].messages[-2:]
    assert not asked.content and [each.name for each in asked.calls] == ["acquire"]
    assert answered.call == asked.calls[0].id and "reef knot" in answered.content


async def test_a_decision_object_is_understood():
    details = {"details": [{"field": "skills", "index": 0}]}
    replies = [
        details,
        f"<think>Hm.</think>```json\n{json.dumps(call('read_page', 'Why not.', page=3))}\n```",
        finish("Over."),
    ]
    rig, llm = await run(replies)
    assert rig.agent.final_answer == "Over." and rewrites(llm) == []
    assert "reef knot" in llm.requests[1].text and llm.requests[2].messages[-1].content == "<page 3>"


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        (ModelReply(""), "it is empty"),
        (ModelReply("The answer is", cut_off=True), "cut off"),
        (ModelReply("<think>Let me"), "cut off"),
        (ModelReply('{"step_content": "Go", "output": [{"tool"'), "cut off"),
        (ModelReply("", calls=[NativeCall(name="read_page", arguments='{"page": ')]), "not valid JSON"),
        (ModelReply('Page one.\n{"name": "read_page", "arguments": {"page": 1}}'), "written as text"),
        (ModelReply('<tool_call>\n{"name": "read_page", "arguments": {'), "written as text"),
    ],
)
async def test_a_reply_that_cannot_be_used_is_answered_with_the_reason(bad, fault):
    rig, llm = await run([bad, read(1), "Done."])
    assert fault in llm.requests[1].messages[-1].content and len(rig.state.history.steps) == 2
    assert llm.requests[2].messages[:-2] == llm.requests[1].messages
    sent_back = [message.content for message in llm.requests[1].messages if message.role == "assistant"]
    assert sent_back == ([bad.text] if fault == "written as text" else [])


async def test_a_call_within_text_never_runs_however_often_it_is_written():
    llm = native(['Page one.\n{"name": "read_page", "arguments": {"page": 1}}'] * 3)
    rig = Rig(simple()(llm), tools=[reader()])
    ended = await rig.end()
    assert ended.status == "failed" and "--reply-style action" in ended.reason and not rig.state.calls


@pytest.mark.parametrize("small", [True, False])
async def test_a_small_model_that_writes_a_call_as_text_is_then_held_to_a_schema(small):
    written = '{"name": "read_page", "arguments": {"page": 1}}'
    llm = native([f"Page one.\n{written}", written, '{"name": "finish", "arguments": {"answer": "Done."}}'])
    llm.small = small
    rig = Rig(simple()(llm), tools=[reader()])
    assert (await rig.end()).answer == "Done." and len(rig.state.calls) == 1
    assert [request.schema is not None for request in llm.requests] == [False, small, small]
    assert llm.requests[2].tools == llm.requests[0].tools
    if small:
        offered = [option["properties"]["name"]["const"] for option in llm.requests[2].schema["anyOf"]]
        assert offered == ["read_page", "request_human", "acquire", "finish"]
        assert '{"name": "finish"' in llm.requests[2].text


async def test_a_model_under_a_schema_that_repeats_a_call_is_offered_the_other_tools():
    written = '{"name": "read_page", "arguments": {"page": 1}}'
    llm = native([f"Page one.\n{written}", written, written, "Done."])
    llm.small = True
    rig = Rig(simple()(llm), tools=[reader()])
    assert (await rig.end()).answer == "Done." and len(rig.state.calls) == 1
    assert "already have the result" in llm.requests[3].text and "read_page" not in str(llm.requests[3].schema)


async def test_policies_fire_once_in_order_and_add_no_step():
    worker = CognitiveWorker.inline("Work.", enable_rehearsal=True, enable_reflection=True)
    replies = [
        reply(("acquire", {"field": "skills", "indexes": [0]}), ("acquire", {"field": "skills", "index": "tape"})),
        reply(("read_page", {"page": 9}), ("reflect", {"assessment": "Enough."})),
        reply(("rehearse", {"prediction": "Too late."})),
        reply(("acquire", {"field": "skills", "indexes": [0]}), ("read_page", {"page": 1})),
        acquire("skills", 5),
        "Done.",
    ]
    rig, llm = await run(replies, worker, setup={"attended": False})
    assert [event.policy for event in rig.of("policy_fired")] == ["acquiring", "reflection", "acquiring"]
    assert [event.fault for event in rig.of("reply_refused")] == [
        "rehearse is closed until you have taken a step; decide now"
    ]
    assert [each.arguments for each in rig.state.calls] == [{"page": 1}] and rig.state.cycle == 2
    assert [item.name for item in rig.state.context.disclosed] == ["knots", "tape"]
    results = [message.content for message in llm.requests[-1].messages if message.role == "tool"]
    assert "reef knot" in results[0] and "brown tape" in results[0] and results[2].startswith("Not run")
    assert "skills has no item 5" in results[-1]
    assert rewrites(llm) == [] and llm.requests[-1].text.count("reef knot") == 1


async def test_a_tool_of_the_agent_keeps_a_policys_name():
    own = FunctionToolSpec.from_raw(lambda: "Bought.", tool_name="acquire")
    replies = [reply(("acquire_", {"field": "skills", "indexes": [0]})), reply(("acquire", {})), "Done."]
    _, llm = await run(replies, tools=[own])
    assert "read one with acquire_" in llm.requests[0].text
    assert "reef knot" in llm.requests[-1].text and "Bought." in llm.requests[-1].text


@pytest.mark.parametrize(
    ("schema", "replies", "expected"),
    [
        (Verdict, ["Quite good.", reply(("give_result", {})), reply(("give_result", {"score": 4}))], {"score": 4}),
        (Verdict, ['{"score": 4}'], {"score": 4}),
        (Verdict, [{"step_content": "So.", "output": {"score": 4}, "finish": True}], {"score": 4}),
        (RootModel[list[int]], [reply(("give_result", {"value": [1, 2]}))], [1, 2]),
    ],
)
async def test_typed_output(schema, replies, expected):
    rig, llm = await run(replies, CognitiveWorker.inline("Judge.", output_schema=schema))
    assert rig.agent.context.cognitive_history[0].result == schema.model_validate(expected)
    assert [(tool.name, tool.parameters["type"]) for tool in llm.requests[0].tools] == [
        ("rehearse", "object"),
        ("give_result", "object"),
    ]
