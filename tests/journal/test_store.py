import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amph_tui.journal.store import RunBusyError, StoreError, UnknownRunError, open_store
from amph_tui.protocol import events as ev
from amph_tui.state.run_state import RunState
from tests.journal.stories import held, keep, numbered, started, step, whole_run, write

AWKWARD = "nul \0, ESC \x1b[2J, 100% ?, {now}, 'quotes', 日本語🙂"


def test_events_come_back_as_they_were_written(store):
    events = whole_run(results=[AWKWARD, {"deep": [1, 2.5, None, False, 2**70]}], goal=AWKWARD, answer=AWKWARD)
    with store.claim("r1") as writer:
        for event in events:
            writer.append([event])
    assert store.events("r1") == events
    assert store.events("r1", after=5) == events[5:]


def test_text_that_no_database_takes_does_not_stop_a_run(store):
    keep(store, numbered([started("half \ud83d a pair")]))
    assert store.events("r1")[0].goal == "half ? a pair"


def test_runs_are_listed_newest_first_with_their_totals(store):
    keep(store, whole_run("aa1"))
    keep(store, numbered([started("Second"), *step(0, cost=None), ev.RunForked(parent="aa1", at=1)], "aa2"))
    second, first = store.runs()
    assert (first.agent, first.goal, first.status, first.answer) == ("clerk", "Count the crates", "finished", "Seven")
    assert (first.steps, first.tokens, first.cost_text, first.owner) == (2, 220, "$0.0200", None)
    assert (second.status, second.parent, second.cost_text) == ("crashed", "aa1", "cost unknown")
    assert store.runs(1) == [second]


def test_a_run_is_named_by_id_prefix_or_last(store):
    with pytest.raises(UnknownRunError, match="no runs yet"):
        store.resolve("last")
    for run in ("ab", "abc", "abd", "x1"):
        keep(store, whole_run(run))
    assert [store.resolve(text) for text in ("ab", "abc", "x", "last")] == ["ab", "abc", "x1", "x1"]
    with pytest.raises(UnknownRunError, match="ab, abc, abd"):
        store.resolve("a")
    for text in ("", "%", "a_", "z", "\0"):
        with pytest.raises(UnknownRunError, match="no run"):
            store.resolve(text)


def test_a_claim_that_wrote_nothing_leaves_no_run(store):
    with store.claim("r1"):
        assert store.runs() == []
    assert not store.has("r1")


def test_a_gap_in_the_numbering_is_refused_whole(store):
    with store.claim("r1") as writer:
        events = whole_run()
        with pytest.raises(StoreError, match="Event 3 of run r1 is due"):
            writer.append(events[:2] + events[3:])
        assert store.events("r1") == []


def test_deleting_takes_one_run_and_waits_for_its_owner(store):
    keep(store, whole_run("kept"))
    with store.claim("r1") as writer:
        write(writer, started(), *held())
        with pytest.raises(RunBusyError):
            store.delete("r1")
    store.delete("r1")
    assert ([run.id for run in store.runs()], store.inbox()) == (["kept"], [])
    assert store.database.rows("SELECT count(*) FROM amph_events") == [(len(whole_run()),)]


def test_the_inbox_holds_what_waits_until_it_is_settled(store):
    with store.claim("r1") as writer:
        write(writer, started(), *held("c1"), *held("c2"), ev.HumanAsked(question="q1", prompt="Which dock?"))
        write(writer, ev.OutcomeUnknown(call="c2", tool="ship"))
        assert store.info("r1").status == "waiting"
        write(writer, ev.RunFinished(status="parked"))
    items = store.inbox()
    assert [(item.kind, item.id) for item in items] == [("approval", "c1"), ("unknown", "c2"), ("question", "q1")]
    assert (items[0].run.status, items[0].event.arguments) == ("parked", {"crates": 3})
    with store.claim("r1") as writer:
        write(writer, ev.RunResumed(), held("c1")[1], ev.HumanAnswered(question="q1", text="North"))
        assert [(item.id, item.since) for item in store.inbox()] == [(item.id, item.since) for item in items[:2]]
        write(writer, ev.DecisionDropped(reason="rethink", place="act 9"))
        assert (store.inbox(), store.info("r1").status) == ([], "running")


CALLS = st.sampled_from(["c1", "c2"])
HAPPENINGS = st.one_of(
    st.builds(ev.ApprovalRequested, call=CALLS, tool=st.just("t"), arguments=st.just({})),
    st.builds(ev.ApprovalResolved, call=CALLS, verdict=st.just("approved"), by=st.just("flag")),
    st.builds(ev.OutcomeUnknown, call=CALLS, tool=st.just("t")),
    st.builds(ev.ToolStarted, call=CALLS, tool=st.just("t"), arguments=st.just({})),
    st.builds(ev.Cancelled, call=st.none() | CALLS, place=st.sampled_from(["one", "two", "three"])),
    st.builds(ev.DecisionDropped, reason=st.just(""), place=st.sampled_from(["one", "two"])),
    st.sampled_from([ev.Paused(), ev.Resumed(), ev.RunResumed()]),
    st.sampled_from([ev.HumanAsked(question="q1", prompt="?"), ev.HumanAnswered(question="q1")]),
    st.sampled_from([ev.RunFinished(status=status) for status in ("finished", "parked", "failed")]),
)


def test_the_summary_agrees_with_the_folded_state_whoever_wrote_each_event(store):
    @settings(max_examples=25, derandomize=True, deadline=None, database=None)
    @given(st.lists(HAPPENINGS, min_size=4, max_size=12))
    def agrees(happenings):
        run = store.new_run_id()
        keep(store, numbered([started(), held("c1", "one")[0], held("c2", "two")[0]], run))
        for event in happenings:
            with store.claim(run) as writer:
                write(writer, event)
                state = RunState.of(store.events(run))
                assert store.info(run).status == state.status
                waiting = {item.id for item in store.inbox() if item.run.id == run}
                assert waiting == {call.call for call in state.held} | set(state.questions)

    agrees()


def test_threads_write_their_own_runs_at_once(store):
    def record(run):
        with store.claim(run) as writer:
            for event in whole_run(run):
                writer.append([event])

    runs = [f"t{number}" for number in range(8)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(record, runs))
    assert all(store.events(run) == whole_run(run) for run in runs)


def test_listing_runs_loads_nothing_heavy(tmp_path):
    with open_store(tmp_path) as store:
        keep(store, whole_run())
    program = (
        "import sys, pathlib; from amph_tui.journal.store import open_store;"
        "print(open_store(pathlib.Path(sys.argv[1])).runs()[0].answer, {'pydantic', 'psycopg'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True).split() == ["Seven", "set()"]
