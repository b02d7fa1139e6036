"""Which model `local` is in a run, before and after the user has the newer one."""

import json

import pytest

from amph_tui.models.local.built_in import DEFAULT_REPO, EARLIER_REPO
from amph_tui.models.local.source import local_available
from amph_tui.protocol.events import RunStarted
from amph_tui.sessions.downloads import local_repo_for
from tests.cli.driver import PAY, calls, finish

pytestmark = pytest.mark.skipif(not local_available(), reason="needs the `local` extra")

NOTE_THE_MODEL = """
    from amph_tui.models.local.source import locate
    KEYWORDS["llm"].name = "local"
    @tool(needs_approval=True)
    def pay(amount: int) -> str:
        'Pay an amount.'
        return append(locate("local").repo)
    TOOLS[1] = pay
"""


def download(home, repo):
    file = home / "models" / f"{repo}.gguf"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch()
    return file


@pytest.mark.parametrize(
    ("model", "recorded", "meant"),
    [
        ("local", None, EARLIER_REPO),
        ("local", DEFAULT_REPO, DEFAULT_REPO),
        ("local", "stranger/model", EARLIER_REPO),
        ("openai/gpt-5.4-mini", None, DEFAULT_REPO),
    ],
)
def test_a_run_that_was_on_local_keeps_that_model(model, recorded, meant):
    assert local_repo_for(recorded, [RunStarted(agent="a", goal="g", model=model)]) == meant


def test_a_parked_run_keeps_its_model_while_a_new_run_gets_the_new_one(project, amph_home):
    project.agent(calls(PAY), finish(), more=NOTE_THE_MODEL)
    earlier = download(amph_home, EARLIER_REPO)
    project.amph("run", "agent.py", status=3)
    parked = json.loads(project.amph("runs", "--json").stdout)[0]["id"]
    download(amph_home, DEFAULT_REPO)
    project.amph("run", "agent.py", "--yes")
    earlier.unlink()
    assert EARLIER_REPO in project.amph("resume", parked, status=2).stderr
    earlier.touch()
    project.amph("resume", parked, "--yes")
    assert project.lines() == [DEFAULT_REPO, EARLIER_REPO]
