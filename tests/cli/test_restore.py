"""Putting files back from the command line, after real commands."""

import json
import shutil
import sys

import pytest

from tests.cli.driver import APPEND, calls, finish, of_type, posix_only

pytestmark = posix_only

WITH_SHELL = """
KEYWORDS["toolkits"] = ["files", "shell"]

def keep(text: str) -> str:
    (run_folder() / "kept.txt").write_text(text)
    return "kept"

TOOLS.append(keep)
"""


def shell(command):
    return calls(("shell", {"command": command}))


@pytest.fixture
def work(project):
    project.write("work/a.txt", "first secret\n")
    steps = [shell("echo second > a.txt"), calls(("keep", {"text": "one"})), shell("rm *; touch junk")]
    project.agent(*steps, calls(("keep", {"text": "two"})), finish(), more=WITH_SHELL)
    return project.folder / "work"


def run(project, *more, **options):
    return project.events("run", "agent.py", "--workspace", "work", "--yes", *more, **options)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_each_step_records_what_it_changed_and_no_contents_are_exported(project, work):
    changed = [[(f["path"], f["area"], f["kind"]) for f in e["files"]] for e in of_type(run(project), "files_changed")]
    assert changed == [
        [("a.txt", "workspace", "changed")],
        [("kept.txt", "run_folder", "added")],
        [("a.txt", "workspace", "deleted"), ("junk", "workspace", "added")],
        [("kept.txt", "run_folder", "changed")],
    ]
    project.write("run.jsonl", export := project.amph("export", "last").stdout)
    assert "first secret" not in export and not (work / ".git").exists()
    project.amph("check", "run.jsonl")
    project.amph("delete", "last")
    project.amph("import", "run.jsonl")
    assert "not on this machine" in project.amph("restore", "last", "--at", 0, "--yes", status=2).stderr


def test_a_restore_shows_the_users_edits_asks_and_can_be_undone(project, work):
    run(project)
    project.write("work/mine.txt", "mine")
    refused = project.amph("restore", "last", "--at", 2, status=2).stderr
    assert "mine.txt  (changed outside the run since)" in refused and "bring back  a.txt\n" in refused
    assert set(contents(work)) == {"junk", "mine.txt"}
    project.amph("restore", "last", "--at", 2, "--yes")
    assert contents(work) == {"a.txt": "second\n"}
    project.amph("restore", "last", "--at", 0, "--yes")
    assert contents(work) == {"a.txt": "first secret\n"}
    project.amph("restore", "last", "--undo", 1, "--yes")
    assert contents(work) == {"junk": "", "mine.txt": "mine"}


def test_the_model_is_told_once_when_the_run_goes_on(project, work):
    run(project)
    project.amph("restore", "last", "--at", 2, "--yes")
    for goal in ("Again", "Once more"):
        project.events("resume", "last", "--follow-up", goal)
        assert project.requests[-1].count("put these files back as they were before step 2, and so before") == 1
        assert project.requests[-1].count('touch junk"}): a.txt, junk (removed)') == 1
    project.write("run.jsonl", project.amph("export", "last").stdout)
    project.amph("check", "run.jsonl")


def test_a_fork_restores_the_workspace_and_its_own_folder_and_outlasts_its_parent(project, work, amph_home):
    parent = run(project)[0]["run"]
    fork = project.events("fork", "last", "--at", 2, "--restore-files", status=3)[-1]["run"]
    assert contents(work) == {"a.txt": "second\n"}
    assert [contents(amph_home / "runs" / name / "files")["kept.txt"] for name in (parent, fork)] == ["two", "one"]
    project.amph("delete", parent)
    project.amph("restore", fork, "--undo", "--yes")
    assert contents(work) == {"junk": ""}
    project.amph("restore", fork, "--at", 0, "--yes")
    assert contents(work) == {"a.txt": "first secret\n"}
    project.amph("delete", fork)
    assert not list(amph_home.glob("checkpoints/*/"))


def test_a_restore_that_is_killed_part_way_is_reported_and_can_be_undone(project, work):
    run(project)
    project.write("work/junk", "mine")
    dies = "import os, amph_tui.rewind.restoring as r; r.write_atomically = lambda *a: os._exit(9)"
    command = [sys.executable, "-c", f"{dies}; from amph_tui.cli.main import main; main()"]
    project.amph("restore", "last", "--at", 0, "--yes", status=9, command=command)
    assert contents(work) == {}
    assert "cut off part-way" in json.dumps(of_type(project.events("resume", "last"), "warned"))
    project.amph("restore", "last", "--at", 0, "--yes")
    assert contents(work) == {"a.txt": "first secret\n"}
    project.amph("restore", "last", "--undo", "--yes")
    assert contents(work) == {"junk": "mine"}


def test_a_command_that_was_cut_off_by_a_kill_can_be_undone(project, work):
    knows_its_id = WITH_SHELL + "\nimport os\nos.environ['AGENT_PROCESS'] = str(os.getpid())\n"
    project.agent(shell("rm a.txt; kill -9 $AGENT_PROCESS; sleep 9"), finish(), more=knows_its_id)
    project.amph(
        "run", "agent.py", "--workspace", "work", "--yes", status=-9, command=[sys.executable, "-m", "amph_tui"]
    )
    events = project.events("resume", "last", commands=[{"type": "reject", "call": "c1"}])
    assert of_type(events, "files_changed")[0]["files"][0]["kind"] == "deleted"
    project.amph("restore", "last", "--at", 0, "--yes")
    assert contents(work) == {"a.txt": "first secret\n"}


def test_a_file_that_has_been_ignored_since_is_put_back_at_once(project, work):
    project.agent(shell("echo a.txt > .gitignore; echo second > a.txt"), finish(), more=WITH_SHELL)
    run(project)
    assert "outside the run" not in project.amph("restore", "last", "--at", 0, "--yes").stderr
    assert contents(work) == {"a.txt": "first secret\n"}
    project.amph("restore", "last", "--undo", "--yes")
    assert contents(work) == {"a.txt": "second\n", ".gitignore": "a.txt\n"}


def test_an_ignored_file_that_the_agent_wrote_is_named(project, work):
    project.write("work/.gitignore", ".env\n")
    project.agent(calls(("write_file", {"path": "./.env", "content": "new"})), finish(), more=WITH_SHELL)
    run(project)
    said = project.amph("restore", "last", "--at", 0, "--yes").stderr
    assert "Nothing can be put back" in said and ".env  (the agent wrote it, but it is ignored)" in said


def test_with_no_terminal_a_fork_undoes_the_users_own_edit_only_with_yes(project, work):
    run(project)
    project.write("work/mine", "mine")
    assert "--yes" in project.amph("fork", "last", "--at", 1, "--restore-files", status=2).stderr
    assert (work / "mine").exists()


def test_a_users_own_tool_is_covered(project):
    project.agent(calls(APPEND), calls(("append", {"text": "two"})), finish())
    project.amph("run", "agent.py")
    project.amph("restore", "last", "--at", 1, "--yes")
    assert project.lines() == ["one"]


def test_without_git_it_says_so_and_goes_on(project, work, monkeypatch):
    (tools := project.folder / "bin").mkdir()
    for name in ("rm", "touch"):
        (tools / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(tools))
    events = run(project)
    (warned,) = of_type(events, "warned")
    assert "git is not installed" in warned["text"] and events[-1]["status"] == "finished"


def test_checkpoints_can_be_switched_off(project, work, amph_home):
    assert not of_type(run(project, "--no-checkpoints"), "files_changed") and not (amph_home / "checkpoints").exists()
    assert "no checkpoint" in project.amph("fork", "last", "--at", 1, "--restore-files", status=2).stderr
