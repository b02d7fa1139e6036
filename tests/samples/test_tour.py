from amph_tui.protocol.controls import Controls
from amph_tui.state.forking import fork_events

YES = {"controls": Controls(yes=True)}


async def test_the_tour_shows_everything_and_answers_from_its_tools(start, folder):
    rig = start("tour")
    held = await rig.next("approval_requested")
    assert (held.tool, held.arguments["rating"]) == ("write_report", "hold")
    assert "creates NVK.md" in held.rehearsal
    assert not folder.exists()
    rig.send("approve", call=held.call)
    ended = await rig.end()

    assert ended.status == "finished"
    for figure in ("# Norvik Foods: hold", "| 28.5 |", "12.0%", "55.93", "31.8%", str(folder / "NVK.md"), "scripted"):
        assert figure in ended.answer
    assert "31.8% of the portfolio" in (folder / "NVK.md").read_text(encoding="utf-8")
    assert len(rig.of("approval_requested")) == len(rig.of("history_compressed")) == 1
    assert len(rig.of("phase_entered")) == 3
    assert {event.policy for event in rig.of("policy_fired")} == {"acquiring", "rehearsal", "reflection"}
    assert {item.field for event in rig.of("policy_fired") for item in event.acquired} == {
        "skills",
        "cognitive_history",
    }
    assert [event.success for event in rig.of("tool_finished")].count(False) == 1
    assert (rig.agent.context.pe, rig.agent.context.rating) == (28.5, "hold")
    assert rig.agent.context.skills._revealed.keys() == {2}


async def test_a_rejection_is_reported_with_its_reason(start, folder):
    rig = start("tour")
    rig.send("reject", call=(await rig.next("approval_requested")).call, reason="not today")
    answer = (await rig.end()).answer
    assert "was not saved" in answer and "not today" in answer
    assert not folder.exists()


async def test_a_modified_call_and_a_note_show_in_the_answer(start, folder):
    rig = start("tour")
    held = await rig.next("approval_requested")
    rig.send("note", text="Be brief")
    rig.send("approve", call=held.call, arguments=held.arguments | {"rating": "sell", "reasons": "Odd (very), so."})
    answer = (await rig.end()).answer
    assert "You changed its rating to **sell**" in answer and "- Be brief" in answer
    assert (folder / "NVK.md").read_text(encoding="utf-8").startswith("# Norvik Foods: sell")


async def test_it_follows_an_edit_of_the_ticker_at_any_step(start):
    first = start("tour", setup=YES)
    await first.end()
    for step in range(8):
        rig = start("tour", past=fork_events(first.journal, step, "r"), setup=YES | {"paused": True})
        await rig.next("paused")
        assert (await rig.edit("ticker", "QSL", scope="run")).type == "context_edited"
        rig.send("resume")
        assert (await rig.end()).answer.startswith("# Quenby Solar: buy"), step


async def test_it_resumes_at_the_held_call(start):
    first = start("tour", ticker="TLM")
    held = await first.next("approval_requested")
    rig = start("tour", past=await first.crash(), ticker="TLM")
    rig.send("approve", call=held.call)
    assert (await rig.end()).answer.startswith("# Tallis Marine: sell")
    assert len(rig.agent.llm.requests) <= 2
