import itertools

import pytest

from amph_tui import AmphibiousAutoma, CognitiveContext, CognitiveWorker, ScriptedLLM, think_unit, tool
from amph_tui.journal.attached import StoredRun
from amph_tui.journal.errors import StoreError
from amph_tui.journal.skimming import skim
from amph_tui.protocol import events as ev
from amph_tui.state.run_state import RunState
from tests.journal.stories import keep
from tests.rig import Rig, call, calls, finish, simple


def count(shelf: int) -> dict:
    if shelf % 7 == 0:
        raise LookupError("no such shelf")
    return {"crates": [shelf, 1.5, None, "é"]}


@tool(needs_approval=True)
def ship() -> str:
    return "shipped"


async def delegate() -> str:
    return await simple()(llm=ScriptedLLM([call("count", shelf=2), finish()])).arun(goal="Help", tools=[count])


class Clerk(AmphibiousAutoma[CognitiveContext]):
    main = think_unit(CognitiveWorker.inline("Count.", enable_reflection=True), max_attempts=45)

    async def on_agent(self, ctx):
        async with self.snapshot(goal="Outer"), self.snapshot(goal="Inner"):
            await self.main
        await self.main


def script():
    numbers = itertools.count()

    def reply(request):
        if request.purpose == "compress":
            return "So far, so good."
        unusual = {
            3: {"reflection": "Hm."},
            5: "no JSON",
            8: calls(call("count", shelf=1), call("count", shelf=2)),
            9: call("count", shelf=1),
            12: {"details": [{"field": "cognitive_history", "index": 1}]},
            16: call("ship"),
            20: call("delegate"),
            24: call("unknown"),
        }
        number = next(numbers)
        return unusual.get(number % 50, call("count", f"Shelf {number}", shelf=number))

    return ScriptedLLM(reply)


@pytest.fixture
async def events():
    rig = Rig(Clerk(llm=script()), goal="Count", tools=[count, ship, delegate])
    for verdict in ("reject", "approve"):
        held = await rig.next("approval_requested")
        rig.send("edit", field="steps.2.content", value=verdict)
        rig.send(verdict, call=held.call)
    await rig.task
    return rig.journal


def test_skimming_leaves_the_state_that_folding_does(store, events):
    keep(store, events)
    stored = store.events("r")
    assert {"history_compressed", "call_repeated", "context_opened", "step_changed"} <= {event.type for event in stored}
    for left in range(1, len(stored) + 50, 23):
        state = skim(store, "r", left)
        assert state == RunState.of(stored[: state.seq])
    assert skim(store, "r", 1).seq == [event for event in stored if isinstance(event, ev.CycleStarted)][-1].seq


def test_a_link_goes_on_from_where_it_skipped_to(store, events):
    keep(store, events)
    link = StoredRun(store, "r")
    state, heard = link.skip_ahead(), []
    link.follow(heard.extend)
    assert 0 < len(heard) < len(events) / 2
    for event in heard:
        state.apply(event)
    assert state == RunState.of(store.events("r"))


@pytest.mark.parametrize(
    "harm",
    [
        "DELETE FROM amph_events WHERE type = 'decided'",
        "UPDATE amph_events SET body = '{' WHERE type = 'decided'",
        "UPDATE amph_events SET body = '{}' WHERE type = 'model_replied'",
    ],
)
def test_damage_is_named(store, events, harm):
    keep(store, events)
    store.database.transact(lambda connection: connection.change(harm.replace("{", "{{").replace("}", "}}")))
    with pytest.raises(StoreError, match="damaged"):
        skim(store, "r")
