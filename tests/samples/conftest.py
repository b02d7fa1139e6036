import pytest

from amph_tui import ScriptedLLM
from amph_tui.engine.assembly import fresh_keywords
from amph_tui.loading.catalog import sample_files
from amph_tui.loading.loader import load
from amph_tui.loading.sources import AgentSource
from amph_tui.loading.toolsets import toolkit_tools
from tests.rig import Rig


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "own"


@pytest.fixture
def start(tmp_path, folder, monkeypatch):
    """Starts a sample as its file says, with scripted replies if any are given."""
    monkeypatch.setenv("AMPH_TOUR_DELAY", "0")

    def start(name, replies=None, *, past=(), setup=None, **keywords):
        launch = load(AgentSource(sample_files()[name]), tmp_path).launch
        agent = launch.agent(llm=ScriptedLLM(replies) if replies else launch.llm)
        keywords = fresh_keywords(launch.keywords) | keywords
        keywords["tools"] = [*keywords.get("tools", []), *toolkit_tools(launch.toolkits, tmp_path)]
        return Rig(agent, past=past, setup={"origin": {"folder": str(folder)}, **(setup or {})}, **keywords)

    return start
