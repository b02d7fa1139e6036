from amph_tui.journal.compare import compare, describe
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import AppliedChange
from tests.journal.stories import numbered, started, step, whole_run


def test_runs_that_differ_only_in_ids_and_times_are_alike():
    comparison = compare(whole_run("a"), whole_run("b"))
    assert (comparison.same, comparison.shared, comparison.causes, comparison.prompt_diff) == (True, 2, [], "")


def test_a_fork_shows_where_it_parts_and_why():
    edit = ev.ContextEdited(changes=[AppliedChange(field="goal", value="Count the barrels")])
    story = [started(), *step(0), ev.RunForked(parent="a", at=1), edit, *step(1, "nine", prompt="Barrels."), *step(2)]
    comparison = compare(whole_run("a"), numbered([*story, ev.RunFinished(status="finished", answer="Twelve")], "b"))
    assert (comparison.same, comparison.shared) == (False, 1)
    assert comparison.prompt_diff.endswith("-Be brief.\n+Barrels.\n ")
    totals = {total.name: total.change for total in comparison.totals + comparison.tools}
    assert (totals["tokens"], totals["cost"], totals["look_up"]) == ("+110", "+$0.0100", "+1")
    text = describe(comparison)
    for part in ("part at step 1", "fork of a", "set goal to “Count the barrels”", "→ nine", "- Seven\n+ Twelve"):
        assert part in text


def test_steps_line_up_again_after_an_extra_one():
    detour = numbered([started(), *step(0), *step(1, "lost", shelf=7), *step(2, "four", shelf=1)], "b")
    rows = compare(whole_run("a"), detour).rows
    assert [(row.a and row.a.number, row.b.number, row.same) for row in rows] == [
        ("0", "0", True),
        (None, "1", False),
        ("1", "2", True),
    ]


def test_a_shorter_run_and_another_ending_are_told_apart():
    assert "only a reached" in compare(whole_run("a"), whole_run("b", results=["three"])).parting
    assert "end differently" in compare(whole_run("a"), whole_run("b", answer="Eight")).parting


def test_a_difference_deep_in_a_long_result_is_shown():
    text = describe(compare(whole_run("a", ["x" * 5000 + "left"]), whole_run("b", ["x" * 5000 + "right"])))
    assert "xleft" in text and "xright" in text and len(text) < 2000


def test_the_ids_of_native_calls_do_not_make_requests_differ():
    def run(name, call):
        delta = [("step", "call"), f"{call} look_up {{}}", ("step", "tool"), f"{call} look_up", "three"]
        return numbered([started(), ev.ModelRequested(request=1, model="scripted", delta=delta)], name)

    assert compare(run("a", "c1"), run("b", "c2")).prompt_diff == ""
