import json

from amph_tui.console.debugger.plot import columns
from amph_tui.models.base import Usage
from amph_tui.protocol import events as ev
from amph_tui.protocol.prompts import to_text
from tests.console.agents import DONE, Office, analyst
from tests.console.debugger.stage import back_at_the_run, move_to, next_request, office
from tests.console.harness import FakeLink, both_sizes, console
from tests.console.scenes import ASKED, START


@both_sizes
async def test_every_past_call_is_exactly_what_the_model_got(size):
    clerk = analyst()
    async with console(clerk.link, size=size) as op:
        await op.reaches("waiting")
        await op.press("p")
        await move_to(op, ("request",))
        for request in reversed(clerk.llm.requests):
            shown = json.loads(op.app.screen.view.text)
            assert shown["messages"] == [message.model_dump() for message in request.messages]
            assert shown.get("reply_schema") == request.schema
            await op.press("left")
        assert "call 1 of 10" in op.text


async def test_sections_changes_reply_and_rounds():
    async with console(analyst().link) as op:
        await op.reaches("waiting")
        await op.press("p")
        for name in ("instructions", "tools", "skills", "long-term", "short-term", "working", "disclosures", "fields"):
            assert f" {name} " in op.text
        assert "tokens are estimated" in op.text and "12 ms" in op.text and "(estimated)" in op.text
        await op.press("down")
        assert op.app.screen.view.text.startswith("Write it up.") and "% of the prompt" in op.text
        await op.press("d")
        await op.sees("+Your prediction: Creates NVK.md")
        await op.press("down")
        assert json.loads(op.app.screen.view.text)["output"][0]["tool"] == "write_note"
        await op.press("down")
        await op.sees("Acquiring fired: fundamental-analysis, step 3")
        assert "Prediction fired: Creates NVK.md" in op.text and "call 10 (this one)" in op.text


async def test_a_paused_run_shows_the_request_that_comes_next():
    clerk = office()
    async with console(clerk.link) as op:
        await op.reaches("paused")
        await op.press("p")
        await op.sees("Not sent yet")
        await move_to(op, ("request",))
        foreseen = json.loads(op.app.screen.view.text)["messages"]
        await op.press("left", "right", "escape")
        await next_request(op, clerk)
        assert foreseen == [message.model_dump() for message in clerk.llm.requests[4].messages]
        assert sum(isinstance(event, ev.EditPreviewed) for event in clerk.link.events) == 1


async def test_e_edits_the_section_in_view():
    clerk = office()
    async with console(clerk.link) as op:
        await op.reaches("paused")
        await op.press("p")
        await op.sees("Not sent yet")
        await op.press("down", "e", "!", "ctrl+s")
        await op.until(lambda: type(op.app.screen).__name__ == "Inspector" and "Pack the order.!" in op.text)
        await op.press("escape")
        assert "Pack the order.!" in await next_request(op, clerk)


async def test_it_opens_on_the_call_that_decided_the_selected_step_and_goes_to_any_other():
    async with console(office().link) as op:
        await op.reaches("paused")
        op.app.run_screen.history.select_step(1)
        await op.press("p")
        assert "call 2 of 4" in op.text
        await op.press("g", "9", "enter")
        await op.sees("has made 4 calls")
        await op.press("backspace", "3", "enter")
        await op.sees("call 3 of 4")
        await op.pilot.click("Plot", offset=(20, 0))
        await op.sees("call 1 of 4")


async def test_a_finished_runs_prompt_is_found_in_copied_and_saved(tmp_path):
    async with console(Office(DONE, goal="File [/ the \x1b[2J notes").link) as op:
        await op.reaches("finished")
        await op.press("p", "right", "y")
        assert "call 1 of 1" in op.text and op.app.clipboard == to_text(op.state.prompt(1))
        await op.press("slash", *"[/", "enter")
        await op.sees(r"File [/ the \x1b[2J notes")
        await op.press("s")
        await op.replace(str(tmp_path / "prompt.txt"))
        await op.press("enter")
        await op.until(lambda: "Saved" in "".join(op.notices))
        assert (tmp_path / "prompt.txt").read_bytes().decode() == op.app.clipboard
        await op.press("e")
        assert "c follows it up, f forks it" in op.notices[-1]
        await op.press("escape")
        await back_at_the_run(op)


async def test_a_reply_fills_in_as_it_comes_and_says_what_is_reported():
    link = FakeLink([*START, ASKED])
    async with console(link) as op:
        await op.until(lambda: op.app.run_screen and op.state.requests)
        await op.press("p")
        assert "No reply yet" in op.text
        usage = Usage(input_tokens=900, output_tokens=40, cost=0.0021, cost_estimated=True)
        link.emit(ev.ModelReplied(request=1, usage=usage))
        await op.sees("900 in, 40 out (reported) · ~$0.0021 (estimated)")


def test_the_plot_of_a_long_run_keeps_every_call_and_its_peak():
    sizes = [100] * 10_000
    sizes[4321] = 9000
    drawn = columns(sizes, 63)
    assert [index for span, _ in drawn for index in span] == list(range(10_000))
    assert [size for span, size in drawn if 4321 in span] == [9000] and len(drawn) == 63


async def test_a_section_that_spans_several_turns_is_one_row():
    delta = [("working", "assistant"), "THE CALL", ("working", "user"), "THE RESULT"]
    async with console(FakeLink([*START, ASKED.model_copy(update={"delta": delta})])) as op:
        await op.until(lambda: op.app.run_screen and op.state.requests)
        await op.press("p", "down")
        await op.sees("working · 100% of the prompt")
        assert "THE CALL" in op.text and "THE RESULT" in op.text
