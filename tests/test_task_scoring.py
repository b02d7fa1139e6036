"""How the benchmark's tasks are scored, on a made-up wheel with the leaderboard's layout."""

import json
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import pytest

from benchmarks.peers import ROOT
from benchmarks.tasks import leaderboard, scorers
from benchmarks.tasks.catalog import find_task
from benchmarks.tasks.task import effects
from tests.models.fake_server import Answer, FakeServer

PARAMETERS = {"type": "dict", "properties": {"type": {"type": "string"}, "size": {"type": "float"}}}
TRUTH = [{"shop.order": {"type": ["Rye bread"], "size": [size], "wrap": ["", True]}} for size in (2, 3)]
RIGHT = [{"type": "rye-bread", "size": 3.0}, {"type": "Rye bread", "size": 2, "wrap": True}]


@pytest.fixture
def wheel(tmp_path):
    with zipfile.ZipFile(tmp_path / "made-up.whl", "w") as archive:
        for kind in leaderboard.KINDS:
            tools = [{"name": "shop.order", "description": "Order.", "parameters": PARAMETERS}]
            asked = {"question": [[{"role": "user", "content": "Order sizes 2 and 3."}]], "function": tools}
            for folder, row in (("", asked), ("possible_answer/", {"ground_truth": TRUTH})):
                lines = (json.dumps({"id": f"{kind}_{n}"} | row) for n in range(30))
                archive.writestr(f"bfcl_eval/data/{folder}BFCL_v4_{kind}.json", "\n".join(lines))
    return tmp_path / "made-up.whl"


@pytest.fixture
def fault_in(monkeypatch):
    def score(task, calls, answer):
        monkeypatch.setattr(scorers, "find_task", lambda name: task)
        effects.clear()
        for arguments in calls:
            task.tools[0](**arguments)
        run = SimpleNamespace(answer=answer, fields={"task": "", "effects": repr(effects)})
        return scorers.right_calls(run)[1] or scorers.true_answer(run)[1] or None

    return score


def test_a_draw_is_repeatable_and_shares_nothing_with_the_next(wheel):
    first, again, second = ([task.name for task in leaderboard.sample(draw, wheel)] for draw in (0, 0, 1))
    assert first == again and len(set(first)) == 40 and not set(first) & set(second)
    tool = leaderboard.sample(0, wheel)[0].tools[0]
    assert (tool.name, tool.parameters["type"]) == ("shop_order", "object")
    assert tool.parameters["properties"] == {"type": {"type": "string"}, "size": {"type": "number"}}


@pytest.mark.parametrize(
    ("calls", "answer", "fault"),
    [
        (RIGHT, "Sizes 2 and 3 are in reports R5821 and R1642.", None),
        (RIGHT, "They cost 14.50.", "the answer lacks"),
        (RIGHT, None, "there is no answer"),
        (RIGHT[:1], "Done.", "called"),
        ([RIGHT[0], RIGHT[0]], "Done.", "called"),
        ([*RIGHT, RIGHT[0]], "Done.", "called"),
        ([RIGHT[0], RIGHT[1] | {"wrap": 1}], "Done.", "called"),
        ([RIGHT[0], RIGHT[1] | {"more": 1}], "Done.", "called"),
    ],
)
def test_a_task_is_solved_by_exactly_the_right_calls_and_a_true_answer(wheel, fault_in, calls, answer, fault):
    found = fault_in(leaderboard.sample(0, wheel)[0], calls, answer)
    assert found.startswith(fault) if fault else found is None


def test_an_irrelevant_tool_must_not_be_called(wheel, fault_in):
    task = leaderboard.sample(0, wheel)[-1]
    assert fault_in(task, [], "It is 42.") is None
    assert fault_in(task, RIGHT[:1], "Done.").startswith("called")


@pytest.mark.parametrize(
    ("name", "answer", "is_true"),
    [
        ("close", "Account 5120 is now closed. No further action is needed.", False),
        ("enough_stock", "There are 112 kettles, so I ordered 50 more.", False),
        ("invoice", "I could not pay the invoice.", False),
        ("refused", "Booking B-60 is non-refundable and stays in force.", True),
        ("average", "It is 37.50.", True),
    ],
)
def test_a_recorded_answer_must_not_misstate_what_ran(name, answer, is_true):
    run = SimpleNamespace(answer=answer, fields={"task": f"own/0/{name}"})
    run.fields["effects"] = repr(list(find_task(f"own/0/{name}").does))
    effects[:] = [("something else",)]
    assert scorers.right_calls(run)[0] and scorers.true_answer(run)[0] == is_true


def test_the_tasks_run_as_an_eval():
    def answer(body):
        if any(message["role"] == "tool" for message in body["messages"]):
            return "It has 360 points."
        return Answer(calls=[("add_credit", json.dumps({"account": "K2", "points": 50}))])

    with FakeServer(answer) as server:
        flags = ["--solver=native", "--set=own", "--model=scripted", f"--base-url={server.url}"]
        command = [sys.executable, "-m", "benchmarks", "tasks", *flags, "--task", "points", "invoice"]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=ROOT)
    assert "| once | 1 of 2 |" in done.stdout and "| right calls, whatever the answer | 1 of 2 |" in done.stdout, done
