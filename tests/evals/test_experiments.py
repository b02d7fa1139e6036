import pytest

from tests.cli.driver import calls, finish
from tests.evals.test_eval import FILES


@pytest.mark.parametrize(
    "edit", [["--edit", "instructions=Be exact."], ["--note", "Be exact."], ["--edit", "goal=Be exact."]]
)
def test_forks_with_the_edit_are_compared_with_forks_without_it(desk, edit):
    desk.amph("run", "team.py")
    (parent,) = desk.report("runs")
    report = desk.report("experiment", "last", "--at", 1, "--repeat", 4, "--expected", "12.5", *edit)
    assert [each["pass_rate"] for each in report["variants"]] == [0, 1]
    assert report["against_first"][0]["p_value"] == pytest.approx(2 / 70)
    assert 0 < report["tokens"] < 8 * parent["tokens"] / 2
    (totals,) = desk.report("runs", "--totals")
    assert (totals["runs"], totals["tokens"]) == (9, parent["tokens"] + report["tokens"])


def test_it_says_first_what_may_run_again_and_each_fork_has_the_files_as_they_were(desk):
    desk.write("stamps.txt", "-")
    desk.agent(calls(("stamp", {})), calls(("stamp", {}), ("append", {"text": "x"})), finish(), more=FILES)
    desk.amph("run", "agent.py", "--break", "cycle:9")
    desk.write("scorers.py", "def two(run): return (run.workspace / 'stamps.txt').read_text() == '-xx'")
    done = desk.amph("experiment", "last", "--at", 1, "--repeat", 2, "--note", "Hm", "--scorer", "scorers.py:two")
    said = done.stderr.partition("Eval ")[0]
    assert "4 forks of" in said and "may run these again: stamp, append" in said and "tokens, $0.00" in said
    assert done.stdout.count("2 of 2") == 2 and desk.lines("stamps.txt") == ["-xx"]


def test_a_run_of_an_eval_keeps_its_case_and_the_edit_may_be_another_file(desk):
    report = desk.report("eval", "team.py", desk.cases({"goal": "A", "expected": "12.5"}))
    desk.write("exact.py", (desk.folder / "team.py").read_text(encoding="utf-8").replace("Ask, then", "Be exact and"))
    run = report["cases"][0]["runs"][0]["run"]
    report = desk.report("experiment", run, "--at", 0, "--repeat", 1, "--agent", "exact.py")
    assert [each["pass_rate"] for each in report["variants"]] == [0, 1]


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--at", "1", "--expected", "x"], "Give the edit to test"),
        (["--at", "1", "--note", "x"], "Say what counts as a pass"),
        (["--at", "1", "--expected", "x", "--edit", "depth=deep"], "The edit was refused. depth:"),
        (["--at", "2", "--expected", "x", "--note", "x"], "nothing left to do from step 2"),
        (["--at", "7", "--expected", "x", "--note", "x"], "step 0 to 2, not at 7"),
        (["--at", "0.1", "--expected", "x", "--note", "x"], "0.1 is under step 0"),
    ],
)
def test_an_experiment_that_could_show_nothing_is_refused_and_leaves_no_run(desk, flags, says):
    desk.amph("run", "team.py")
    assert says in desk.amph("experiment", "last", *flags, status=2).stderr
    assert len(desk.report("runs")) == 1


def test_last_passes_over_experiments_and_a_changed_source_is_named(desk):
    cases = desk.cases({"goal": "A", "expected": "12.5"})
    first = desk.report("eval", "team.py", cases)
    run = first["cases"][0]["runs"][0]["run"]
    flags = "experiment", "last", "--at", 1, "--repeat", 2, "--note", "Be exact."
    done = desk.amph(*flags)
    assert "changed after" not in done.stderr and "The repeats are all alike" in done.stdout
    desk.write("team.py", (desk.folder / "team.py").read_text(encoding="utf-8") + "# Changed.\n")
    said = desk.amph(*flags).stderr
    assert f"4 forks of {run}" in said and "team.py changed after that run" in said
    listed = desk.amph("runs", "--limit", 3).stdout
    assert "experiment" in listed and "3 of 4 runs" in listed
    assert (
        desk.report("eval", "team.py", cases, "--baseline", "last")["against_baseline"][0]["against"] == first["eval"]
    )


def test_a_baseline_says_when_it_has_only_errors_or_other_cases(desk):
    desk.write("scorers.py", "def broken(run): assert run.answer")
    cases = desk.cases({"goal": "A", "expected": "twelve"})
    assert "After asserts" in desk.amph("eval", "team.py", cases, "--scorer", "scorers.py:broken").stdout.replace(
        "\n", " "
    )
    report = " ".join(desk.amph("eval", "team.py", cases, "--baseline", "last").stdout.split())
    assert "Errors count as failures: 1 before and 0 after." in report
    other = desk.cases({"goal": "B", "expected": "twelve"})
    assert "has none of these cases" in desk.amph("eval", "team.py", other, "--baseline", "last").stderr


def test_a_required_field_is_asked_for_by_name(desk):
    said = desk.amph("run", "team.py:Analyst", "Go", "--model", "x", "--base-url", "http://127.0.0.1:9", status=2)
    assert "Analyst needs a value for ticker" in said.stderr and "--set ticker=VALUE" in said.stderr
