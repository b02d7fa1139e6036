import shutil
from pathlib import Path

import pytest

from amph_tui import ScriptedLLM
from amph_tui.journal.store import open_store
from amph_tui.journal.transfer import read_export
from amph_tui.state.run_state import RunState
from tests.journal.format_1.agent import Packer, keywords
from tests.rig import Rig, finish

KEPT = Path(__file__).with_name("format_1")


@pytest.fixture
def old_store(tmp_path):
    (tmp_path / "journal").mkdir()
    shutil.copy(KEPT / "runs.db", tmp_path / "journal")
    with open_store(tmp_path) as store:
        yield store


def test_the_store_opens_and_agrees_with_the_export(old_store):
    (run,), (item,) = old_store.runs(), old_store.inbox()
    assert (run.agent, run.status, run.steps, item.event.arguments) == ("Packer", "parked", 3, {"crates": 9})
    events = old_store.events(run.id)
    assert events == read_export(KEPT / "run.jsonl").events
    state = RunState.of(events)
    assert state.history.shape.compressed_summary == "Three shelves hold nine crates."
    assert any("Use the north dock" in section.text for section in state.prompt(state.last_think))


async def test_the_run_still_resumes(old_store):
    with old_store.claim("r") as writer:
        agent = Packer(llm=ScriptedLLM(lambda request: finish("Shipped") if request.purpose == "think" else "So far."))
        rig = Rig(agent, past=old_store.events("r"), setup={"append": writer.append}, **keywords())
        rig.send("approve", call=old_store.inbox()[0].id)
        assert (await rig.end()).answer == "Shipped"
    assert [event.result for event in rig.of("tool_finished")] == ["9 shipped"]
