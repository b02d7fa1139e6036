import queue
import threading

import pytest

from amph_tui.fleet.jobs import Job, Jobs
from amph_tui.journal.attached import StoredRun
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Note, Pause
from tests.journal.stories import eventually, held, keep, started, whole_run, write


class Follower:
    def __init__(self, store, run="r1"):
        self.link, self.events = StoredRun(store, run), queue.SimpleQueue()
        self.thread = threading.Thread(target=self.link.follow, args=[lambda new: list(map(self.events.put, new))])
        self.thread.daemon = True
        self.thread.start()

    def next(self, kind):
        while not isinstance(event := self.events.get(timeout=60), kind):
            pass
        return event


@pytest.fixture
def writer(store):
    with store.claim("r1") as writer:
        write(writer, started(), *held())
        yield writer


def test_a_run_that_has_ended_is_delivered_whole_and_is_not_live(store):
    keep(store, whole_run())
    link, delivered = StoredRun(store, "r1"), []
    link.follow(delivered.extend)
    assert (delivered, link.live, link.owned) == (whole_run(), False, False)


def test_each_console_gets_its_own_id_back_and_nobody_elses(store, writer):
    one, other = Follower(store), Follower(store)
    one.link.send(Pause(id=1))
    (command,) = eventually(writer.commands)
    write(writer, ev.Paused(id=command.id, who=command.who))
    assert (one.next(ev.Paused).id, other.next(ev.Paused).id) == (1, None)
    one.link.close()
    one.thread.join()
    write(writer, ev.RunFinished(status="interrupted"))
    writer.release()
    other.thread.join()
    assert (other.next(ev.RunFinished).status, other.link.live) == ("interrupted", False)


def test_commands_keep_their_order(store, writer):
    link, heard = StoredRun(store, "r1"), queue.SimpleQueue()
    writer.listen(heard.put)
    for number in range(20):
        link.send(Note(text=str(number)))
    assert [heard.get(timeout=60).text for _ in range(20)] == [str(number) for number in range(20)]


def test_an_owner_that_vanishes_is_reported_and_so_is_what_it_never_took_up(store, writer):
    follower = Follower(store)
    follower.link.send(Pause(id="mine"))
    eventually(writer.commands)
    writer.release()
    assert "amph-tui resume r1" in follower.next(ev.Warned).text
    assert follower.next(ev.CommandRefused).id == "mine"


def test_a_parked_background_run_is_followed_until_no_more_commands_can_come(store, writer):
    write(writer, ev.RunFinished(status="parked"))
    writer.release()
    Jobs(store).add([Job("r1", "clerk", "", "{}")])
    follower = Follower(store)
    follower.next(ev.RunFinished)
    follower.link.send(Pause(id="mine"))
    follower.link.hang_up()
    with store.claim("r1") as woken:
        (command,) = eventually(woken.commands)
        write(woken, ev.RunResumed(), ev.Paused(id=command.id), ev.RunFinished(status="parked"))
    assert follower.next(ev.Paused).id == "mine"
    follower.thread.join()
