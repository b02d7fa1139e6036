import re

import pytest

from amph_tui import ActionResult, ActionStepResult, CognitiveHistory, ScriptedLLM, Skill, Step, ToolError, tool
from amph_tui.engine.styles.action.relevance import excerpt
from tests.rig import Rig, simple

SKILLS = [
    Skill(name="refunds", description="When a refund is due", content="Within 45 days."),
    Skill(name="tone", description="How to write", content="Be brief."),
]


def act(name, /, **arguments):
    return {"tool": name, "arguments": arguments}


DONE = act("finish", answer="done")


@tool(read_only=True)
def get_user(email: str) -> dict:
    """Look up a user."""
    return {"id": 77}


@tool(read_only=True)
def get_plan(user_id: int) -> str:
    """Look up a user's plan."""
    return "free"


def set_plan(user_id: int, plan: str) -> str:
    """Change a user's plan."""
    return "ok"


@tool(needs_approval=True)
def pay(amount: int) -> str:
    return f"paid {amount}"


def start(replies, *tools, small=False, window=None, worker=None, **keywords):
    llm = ScriptedLLM(replies, reply_style="action", window=window)
    llm.small = small
    return Rig(simple(worker=worker)(llm=llm), tools=list(tools), **{"goal": "Help ana", **keywords}), llm.requests


def offered(request):
    return {o["properties"]["tool"]["const"]: o["properties"]["arguments"] for o in request.schema["anyOf"]}


def ran(rig):
    return [event.tool for event in rig.of("tool_started")]


async def test_a_call_and_its_result_are_turns_and_the_prompt_only_grows():
    rig, requests = start([act("get_user", email="ana"), DONE], get_user)
    assert (await rig.end()).answer == "done"
    assert requests[1].messages[:-2] == requests[0].messages
    assert [(m.role, m.content) for m in requests[1].messages[-2:]] == [
        ("assistant", '{"tool": "get_user", "arguments": {"email": "ana"}}'),
        ("user", 'Result: {"id": 77}'),
    ]


async def test_a_thought_is_the_steps_reasoning_and_is_sent_back_as_it_was_written():
    reply = '{"thought": "I need her id.", "tool": "get_user", "arguments": {"email": "ana"}}'
    rig, requests = start([reply, DONE], get_user)
    await rig.end()
    assert rig.state.history.steps[0].data.content == "I need her id."
    assert requests[1].messages[-2].content == reply


async def test_the_examples_give_way_to_a_tiny_window():
    rig, requests = start([DONE], window=512)
    await rig.end()
    assert [message.role for message in requests[0].messages] == ["system", "user"]


async def test_a_repeated_call_is_not_run_and_leads_to_a_closing_round():
    again = act("get_user", email="ana")
    rig, requests = start([again, again, "It is 77."], get_user, get_plan)
    assert (await rig.end()).answer == "It is 77."
    assert ran(rig) == ["get_user"]
    assert requests[2].schema is None and '{"id": 77}' in requests[2].text and "get_plan" not in requests[2].text


async def test_a_lookup_may_be_made_again_after_an_action_but_the_action_may_not():
    look, change = act("get_plan", user_id=77), act("set_plan", user_id=77, plan="pro")
    rig, _ = start([look, change, look, change, "Changed."], get_plan, set_plan)
    await rig.end()
    assert ran(rig) == ["get_plan", "set_plan", "get_plan"]


async def test_a_skill_that_fits_the_goal_is_all_that_is_offered_at_first():
    rig, requests = start(
        [act("read_skill", name="refunds"), DONE], get_user, skills=SKILLS, goal="Can ana be refunded?"
    )
    await rig.end()
    assert list(offered(requests[0])) == ["read_skill"]
    assert offered(requests[0])["read_skill"]["properties"]["name"] == {"enum": ["refunds"]}
    assert "45 days" not in requests[0].text and "45 days" in requests[1].text
    assert list(offered(requests[1])) == ["get_user", "finish"]


async def test_a_reply_outside_the_offer_is_still_carried_out():
    rig, _ = start([act("get_user", email="ana"), DONE], get_user, skills=SKILLS)
    assert (await rig.end()).answer == "done"
    assert ran(rig) == ["get_user"]


@pytest.mark.parametrize(
    ("error", "then"), [("Call get_user first.", ["get_user"]), ("Try 'B'.", ["read_note", "get_user", "get_plan"])]
)
async def test_after_an_error_giving_up_is_not_offered(error, then):
    @tool(read_only=True)
    def read_note(name: str) -> str:
        raise ToolError(error)

    rig, requests = start([act("read_note", name="A"), DONE], read_note, get_user, get_plan)
    await rig.end()
    assert list(offered(requests[1])) == then


async def test_a_failed_action_is_never_forced_on_the_model_again():
    def send_money(amount: int) -> str:
        raise ToolError("Declined.")

    rig, requests = start([act("send_money", amount=5), DONE], send_money)
    await rig.end()
    assert list(offered(requests[1])) == ["send_money", "finish"]


@pytest.mark.parametrize(("goal", "may_ask"), [("Move ana to pro.", False), ("Ask me, then move ana to pro.", True)])
async def test_asking_a_person_is_listed_and_offered_only_where_it_is_mentioned(goal, may_ask):
    rig, requests = start([DONE], get_user, set_plan, goal=goal)
    await rig.end()
    assert ("request_human" in offered(requests[0]), "request_human" in requests[0].text) == (may_ask, may_ask)


async def test_a_rejected_call_is_not_put_to_the_operator_again_and_must_be_admitted():
    rig, requests = start([act("pay", amount=5), act("pay", amount=5), "Not paid."], pay)
    rig.send("reject", call=(await rig.next("approval_requested")).call, reason="too much")
    assert (await rig.end()).answer == "Not paid."
    pattern = offered(requests[1])["finish"]["properties"]["answer"]["pattern"]
    assert re.match(pattern, "The call to pay was not allowed, so I paid nothing.") and not re.match(pattern, "Paid.")
    assert "too much" in requests[1].text and "was not allowed" in requests[2].text
    assert ran(rig) == []


async def test_a_modified_call_is_not_followed_by_the_original():
    rig, requests = start([act("pay", amount=5), act("pay", amount=5), "Paid 3."], pay)
    rig.send("approve", call=(await rig.next("approval_requested")).call, arguments={"amount": 3})
    await rig.end()
    assert [event.arguments for event in rig.of("tool_started")] == [{"amount": 3}]
    assert "amount from 5 to 3" in requests[1].text


async def test_after_an_edit_the_new_goal_comes_after_the_work_for_the_old_one():
    rig, requests = start([act("pay", amount=5), DONE], pay)
    held = await rig.next("approval_requested")
    await rig.edit("goal", "Help bo")
    rig.send("approve", call=held.call)
    await rig.end()
    last = requests[1].messages[-1].content
    assert last.index("paid 5") < last.index("Goal: Help bo") and "Help ana" not in requests[1].text


@pytest.mark.parametrize("small", [True, False])
async def test_a_small_model_does_not_see_the_lookups_made_for_a_replaced_goal(small):
    replies = [act("get_user", email="ana"), act("pay", amount=77), DONE]
    rig, requests = start(replies, get_user, pay, small=small)
    held = await rig.next("approval_requested")
    await rig.edit("goal", "Help bo")
    rig.send("approve", call=held.call)
    await rig.end()
    assert "paid 77" in requests[-1].text and ('email="ana"' in requests[-1].text) is not small


def test_an_excerpt_keeps_both_ends_and_what_bears_on_the_goal():
    text = "\n".join(f"part {n} is in bin {n + 1000}" for n in range(500))
    kept = excerpt(text, 400, "Where is part 250?", "acquire it")
    assert kept.startswith("part 0 ") and "bin 1499" in kept and "part 250 is in bin 1250" in kept
    assert "acquire it" in kept and len(kept) < 500


GUESS = [act("set_plan", user_id=1, plan="pro"), act("get_user", email="ana"), act("set_plan", user_id=77, plan="pro")]


async def test_a_small_model_is_sent_to_look_up_a_value_that_it_made_up():
    rig, requests = start([*GUESS, DONE], get_user, set_plan, small=True, goal="Move ana to pro")
    await rig.end()
    assert ran(rig) == ["get_user", "set_plan"]
    assert list(offered(requests[1])) == ["get_user"] and "do not know the user_id" in requests[1].text


async def test_another_model_is_taken_at_its_word():
    rig, _ = start([*GUESS, DONE], get_user, set_plan, goal="Move ana to pro")
    await rig.end()
    assert ran(rig) == ["set_plan", "get_user", "set_plan"]


async def test_a_small_model_that_insists_is_doubted_only_once():
    rig, _ = start([GUESS[0], GUESS[0], DONE], get_user, set_plan, small=True)
    await rig.end()
    assert ran(rig) == ["set_plan"]


async def test_a_repeat_does_not_close_while_a_tool_for_the_goal_is_unused():
    again = act("get_user", email="ana")
    replies = [again, again, act("get_plan", user_id=77), DONE]
    rig, requests = start(replies, get_user, get_plan, small=True, goal="Which plan is ana on?")
    await rig.end()
    assert ran(rig) == ["get_user", "get_plan"]
    assert list(offered(requests[2])) == ["get_plan", "finish"]


async def test_old_steps_that_bear_on_the_goal_are_acquired_before_a_small_model_answers():
    history = CognitiveHistory(working_memory_size=1)
    for name, result in (("door_code", "code 7391"), ("weather", "sleet"), ("time", "noon")):
        call = ActionStepResult(tool_id="", tool_name=name, tool_arguments={}, tool_result=result)
        history.add(Step(result=ActionResult(results=[call])))
    replies = [act("finish", answer="1234"), act("finish", answer="7391")]
    rig, requests = start(replies, small=True, goal="What was the door code?", cognitive_history=history)
    assert (await rig.end()).answer == "7391"
    assert "7391" not in requests[0].text and "7391" in requests[1].text and "sleet" not in requests[1].text


async def test_doubts_replay_from_the_journal_whatever_the_model_is_now():
    first, _ = start([*GUESS, act("pay", amount=77)], get_user, set_plan, pay, small=True, goal="Move ana to pro")
    await first.next("approval_requested")
    second, requests = start([DONE], get_user, set_plan, pay, goal="Move ana to pro", past=await first.crash())
    second.send("approve", call=(await second.next("approval_requested")).call)
    assert (await second.end()).answer == "done"
    assert ran(second) == ["pay"] and len(requests) == 1


async def test_a_figure_that_no_result_shows_is_doubted_twice_and_then_only_the_results_are_shown():
    made_up = act("finish", answer="Her id is 1,204.")
    replies = [act("get_user", email="ana"), made_up, made_up, "Her id is 77, or 78 next."]
    rig, requests = start(replies, get_user, small=True)
    assert (await rig.end()).answer == "Her id is 77, or 78 next."
    assert "no result shows" in requests[2].text and "get_user" in offered(requests[2])
    assert requests[3].schema is None and '{"id": 77}' in requests[3].text and "1,204" not in requests[3].text


@pytest.mark.parametrize("answer", ["Her id is 77.0.", "1. She owes 1.250,50 and has id 77."])
async def test_figures_from_the_goal_and_the_results_are_not_doubted(answer):
    replies = [act("get_user", email="ana"), act("finish", answer=answer)]
    rig, _ = start(replies, get_user, small=True, goal="Find ana, who owes 1,250.5")
    assert (await rig.end()).answer == answer


async def test_a_change_that_the_goal_does_not_mention_is_doubted_once():
    def send_invoice(number: int) -> str:
        """Send an invoice."""
        return "sent"

    send = act("send_invoice", number=77)
    for then, tools in (([DONE], ["get_user"]), ([send, DONE], ["get_user", "send_invoice"])):
        replies = [act("get_user", email="ana"), send, *then]
        rig, requests = start(replies, get_user, send_invoice, small=True, goal="Find the user ana")
        await rig.end()
        assert "does not mention send_invoice" in requests[2].text and ran(rig) == tools


async def test_a_small_model_that_goes_in_circles_is_offered_only_the_answer():
    def uno(x: str) -> str:
        return "1"

    def dos(x: str) -> str:
        return "2"

    rig, requests = start([*[act("uno", x="ana"), act("dos", x="ana")] * 2, DONE], uno, dos, small=True)
    await rig.end()
    assert [len(offered(request)) for request in requests] == [3, 3, 3, 3, 1]


async def test_the_next_unit_is_not_held_to_the_circles_of_the_last():
    class Twice(simple()):
        async def on_agent(self, ctx):
            await super().on_agent(ctx)
            await super().on_agent(ctx)

    def uno(x: str) -> str:
        return "1"

    llm = ScriptedLLM([*[act("uno", x="ana"), act("uno", x="help")] * 2, DONE, DONE], reply_style="action")
    llm.small = True
    await Rig(Twice(llm=llm), tools=[uno], goal="Help ana").end()
    assert [list(offered(request)) for request in llm.requests[-2:]] == [["finish"], ["uno", "finish"]]


@pytest.mark.parametrize(
    ("goal", "email"), [("北京今天天气怎么样？", "北京"), ("Погода в Уфе", "Уфа"), ("رقم ٤٢", "42")]
)
async def test_a_value_from_a_goal_in_another_script_is_not_doubted(goal, email):
    rig, _ = start([act("get_user", email=email), DONE], get_user, get_plan, small=True, goal=goal)
    await rig.end()
    assert ran(rig) == ["get_user"] and not rig.of("reply_refused")


@pytest.mark.parametrize(("answer", "is_doubted"), [("٧٧", False), ("7700", True), ("7.7", True), ("", True)])
async def test_an_answer_is_doubted_for_its_magnitude_or_for_being_empty(answer, is_doubted):
    rig, _ = start([act("get_user", email="ana"), act("finish", answer=answer), DONE], get_user, small=True)
    assert (await rig.end()).answer == ("done" if is_doubted else answer)


@pytest.mark.parametrize(("goal", "error"), [("Find ana, or else pay", "No such user."), ("Find ana", "Or set_plan.")])
async def test_an_error_neither_hides_an_action_that_was_asked_for_nor_forces_one(goal, error):
    @tool(read_only=True)
    def find(name: str):
        raise ToolError(error)

    rig, requests = start([act("find", name="ana"), DONE], find, pay, set_plan, goal=goal)
    await rig.end()
    assert {"find", "pay", "finish"} <= offered(requests[1]).keys()
