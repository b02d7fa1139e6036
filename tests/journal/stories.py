"""Runs written out event by event."""

import time

from amph_tui.models.base import Usage
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import ProposedCall, ResultData, StepData


def numbered(events, run="r1", after=0):
    return [
        event.model_copy(update={"run": run, "seq": seq, "time": 1_700_000_000 + seq / 7})
        for seq, event in enumerate(events, after + 1)
    ]


def started(goal="Count the crates"):
    return ev.RunStarted(agent="clerk", goal=goal, model="scripted")


def step(index, result="three", content="Look it up", prompt="Be brief.", cost=0.01, shelf=None):
    call = ProposedCall(call=f"c{index}", tool="look_up", arguments={"shelf": index if shelf is None else shelf})
    done = ResultData(**dict(call), result=result)
    return [
        ev.CycleStarted(cycle=index + 1),
        ev.ModelRequested(request=index + 1, model="scripted", delta=[("instructions", "system"), prompt]),
        ev.ModelReplied(request=index + 1, usage=Usage(input_tokens=100, output_tokens=10, cost=cost)),
        ev.CallsProposed(calls=[call], place=f"act {index}"),
        ev.ToolStarted(**dict(call)),
        ev.ToolFinished(call=call.call, success=True, result=result),
        ev.StepAdded(index=index, step=StepData(content=content, calls=[done])),
    ]


def held(call="c9", place="act 9"):
    data = ProposedCall(call=call, tool="ship", arguments={"crates": 3})
    return [ev.CallsProposed(calls=[data], place=place), ev.ApprovalRequested(**dict(data))]


def whole_run(run="r1", results=("three", "four"), answer="Seven", goal="Count the crates"):
    steps = [event for index, result in enumerate(results) for event in step(index, result)]
    return numbered([started(goal), *steps, ev.RunFinished(status="finished", answer=answer)], run)


def write(writer, *events):
    events = numbered(events, writer.run, writer.seq)
    writer.append(events)
    return events


def keep(store, events):
    with store.claim(events[0].run) as writer:
        writer.append(events)


def lapse(store, run):
    """Expire the lease, as if the owner's machine had been offline for too long."""
    lapsed = "UPDATE amph_runs SET expires = 0, process = NULL WHERE id = ?"
    store.database.run(lambda connection: connection.change(lapsed, run))


def eventually(condition, seconds=120):
    """Poll for something that another process does, which shows only in the store."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.02)
    return found
