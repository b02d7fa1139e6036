import pytest

from amph_tui import ScriptedLLM
from amph_tui.engine.assembly import fresh_keywords
from amph_tui.launch.catalog import sample_files
from amph_tui.launch.loading import load
from amph_tui.launch.sources import AgentSource
from amph_tui.launch.supplies import toolkit_tools
from tests.rig import Rig


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "own"


@pytest.fixture
def start(tmp_path, folder, monkeypatch):
    """Starts a sample as its file says, with scripted replies if any are given."""
    monkeypatch.setenv("AMPH_TOUR_DELAY", "0")

    def start(name, replies=None, *, past=(), wiring=None, **keywords):
        launch = load(AgentSource(sample_files()[name]), tmp_path).launch
        agent = launch.agent(llm=ScriptedLLM(replies) if replies else launch.llm)
        keywords = fresh_keywords(launch.keywords) | keywords
        keywords["tools"] = [*keywords.get("tools", []), *toolkit_tools(launch.toolkits, tmp_path)]
        return Rig(agent, past=past, wiring={"origin": {"folder": str(folder)}, **(wiring or {})}, **keywords)

    return start
