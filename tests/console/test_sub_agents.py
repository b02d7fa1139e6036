from tests.console.harness import both_sizes
from tests.console.team_project import client, on_team  # noqa: F401

# ruff: noqa: F811


@both_sizes
async def test_a_breakpoint_moves_into_its_agent_whose_editor_and_prompt_name_it(client, size):
    async with on_team(client, size, goal="File", breakpoints=("tool:file_report",), yes=True) as op:
        await op.sees("In Analyst #2: Breakpoint")
        assert "Lead › Analyst #2" in op.text and "Tool log · 1 call" in op.text and "NVK" not in op.text
        await op.press("p")
        await op.sees("Prompt of Lead › Analyst #2")
        await op.press("escape", "e")
        await op.sees("Edit the context of Lead › Analyst #2")
        await op.replace("Study TLM: only price it")
        await op.press("ctrl+s")
        await op.until(lambda: op.state.edits)
        assert op.state.edits[0].event.context == 2
        await op.press("space")
        await op.reaches("finished")
        assert op.state.focus == 0 and "file_report" not in [call.tool for call in op.state.calls]


async def test_agents_nest_under_their_calls_and_the_operator_moves_in_and_back(client):
    async with on_team(client, typed_fields={"other": "XXX"}) as op:
        await op.reaches("finished")
        assert op.text.count("↳ ✓ Analyst #2") == 2 and "0.1 XXX looks fine." in op.text
        await op.press("4", "k", "enter")
        await op.sees("return PRICES[ticker]")
        assert "of Analyst #2" in op.text
        await op.press("escape", "k", "enter")
        await op.sees("Lead › Analyst #2")
        assert "steps 0.0-0.1" in op.text and "« XXX looks fine." in op.text and "ticker  XXX" in op.text
        await op.press("f")
        await op.sees("It keeps no steps")
        await op.press("escape", "backspace")
        await op.sees("Tool log · 4 calls")
        await op.press("v", "j", "enter")
        await op.sees("Lead › Analyst #1")
        await op.press("escape", "[", "[", "[")
        await op.sees("The run as it was after step 0.1.")


async def test_the_card_names_the_agent_and_e_edits_that_one(client):
    async with on_team(client, goal="File") as op:
        await op.sees("Approve? file_report · from Analyst #2")
        await op.press("e")
        await op.sees("Edit the context of Lead › Analyst #2")
