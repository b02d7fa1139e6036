from amph_tui import ModelError, ScriptedLLM
from amph_tui.console.panes.guide import LESSONS
from amph_tui.loading.catalog import list_agents
from tests import team
from tests.console.harness import AgentLink, both_sizes, console


@both_sizes
async def test_a_first_launch_selects_the_tour_which_has_you_pause_edit_and_approve(tmp_path, monkeypatch, size):
    monkeypatch.setenv("AMPH_TOUR_DELAY", "0")
    (tmp_path / "mine.toml").write_text('instructions = "Mine."', encoding="utf-8")
    async with console(project=tmp_path, size=size, first_launch=True) as op:
        await op.press("enter")
        await op.sees("space to pause it.")
        await op.sees("Approve? write_report")
        await op.press("space")
        for lesson in LESSONS[1:5]:
            await op.sees(f"· {lesson.title}")
            assert op.app.screen.query_one(".-pointed-at").id == lesson.pane and "Approve?" not in op.text
            await op.press("full_stop")
        await op.sees("change NVK to TLM")
        await op.sees("waiting:")
        await op.press("e")
        await op.sees("Edit the context")
        await op.press("tab")
        await op.replace("TLM")
        await op.press("ctrl+s")
        await op.sees("· Go on")
        await op.press("space")
        for title in ("Working memory", "Short-term memory", "Long-term memory"):
            await op.sees(f"· {title}")
            await op.press("full_stop")
        await op.sees("· Approve")
        await op.press("a")
        await op.sees("· Done")
        await op.reaches("finished")
        assert "◐ technical-analysis" in op.text or size == (80, 24)
        await op.press("full_stop", "ctrl+n")
        await op.sees("Recent runs")
        assert op.app.screen.query_one("#agents").cursor == ("row", 0)


@both_sizes
async def test_the_launcher_cuts_no_description(tmp_path, size):
    async with console(project=tmp_path, size=size) as op:
        await op.sees("order_desk")
        rows = op.app.screen.query_one("#agents").rows
        shown = " ".join(rows[at].left.plain for at in range(len(rows)))
        assert all(" ".join(each.description.split()) in " ".join(shown.split()) for each in list_agents(tmp_path))
        assert "…" not in op.text


async def test_a_failed_run_says_where_it_failed_on_a_small_screen():
    class Top(team.Lead):
        async def on_agent(self, ctx):
            await team.Analyst().arun(goal="Go", ticker="NVK")

    async with console(AgentLink(Top(llm=ScriptedLLM([ModelError("No credit.")])), goal="Go"), size=(80, 24)) as op:
        await op.reaches("failed")
        assert "In Analyst #1 › phase “Study NVK: Go” › unit study, attempt 1, at step 0.0" in op.text


async def test_help_has_the_keys_of_the_screen_in_view_and_fits_80_columns(tmp_path):
    async with console(project=tmp_path, size=(80, 24)) as op:
        await op.press("f1")
        await op.sees("Next field")
        assert "Pause" not in op.app.screen.view.text
        await op.press("escape", "ctrl+r", "question_mark")
        await op.sees("Filter the runs")
    async with console(AgentLink(team.Lead(llm=ScriptedLLM(team.reply)), paused=True), size=(80, 24)) as op:
        await op.press("question_mark")
        await op.sees("space      Pause or resume")
        assert "backspace  Move back to the agent" in op.app.screen.view.text
