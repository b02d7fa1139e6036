import copy

from amph_tui.protocol import events as ev
from amph_tui.protocol.records import ResultData, StepData
from amph_tui.state import packing
from amph_tui.state.run_state import RunState
from tests.journal.stories import whole_run


def test_old_views_are_packed_and_read_as_before(monkeypatch):
    events = whole_run(results=[{"n": number, "text": "é" * number} for number in range(200)])
    state = RunState.of(events)
    first = state.history.steps[0]._stored_data, state.calls[0]._stored_outcome, state.requests[1]._stored_asked
    assert {type(value) for value in first} == {packing.Packed}
    assert type(state.history.steps[-1]._stored_data) is StepData
    monkeypatch.setattr(packing, "PAGE", 10_000)
    unpacked = RunState.of(events)
    assert state == unpacked
    assert state.prompt(3) == unpacked.prompt(3)
    assert copy.copy(state.calls[0]) == unpacked.calls[0]


def test_a_packed_step_can_be_changed():
    state = RunState.of(whole_run(results=["x"] * 200))
    changed = StepData(content="Mine", calls=[ResultData(tool="count", success=False)])
    state.apply(ev.StepChanged(index=1, step=changed))
    assert (state.history.steps[1].data, state.history.steps[1].failed) == (changed, True)
    assert not state.history.steps[0].failed


def test_what_has_no_json_form_stays_as_it_is():
    odd = object()
    state = RunState.of(ev.StepAdded(index=n, step=StepData(result=n or odd)) for n in range(200))
    assert [step.data.result for step in state.history.steps] == [odd, *range(1, 200)]
