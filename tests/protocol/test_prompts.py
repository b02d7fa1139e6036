from hypothesis import given, settings
from hypothesis import strategies as st

from amph_tui.protocol import events as ev
from amph_tui.protocol.prompts import apply_delta, make_delta

texts = st.builds(str.__add__, st.sampled_from(["", "x" * 47, "x" * 48, "é" * 60]), st.text("ab", max_size=3))
lines = st.lists(texts | st.sampled_from([("goal", "user"), ("tools", "system")]), max_size=8)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(lines, lines)
def test_a_delta_gives_its_lines_back_through_json(base, wanted):
    stored = ev.dump_event(ev.ModelRequested(request=1, delta=make_delta(base, wanted)))
    assert apply_delta(base, ev.parse_event(stored).delta) == wanted


def test_a_line_that_changed_at_its_end_stores_only_the_end():
    opening = "A long line of reasoning, which a later prompt gives again with more. "
    assert make_delta(["other", opening + "Old"], [opening + "New"]) == [(1, len(opening), "New")]
