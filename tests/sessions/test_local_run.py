from amph_tui import ScriptedLLM
from amph_tui.engine.running import run_agent
from amph_tui.journal.store import open_store
from amph_tui.runtime.config import RunConfig, Services
from amph_tui.sessions import local_run
from tests.journal.stories import eventually
from tests.rig import call, finish, simple


def count(shelf: int) -> int:
    return shelf


def test_a_run_goes_a_bounded_way_ahead_of_a_follower_that_is_stuck(tmp_path, monkeypatch):
    monkeypatch.setattr(local_run, "BACKLOG", 100)
    agent = simple(max_attempts=50)(llm=ScriptedLLM([*(call("count", shelf=n) for n in range(40)), finish()]))
    deliveries = []

    def deliver(events):
        if not deliveries:
            eventually(lambda: len(link._undelivered) == 100 or link.finished)
        deliveries.append(events)

    with open_store(tmp_path) as store:
        writer = store.claim(store.new_run_id())
        link = local_run.LocalRun(
            writer, RunConfig(run=writer.run), Services(), (), lambda link: run_agent(agent, link.seam, tools=[count])
        )
        link.follow(deliver)
        heard = [event.seq for events in deliveries for event in events if event.type != "model_streamed"]
        assert heard == [event.seq for event in store.events(link.run)]
    assert len(deliveries[1]) == max(map(len, deliveries)) == 100
    assert link.finished.status == "finished"
