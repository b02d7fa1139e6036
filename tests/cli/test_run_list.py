import csv
import json

import pytest

from tests.evals.conftest import desk  # noqa: F401

pytestmark = pytest.mark.usefixtures("desk")


def test_runs_are_headed_grouped_filtered_and_totalled(project):
    project.amph("run", "team.py", "Alone", "--set", "depth=2")
    project.amph(
        "eval", "team.py", project.cases({"goal": "First", "expected": "twelve"}, {"goal": "Second", "expected": "ten"})
    )
    heading, group, second, first, alone = project.amph("runs").stdout.splitlines()
    assert heading.split() == [
        "RUN",
        "STARTED",
        "STATUS",
        "AGENT",
        "MODEL",
        "STEPS",
        "TOKENS",
        "COST",
        "GOAL",
        "OR",
        "INPUT",
        "ANSWER",
    ]
    assert " eval " in group and group.endswith("1 passed") and "2 runs" in group
    assert first.startswith("  ") and first.endswith("✓ It is about twelve.") and "✗" in second
    assert "depth=2 Alone" in alone and "scripted" in alone
    assert [run["goal"] for run in project.report("runs", "SECOND", "--agent", "lea", "--since", "1h")] == ["Second"]
    assert len(project.report("runs", "--batch", group.split()[0], "-n", 1)) == 1
    assert "No run matches" in project.amph("runs", "--status", "failed").stderr
    tokens = sum(run["tokens"] for run in project.report("runs"))
    assert project.amph("runs", "--totals").stdout.split()[-3:] == ["3", f"{tokens:,}", "$0.00"]


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ("depth=deep", "valid integer"),
        ("dept=1", "Did you mean 'depth'"),
        ("tags=a", "as JSON"),
        ("depth", "FIELD=VALUE"),
    ],
)
def test_a_value_that_does_not_fit_its_field_starts_no_run(project, given, says):
    assert says in project.amph("run", "team.py", "--set", given, status=2).stderr
    assert project.report("runs") == []


def test_set_keeps_text_as_text_and_holds_in_a_resume(project):
    project.amph("run", "team.py", "File", "--set", "other=007", "--set", "verdict=a=b", status=3)
    assert 'price(ticker="007")' in project.amph("export", "last", "--format", "md").stdout
    project.amph("resume", "last", "--yes")
    assert project.report("runs")[0]["inputs"] == "other=007 verdict=a=b"


def test_a_batch_gives_the_final_fields(project):
    project.write("goals.csv", "goal,depth\nGo,2\n")
    (row,) = csv.DictReader(project.amph("batch", "team.py", "goals.csv", "--csv").stdout.splitlines())
    assert (row["depth"], row["verdict"]) == ("2", "buy")
    (result,) = json.loads(project.amph("batch", "--show", "last", "--json").stdout)
    assert (result["fields"], result["final_fields"]["verdict"]) == ({"depth": "2"}, "buy")
