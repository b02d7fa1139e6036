import random

import pytest

from amph_tui.config.options import RunOptions
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Approve, Edit, Note, Undo
from amph_tui.state import past_states
from amph_tui.state.forking import fork_events
from amph_tui.state.past_states import PastStates
from amph_tui.state.run_state import RunState
from tests.journal.stories import whole_run


@pytest.fixture(autouse=True)
def quick_tour(monkeypatch):
    monkeypatch.setenv("AMPH_TOUR_DELAY", "0")


def meddled_tour(client):
    """The tour, with old steps rewritten, an undo and a note while its call is held."""
    link = client.tour()

    def hear(events):
        for event in events:
            if isinstance(event, ev.ApprovalRequested):
                edits = [Edit(field="steps.1.content", value="Mine"), Edit(field="steps.4.content", value="Too")]
                for command in (*edits, Undo(), Note(text="Mind"), Approve(call=event.call)):
                    link.send(command)

    link.follow(hear)
    return client.store.events(link.run)


def test_every_state_equals_one_reduced_from_the_start_in_any_order(client, monkeypatch):
    events = meddled_tour(client)
    assert [event.type for event in events].count("context_edited") == 4
    for stride, most in ((1, 1000), (3, 1000), (2, 8)):
        monkeypatch.setattr(past_states, "MOST_COPIES", most)
        past = PastStates(stride)
        past.extend(events[:50])
        past.extend(events[50:])
        positions = [*range(10)] * 2
        random.Random(stride).shuffle(positions)
        states = [(steps, past.after(steps)) for steps in positions]
        for steps, state in states:
            assert state.steps == steps
            assert state == RunState.of(events[: past.cut(steps)])
        for done, kept in past._copies:
            assert kept == RunState.of(events[:done])


def test_a_position_is_what_a_fork_there_keeps(client):
    link = client.tour(RunOptions(yes=True))
    link.follow(lambda events: None)
    events, past = client.store.events(link.run), PastStates()
    past.extend(events)
    for steps in range(1, 10):
        assert past.cut(steps) == len(fork_events(events, steps, "fork")) - 1
    assert past.after(0).context.exposures["skills"] and not past.after(0).requests


def test_a_move_applies_few_events_however_long_the_run(monkeypatch):
    past, applied = PastStates(), []
    past.extend(whole_run(results=["x"] * 3000))
    apply = RunState.apply
    monkeypatch.setattr(RunState, "apply", lambda state, event: (applied.append(event), apply(state, event)))
    for steps in (3000, 2999, 1, 1500):
        applied.clear()
        assert len(past.after(steps).calls) == steps
        assert len(applied) < 1024
