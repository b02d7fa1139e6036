import threading

import pytest

from amph_tui.client import RunClient
from amph_tui.config.options import RunOptions

CLERK = '''
import re
from pathlib import Path
from amph_tui import *

@tool(needs_approval=True, preview=lambda to, crates: f"Loads {crates} crates")
def ship(to: str, crates: int) -> str:
    """Ship crates."""
    with Path(__file__).with_name("shipped.txt").open("a", encoding="utf-8") as file:
        file.write(f"{to} {crates}\\n")
    return "shipped"

def reply(request):
    goal = re.search("Goal: (.*)", request.text)[1]
    if outcome := re.search("-> (.*)", request.text):
        return {"step_content": outcome[1], "finish": True}
    if goal.endswith("?"):
        return {"output": [{"tool": "request_human", "tool_arguments": {"prompt": goal}}]}
    return {"output": [{"tool": "ship", "tool_arguments": {"to": goal, "crates": 3}}]}

class Clerk(AmphibiousAutoma[CognitiveContext]):
    work = think_unit(CognitiveWorker.inline("Ship."), max_attempts=3)

    async def on_agent(self, ctx):
        await self.work

launch = Launch(Clerk, llm=ScriptedLLM(reply), goal="Oslo", tools=[ship])
'''


@pytest.fixture
def client(tmp_path, monkeypatch):
    monkeypatch.setenv("AMPH_TOUR_DELAY", "0")
    monkeypatch.setattr("amph_tui.console.runs.runs_screen.POLL_SECONDS", 0.4)
    (tmp_path / "clerk.py").write_text(CLERK, encoding="utf-8")
    client = RunClient(tmp_path)
    yield client
    client.close()
    client.store.close()


@pytest.fixture
def shipped(tmp_path):
    file = tmp_path / "shipped.txt"
    return lambda: file.read_text(encoding="utf-8").splitlines() if file.exists() else []


@pytest.fixture
def toured(client):
    """A finished run of the tour."""
    link = client.tour(RunOptions(yes=True))
    link.follow(lambda events: None)
    return link.run


@pytest.fixture
def waiting(client):
    """Starts a clerk that the console is not attached to, and gives its link once it needs a person."""

    def start(goal):
        link, asked = client.start(RunOptions(agent="clerk.py", goal=goal)), threading.Event()

        def hear(events):
            if any(event.type in ("approval_requested", "human_asked") for event in events):
                asked.set()

        threading.Thread(target=link.follow, args=(hear,), daemon=True).start()
        assert asked.wait(60)
        return link

    return start
