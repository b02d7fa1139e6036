from amph_tui import ScriptedLLM
from amph_tui.config.options import Consent
from amph_tui.console.debugger import model
from tests.console.agents import DONE
from tests.console.debugger.stage import back_at_the_run, office, open_editor, open_part
from tests.console.harness import console


class ModelFactory:
    """Makes scripted models by name."""

    def __init__(self):
        self.llm, self.made = ScriptedLLM([DONE]), []
        self.clerk = office(setup={"make_model": self.make})

    def make(self, name, base_url):
        if name == "x/":
            raise ValueError("no model is called x")
        self.made.append((name, base_url))
        self.llm.name = name
        return self.llm

    async def answers_next(self, op):
        await back_at_the_run(op)
        await op.press("space")
        await op.reaches("finished")
        return len(self.clerk.llm.requests) == 4 and "salt" in self.llm.requests[0].text


async def test_the_next_request_goes_to_the_new_model():
    shelf = ModelFactory()
    async with console(shelf.clerk.link, size=(80, 24)) as op:
        await op.reaches("paused")
        await op.press("M", *"x/", "enter")
        await op.sees("no model is called x")
        await op.press("l", "tab")
        await op.replace("http://127.0.0.1:9/v1")
        await op.press("enter")
        assert await shelf.answers_next(op)
        assert shelf.made == [("x/l", "http://127.0.0.1:9/v1")]


async def test_the_editor_changes_the_model_along_with_the_rest():
    shelf = ModelFactory()
    async with console(shelf.clerk.link) as op:
        await open_editor(op)
        await op.press("!")
        await open_part(op, "model")
        await op.press("2", "ctrl+s")
        assert await shelf.answers_next(op)
        assert op.state.model == "scripted2" and "Pack the crate!" in shelf.llm.requests[0].text


async def test_a_listed_model_that_needs_a_download_waits_for_consent(monkeypatch):
    agreed, shelf = [], ModelFactory()
    consent = Consent("Download the model?", "It is 1.1 GB.", True, lambda: agreed.append(True))
    monkeypatch.setattr(model, "download_consent", lambda client, name: consent)
    async with console(shelf.clerk.link) as op:
        await op.reaches("paused")
        await op.press("M")
        await op.sees("On this machine")
        await op.press("down", "enter")
        await op.sees("1.1 GB")
        await op.press("n", "enter")
        await op.sees("1.1 GB")
        assert not shelf.made
        await op.press("y")
        assert await shelf.answers_next(op) and agreed
