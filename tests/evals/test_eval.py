import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from amph_tui.client import RunClient
from tests.cli.driver import calls, finish, posix_only, until
from tests.journal.conftest import postgres  # noqa: F401
from tests.models.fake_server import FakeServer

EXACT = ('"Ask, then answer."', '"Ask, then answer. Be exact."', "team.py")


def results(report):
    return [[run["result"] for run in case["runs"]] for case in report["cases"]]


def test_each_kind_of_expectation_is_checked_and_the_rate_gates_the_exit(desk):
    cases = desk.cases(
        {"goal": "A", "expected": ["ABOUT  twelve"], "expected.verdict": "buy", "must_call": "pri*"},
        {"goal": "B", "expected": "12.5 \x1b<&", "expected_pattern": r"\d"},
        {"goal": "C", "expected.verdict": "sell", "must_call": "file_report", "must_not_call": "price"},
        {"goal": "D", "other": "NVK", "must_not_call": "file_report"},
    )
    report = desk.report("eval", "team.py", cases, "--repeat", 2, "--min-pass-rate", 0.5, "--junit", "out.xml")
    assert (report["pass_rate"], report["runs"], report["interval"]) == (0.5, 8, [0.15, 0.85])
    assert [case["pass_rate"] for case in report["cases"]] == [1, 0, 0, 1] and report["tokens"] > 0
    assert report["cases"][2]["runs"][0]["why"] == (
        'verdict is "buy", not "sell"; file_report was not called; price was called'
    )
    suite = ElementTree.parse(desk.folder / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), len(suite.findall("testcase/failure"))) == ("8", "4", 4)
    shown = desk.amph("eval", "--show", "last", "--min-pass-rate", 0.51, status=1)
    assert "4 of 8" in shown.stdout and "15% to 85%" in shown.stdout and "\x1b" not in shown.stdout
    assert "is 0.5, under 0.51" in shown.stderr
    log = RunClient(desk.folder).log_path(report["cases"][0]["runs"][0]["run"]).read_text(encoding="utf-8")
    assert log.count("looking up") == 2


def test_a_baseline_shows_what_moved_and_whether_it_could_be_chance(desk):
    cases = desk.cases(*({"goal": f"Q{n}", "expected": "12.5"} for n in range(9)), {"goal": "R", "expected": "about"})
    desk.report("eval", "team.py", cases)
    desk.change(*EXACT)
    (against,) = desk.report("eval", "team.py", cases, "--baseline", "last")["against_baseline"]
    assert (len(against["better"]), against["worse"], against["could_be_chance"]) == (9, ["R"], False)
    assert against["p_value"] == pytest.approx(22 / 1024)
    table = desk.amph("eval", "--show", "last").stdout
    assert "10% → 90%, with 9 cases better and 1 worse. The difference is unlikely to be chance" in table
    assert "worse   1/1 → 0/1  R" in table


def test_models_stand_side_by_side_and_a_judge_is_labelled_and_paid_for(desk):
    flips = iter(range(100))

    def answer(body):
        if body["model"] == "judge":
            return "It is rude.\n**FAIL**" if "Go away" in body["messages"][1]["content"] else "Kind enough. PASS"
        return "Hello there." if body["model"] == "good" or next(flips) % 2 else "Go away."

    desk.write("greeter.toml", 'instructions = "Greet."')
    cases = desk.cases({"goal": "Hi", "judge": "It is kind."})
    with FakeServer(answer) as server:
        flags = ["--model", "good", "--model", "moody", "--base-url", server.url, "--repeat", 2, "-j", 1]
        report = desk.report("eval", "greeter.toml", cases, *flags, "--judge", "judge")
    assert [(each["name"], each["pass_rate"]) for each in report["variants"]] == [("good", 1), ("moody", 0.5)]
    assert report["cases"][0]["flaky"] and report["against_first"][0]["could_be_chance"]
    assert report["cases"][0]["runs"][2]["why"].endswith("judge: It is rude")
    assert report["cases"][0]["runs"][2]["why"].startswith("model-judged by")
    assert report["tokens"] == 8 * 18 and any("Model-judged" in remark for remark in report["remarks"])


FILES = """
from amph_tui.toolkits import file_tools

def stamp() -> str:
    with (workspace_folder() / "stamps.txt").open("a") as file:
        file.write("x")
    return (workspace_folder() / "stamps.txt").read_text()

TOOLS += [stamp, *file_tools(".")]
"""
SCORER = """
def one_stamp(run):
    assert (run.workspace / "stamps.txt").read_text() == "-x"
    return (run.workspace / "new.txt").exists() and run.calls[0].result == "-x", "no new file"
"""


def test_each_run_has_its_own_copy_of_the_workspace_and_a_broken_scorer_can_be_mended(desk):
    desk.write("stamps.txt", "-")
    desk.agent(calls(("stamp", {})), calls(("write_file", {"path": "new.txt", "content": "x"})), finish(), more=FILES)
    desk.write("scorers.py", SCORER.replace("run.calls[0]", "run.cals[0]"))
    flags = ["--repeat", 3, "--yes", "--scorer", "scorers.py:one_stamp"]
    report = desk.report("eval", "agent.py", desk.cases({"goal": "Stamp"}), *flags)
    assert results(report) == [["error"] * 3] and 'scorers.py", line 4' in report["cases"][0]["runs"][0]["why"]
    asked = len(desk.requests)
    desk.write("scorers.py", SCORER)
    assert results(desk.report("eval", "--resume", "last")) == [["passed"] * 3] and len(desk.requests) == asked
    assert desk.lines("stamps.txt") == ["-"] and not (desk.folder / "new.txt").exists()


def test_a_held_call_parks_its_run_which_is_scored_once_it_has_ended(desk):
    report = desk.report("eval", "team.py", desk.cases({"goal": "File", "must_call": "file_report"}), status=3)
    assert (results(report), report["pass_rate"]) == ([["unfinished"]], 0)
    run = report["cases"][0]["runs"][0]["run"]
    assert "score    passed" in desk.amph("resume", run, "--yes").stdout
    assert desk.report("eval", "--show", report["eval"])["pass_rate"] == 1
    (desk.folder / "run.jsonl").write_text(desk.amph("export", run).stdout, encoding="utf-8")
    assert desk.amph("check", "run.jsonl").stdout.startswith("ok")


def test_a_case_answers_the_agents_questions(desk):
    desk.agent(calls(("request_human", {"prompt": "Which?"})), finish())
    report = desk.report("eval", "agent.py", desk.cases({"goal": "Ask", "human_reply": "The blue one"}))
    assert report["pass_rate"] == 1 and "The blue one" in desk.requests[-1]


@posix_only
def test_an_eval_survives_a_kill_and_needs_no_extra(desk):
    wait = """
    @tool(idempotent=True)
    def wait() -> str:
        Path("waiting").touch()
        while not Path("go").exists():
            time.sleep(0.01)
    TOOLS.append(wait)
    """
    desk.agent(calls(("append", {"text": "once"})), calls(("wait", {})), finish(), more=wait)
    cases = desk.cases({"goal": "A", "expected": "settled"}, {"goal": "B", "expected": "settled"})
    process = desk.spawn(["eval", "agent.py", cases, "-j", 1], stderr=subprocess.DEVNULL)
    until((desk.folder / "waiting").exists)
    process.kill()
    process.wait()
    (desk.folder / "go").touch()
    bare = [sys.executable, "-c", "import sys; sys.modules['dbos'] = None; from amph_tui.cli.main import main; main()"]
    assert json.loads(desk.amph("eval", "--resume", "last", "--json", command=bare).stdout)["pass_rate"] == 1
    assert desk.lines() == ["once", "once"]


@posix_only
def test_an_eval_runs_on_the_fleet_with_the_workers_own_scorer(desk, postgres, monkeypatch):  # noqa: F811
    monkeypatch.setenv("AMPH_DATABASE_URL", postgres.new_database())
    desk.write("scorers.py", "def here(run): return False")
    desk.write("theirs/scorers.py", "def here(run): return True")
    desk.spawn(["worker", "team.py", "--scorer", "theirs/scorers.py:here"], stderr=subprocess.DEVNULL)
    cases = desk.cases({"goal": "A", "expected": "twelve"}, {"goal": "B", "expected": "ten"})
    assert results(desk.report("eval", "team.py", cases, "--scorer", "scorers.py:here")) == [["passed"], ["failed"]]


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--min-pass-rate", "90"], "from 0 to 1"),
        (["--baseline", "nope"], "There is no eval 'nope'"),
        (["--scorer", "team.py:nope"], "has no function called 'nope'"),
        (["--scorer", "team.py"], "file.py:function"),
        (["--judge", "x"], "--judge has nothing to do"),
        (["--repeat", "30000"], "the limit for an eval is 20,000"),
        (["--junit", "no/such.xml"], "there is no folder"),
    ],
)
def test_a_faulty_option_is_refused_before_anything_is_queued(desk, flags, says):
    assert says in desk.amph("eval", "team.py", desk.cases({"goal": "A", "expected": "x"}), *flags, status=2).stderr
    assert desk.report("runs") == []


def test_a_run_saved_as_a_case_has_its_goal_and_fields(desk):
    desk.amph("run", "team.py", "Mine", "--set", "depth=3", "--set", 'tags=["a"]')
    (desk.folder / "cases.jsonl").write_bytes(b'\xef\xbb\xbf{"goal": "First", "expected": "about"}')
    desk.amph("case", "last", "cases.jsonl", "--expected", "12.5", "--expected-field", "verdict=buy")
    desk.amph("case", "last", "cases.jsonl", "--name", "as it went")
    report = desk.report("eval", "team.py", "cases.jsonl")
    assert results(report) == [["passed"], ["failed"], ["passed"]]
    assert (report["cases"][1]["goal"], report["cases"][1]["fields"]) == ("Mine", {"depth": 3, "tags": ["a"]})
    assert report["cases"][2]["must_call"] == ["analyst", "price"]
