import subprocess
import sys

import pytest
from textual import events

from amph_tui.client import RunClient
from amph_tui.config.options import Consent, ConsentNeededError, LaunchError, RunOptions
from tests.console.harness import FakeLink, console
from tests.console.scenes import START
from tests.models.fake_server import FakeServer, Fault

AGENT = '''"""Repeats its goal."""
from pathlib import Path
from amph_tui import AmphibiousAutoma, CognitiveContext, CognitiveWorker, Launch, ScriptedLLM, think_unit

HERE = Path(__file__).parent
(HERE / "loaded").touch()

class Echo(AmphibiousAutoma[CognitiveContext]):
    work = think_unit(CognitiveWorker.inline("Echo."))

    async def on_agent(self, ctx):
        await self.work
        if (HERE / "broken").exists():
            raise OSError("the printer is on fire")
        self.set_final_answer(f"Echo: {ctx.goal}")

launch = Launch(Echo, goal="Say hello", llm=ScriptedLLM(lambda request: {"step_content": "ok", "finish": True}))
'''


@pytest.fixture
def project(tmp_path):
    (tmp_path / "echo.py").write_text(AGENT, encoding="utf-8")
    return tmp_path


async def test_a_project_agent_runs_only_once_agreed_to_and_gets_a_pasted_goal_whole(project):
    async with console(project=project) as op:
        await op.sees("Repeats its goal.")
        await op.press("enter")
        await op.sees("Run echo.py?")
        await op.press("n")
        await op.until(lambda: "Loading" not in op.text)
        assert not (project / "loaded").exists()
        await op.press("tab", "ctrl+u")
        op.app.post_message(events.Paste("one\ntwo\nthree"))
        await op.sees("three")
        await op.press("enter")
        await op.sees("Run echo.py?")
        await op.press("y")
        await op.reaches("finished")
        assert op.state.finished.answer == "Echo: one\ntwo\nthree"


async def test_a_finished_run_takes_a_follow_up_and_is_listed_afterwards(project):
    client = RunClient(project)
    async with console(lambda: client.start(RunOptions(agent="echo.py")), client=client) as op:
        await op.sees("Echo: Say hello")
        await op.press("c", *"Again", "enter")
        await op.until(lambda: op.state.goal == "Again" and op.state.steps == 2 and op.app.run_screen.outcome)
        await op.press("ctrl+n")
        await op.sees("✓ finished")
        await op.sees("Recent runs")
        await op.press("shift+tab", "enter")
        await op.sees("steps 0-1")
        assert not op.run.link.owned and len(client.store.runs()) == 1


async def test_a_failed_run_is_retried_by_resuming_it(project):
    (project / "broken").touch()
    client = RunClient(project)
    async with console(lambda: client.start(RunOptions(agent="echo.py")), client=client) as op:
        await op.sees("the printer is on fire")
        (project / "broken").unlink()
        await op.press("c")
        await op.sees("Echo: Say hello")
        assert len(op.state.requests) == 1


async def test_an_agent_that_cannot_load_leaves_the_launcher_open_with_the_cause(project):
    (project / "echo.py").write_text(AGENT + "1 / 0\n", encoding="utf-8")
    async with console(project=project) as op:
        await op.press("enter")
        await op.sees("Run echo.py?")
        await op.press("y")
        await op.sees("ZeroDivisionError")
        assert op.app.run_screen is None


async def test_a_run_that_cannot_open_says_why():
    def opener():
        raise LaunchError("No run is called [/x].", "Try amph-tui runs.")

    async with console(opener) as op:
        await op.sees("No run is called [/x].")
        await op.press("a", "space", "n", "c", "q")
        await op.until(lambda: op.app.return_code == 0)


async def test_a_consent_that_shows_only_on_loading_is_asked_for():
    granted = []

    def opener():
        if not granted:
            raise ConsentNeededError(Consent("Download the model?", "1 GB", True, lambda: granted.append(1)))
        return FakeLink(START)

    async with console(opener) as op:
        await op.sees("Download the model?")
        await op.press("y")
        await op.sees("File the notes")


@pytest.mark.parametrize("screen", ["launcher", "run"])
def test_the_first_frame_needs_neither_pydantic_nor_other_screens(screen):
    code = f"import sys, amph_tui.console.app, amph_tui.console.screens.{screen}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pydantic", "litellm", "markdown_it", "amph_tui.console.dialogs.dialog"} & set(loaded)


async def test_a_run_that_failed_on_its_model_resumes_with_another(project):
    client = RunClient(project)
    with FakeServer([Fault(404, "no such model"), {"step_content": "ok", "finish": True}]) as server:
        options = RunOptions(agent="echo.py", model="mistyped", base_url=server.url)
        async with console(lambda: client.start(options), client=client, size=(80, 24)) as op:
            await op.sees("M change model")
            await op.press("e")
            assert "c resumes it, f forks it" in op.notices[-1]
            await op.press("M", *"right", "tab")
            await op.replace(server.url)
            await op.press("enter")
            await op.sees("Echo: Say hello")
    assert [body["model"] for body in server.bodies] == ["mistyped", "right"]
