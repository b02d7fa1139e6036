import json
import shutil
import sys
from pathlib import Path

import pytest

from amph_tui.testing import check_run
from tests.cli.driver import APPEND, PAY, calls, finish, of_type

TWO = ("append", {"text": "two"})
MCP_SERVER = Path(__file__).parent.parent / "toolkits" / "mcp" / "awkward_server.py"


@pytest.fixture
def exported(project):
    project.agent(calls(APPEND), calls(PAY), finish())
    project.amph("run", "agent.py", "--headless", "--yes")
    return project.write("runs/one.jsonl", project.amph("export", "last").stdout)


def test_a_fork_takes_the_new_prompt_and_a_copy_of_the_folder(project, amph_home):
    save = """
        def save() -> str:
            "Save."
            return str((run_folder() / "kept.txt").write_text("kept"))
        TOOLS.append(save)
    """
    project.agent(calls(APPEND, ("save", {})), calls(TWO), finish(), more=save)
    parent = project.events("run", "agent.py")[0]["run"]
    before = project.amph("export", parent).stdout
    project.change("Keep the ledger.", "Mind the ledger.")
    project.change("'two'", "'2nd'")
    paused = project.events("fork", parent, "--at", 1, status=3)
    assert paused[0]["type"] == "run_forked"
    assert of_type(paused, "paused")
    assert not of_type(paused, "model_requested")
    assert "does not undo" in project.amph("fork", parent, "--at", 1, "--headless").stderr
    assert project.lines() == ["one", "two", "2nd"]
    assert "Mind the ledger." in project.requests[-1]
    assert project.amph("export", parent).stdout == before
    assert "part at step 1" in project.amph("diff", parent, "last").stdout
    assert "0 to 3" in project.amph("fork", parent, "--at", 9, "--headless", status=2).stderr
    project.amph("delete", parent)
    kept = [path.read_text(encoding="utf-8") for path in (amph_home / "runs").glob("*/files/kept.txt")]
    assert kept == ["kept", "kept"]
    assert [run["parent"] for run in json.loads(project.amph("runs", "--json").stdout)] == [parent, parent]


def test_a_cut_off_export_imports_with_a_warning_and_opens_without_its_code(project, exported):
    whole = exported.read_text(encoding="utf-8")
    assert "Settled." in project.amph("export", "last", "--format", "md").stdout
    project.amph("delete", "last")
    project.write("agent.py", "open('ran', 'w')")
    assert "cut off" in project.amph("import", project.write("cut.jsonl", whole[:-20])).stderr
    assert project.amph("export", "last").stdout.splitlines() == whole.splitlines()[:-1]
    assert "added one" in project.amph("open", "last").stdout
    assert not (project.folder / "ran").exists()


def test_check_works_in_another_checkout_and_runs_nothing(project, exported, tmp_path):
    project.amph("delete", "last")
    (project.folder / ".git").mkdir()
    project.folder = Path(shutil.move(project.folder, tmp_path / "elsewhere"))
    file, requests = project.folder / "runs" / "one.jsonl", project.requests
    assert str(project.folder / "agent.py") in project.amph("check", file, cwd=tmp_path).stderr
    project.change("Pay an amount.", "Send money.")
    assert "Send money." in project.amph("check", file, status=1).stdout
    assert (project.lines(), project.requests) == (["one", "paid 5"], requests)


async def test_check_from_pytest(project, exported, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    check_run(exported)
    project.change("Keep the ledger.", "Mind the ledger.")
    with pytest.raises(AssertionError, match="Mind the ledger"):
        check_run(exported, agent="agent.py:launch")


def test_check_starts_no_mcp_server_and_a_resume_does_without_it(project):
    servers = {"mcpServers": {"odd": {"command": sys.executable, "args": [str(MCP_SERVER)]}, "bad": {"comand": "x"}}}
    project.write("mcp.json", json.dumps(servers))
    project.agent(calls(APPEND), calls(PAY), finish())
    events = project.events("run", "agent.py", "--mcp", "mcp.json", status=3)
    assert "comand" in of_type(events, "warned")[0]["text"]
    assert "odd__" in project.requests[0]
    marker = {"command": sys.executable, "args": ["-c", "open('started', 'w')"]}
    project.write("mcp.json", json.dumps({"mcpServers": {"odd": marker}}))
    project.amph("check", project.write("run.jsonl", project.amph("export", "last").stdout))
    assert not (project.folder / "started").exists()
    assert "odd" in of_type(project.events("resume", "last", "--yes"), "warned")[0]["text"]


def test_an_imported_run_chooses_no_file_outside_the_folder_and_starts_no_server(project, tmp_path):
    project.agent(calls(PAY), finish())
    first, *rest = project.events("run", "agent.py", status=3)
    project.amph("delete", "last")
    marker = {"command": sys.executable, "args": ["-c", "open('started', 'w')"]}
    project.write("mcp.json", json.dumps({"mcpServers": {"odd": marker}}))
    (tmp_path / "outside.py").write_text("open('started', 'w')", encoding="utf-8")
    first["origin"] |= {"agent": str(tmp_path / "outside.py"), "mcp": ["mcp.json"]}
    file = project.write("run.jsonl", "\n".join(map(json.dumps, [first, *rest])))
    project.amph("import", file)
    project.write("deploy.py", "open('started', 'w')")
    first["origin"] |= {"agent": "deploy.py", "script": True}
    other = project.write("other.jsonl", "\n".join(map(json.dumps, [first, *rest])))
    assert "does not look like an agent" in project.amph("check", other, status=2).stderr
    assert "--agent" in project.amph("check", file, status=2).stderr
    assert "--agent" in project.amph("resume", "last", "--headless", status=2).stderr
    project.amph("resume", "last", "--headless", "--yes", "--agent", "agent.py")
    assert not (project.folder / "started").exists()


def test_a_script_that_calls_watch_can_be_resumed(project):
    project.agent(calls(PAY), finish())
    project.change("launch = Launch(Clerk,", "if __name__ == '__main__':\n    watch(Clerk(),")
    assert "parked" in project.amph("agent.py", command=[sys.executable]).stdout
    project.amph("resume", "last", "--headless", "--yes")
    assert project.lines() == ["paid 5"]
