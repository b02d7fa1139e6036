import json

import pytest

from amph_tui.protocol.events import parse_event


def stored(**fields):
    return parse_event(json.dumps(fields))


@pytest.mark.parametrize(
    ("reason", "breakpoint", "at"),
    [
        ('Breakpoint tool:pay*: next it calls pay({"to": "a: b"})', "tool:pay*", 'calls pay({"to": "a: b"})'),
        ("Breakpoint tool: next it calls look({})", "tool:*", "calls look({})"),
        ("Breakpoint attempts: main is out of attempts", "attempts:*", "main"),
        ("Breakpoint cycle:2: cycle 2 begins", None, None),
    ],
)
def test_a_stored_pause_gets_its_breakpoint(reason, breakpoint, at):
    paused = stored(type="paused", cause="breakpoint", reason=reason)
    assert (paused.breakpoint, paused.at) == (breakpoint, at)


@pytest.mark.parametrize(
    ("status", "reason", "limit"),
    [
        ("exhausted", "The budget of 3 steps is spent.", "budget"),
        ("exhausted", "The unit budget used all its 2 attempts without finishing.", "attempts"),
        ("failed", "The budget file is missing.", None),
    ],
)
def test_a_stored_end_gets_its_limit(status, reason, limit):
    assert stored(type="run_finished", status=status, reason=reason).limit == limit


def test_a_stored_result_says_whether_its_outcome_is_unknown():
    cut_off = "Outcome unknown: this call may have happened, and was not run again. Timed out."
    assert stored(type="tool_finished", call="c1", success=False, error=cut_off).outcome_unknown
    assert not stored(type="tool_finished", call="c1", success=False, error="No such order.").outcome_unknown
