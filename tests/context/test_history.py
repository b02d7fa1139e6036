import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amph_tui import ActionResult, ActionStepResult, CognitiveHistory, ScriptedLLM, Step
from amph_tui.context.history import memory_of


def filled(count, *sizes, **options):
    history = CognitiveHistory(*sizes, **options)
    for n in range(count):
        history.add(Step(content=f"thought {n}", result=f"result {n}"))
    return history


def headings(history):
    return [line for line in history.summary() if line[1].isalpha()]


@pytest.mark.parametrize(
    ("count", "sizes", "expected"),
    [
        (0, (), []),
        (4, (1,), ["[Short-term Memory (0-2)]", "[Working Memory (3-3)]"]),
        (30, (), ["[Long-term Pending (0-4)]", "[Short-term Memory (5-24)]", "[Working Memory (25-29)]"]),
    ],
)
def test_tiers(count, sizes, expected):
    assert headings(filled(count, *sizes)) == expected


def test_only_working_memory_shows_results():
    text = "\n".join(filled(3, 1).summary())
    assert "thought 0" in text and "result 1" not in text and "result 2" in text


async def test_compression_folds_pending_steps_and_deletes_none():
    assert not filled(34).needs_compression()
    history = filled(35)
    history.set_llm(ScriptedLLM(["the gist"]))
    assert await history.compress_if_needed()
    assert (history.compressed_count, history.summary()[0], len(history)) == (10, "[History Summary] the gist", 35)
    assert "result 0" in history.get_details(0)


def test_the_summary_stays_bounded_where_compression_never_succeeds():
    assert len(filled(2000).summary()) == len(filled(200).summary())


def test_each_result_has_its_own_budget_and_a_failure_always_shows():
    big = ActionStepResult(tool_id="1", tool_name="dump", tool_arguments={}, tool_result="HEAD" + "x" * 9000 + "TAIL")
    bad = ActionStepResult(tool_id="2", tool_name="pay", tool_arguments={}, tool_result=None, success=False, error="no")
    history = CognitiveHistory(1)
    history.add(Step(result=ActionResult(results=[big, bad])))
    text = "\n".join(history.summary())
    assert len(text) < 2300
    assert all(part in text for part in ("HEAD", "TAIL", "7,008 characters cut", "cognitive_history 0", "FAILED: no"))
    history.add(Step())
    assert "dump() ok; pay() FAILED" in "\n".join(history.summary())


def test_old_disclosures_give_way_to_new():
    history = CognitiveHistory(disclosure_budget=1000)
    for n in range(3):
        history.add(Step(result=str(n) * 400))
        history.reveal(n)
    assert list(history._revealed) == [1, 2]


def test_in_batches_the_summary_only_grows_between_demotions():
    assert headings(filled(14, demote_batch=10)) == ["[Working Memory (0-13)]"]
    assert headings(filled(15, demote_batch=10)) == ["[Short-term Memory (0-9)]", "[Working Memory (10-14)]"]


@settings(derandomize=True, database=None)
@given(st.integers(0, 80), st.integers(0, 9), st.integers(0, 30), st.integers(0, 90), st.integers(1, 12))
def test_every_step_is_in_exactly_one_tier(count, working, short_term, compressed, batch):
    history = filled(count, working, short_term, demote_batch=batch)
    history.compressed_count = compressed
    assert [index for tier in memory_of(history).tiers for index in tier] == list(range(count))
