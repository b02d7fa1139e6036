"""How the runs in `format_1/` were recorded.

Commit 4175ba3 wrote those files, and they must never be recorded again with later code: they stand for the runs that
users already have. If a test of them fails, fix the code. The agents in `format_1/project/` must not change either.
Runs of a later release go into a folder of their own.

The command was `python -m tests.released.record_format_1`. It refuses to replace a recording.
"""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.cli.driver import Project, calls, finish, until
from tests.models.fake_server import FakeServer
from tests.released.stored import FOLDER, HOST, KEPT, SERVER, replace_in_database

MCP_SERVER = '''
from mcp.server.mcpserver import MCPServer

server = MCPServer("scales")

@server.tool(structured_output=False)
def tare(crate: str) -> str:
    """Weigh an empty crate."""
    return f"tare {crate}"

server.run()
'''


def wait_for(run, kind, count=1, **fields):
    """Like `expect`, but it also counts the events that have already come."""
    while len(found := [e for e in run.seen if e["type"] == kind and fields.items() <= e.items()]) < count:
        run.expect(kind)
    return found[count - 1]


def answer(run, prompt, text):
    run.send("answer", question=wait_for(run, "human_asked", prompt=prompt)["question"], text=text)


def decide(run, verdict="approve", **fields):
    run.send(verdict, call=run.expect("approval_requested")["call"], **fields)


def change(run, kind="edit", **fields):
    run.send(kind, **fields)
    event = next(event for event in run if event["type"] in ("context_edited", "command_refused"))
    assert event["type"] == "context_edited", event


def park(run):
    run.process.stdin.close()
    run.ends(3)


def sub_agent(project, server):
    run = project.start("run", "sub_agent.py")
    run.expect("tool_started", tool="weigh")
    run.kill()


def tasks(project, server):
    run = project.start("run", "tasks.py")
    answer(run, "Which dock?", "north")
    answer(run, "Which day?", "Monday")
    wait_for(run, "tool_started", 2, tool="weigh")
    run.kill()


def thread(project, server):
    run = project.start("run", "thread.py")
    answer(run, "Which dock?", "north")
    run.expect("tool_started", tool="weigh")
    run.kill()


def parallel_units(project, server):
    run = project.start("run", "parallel_units.py")
    wait_for(run, "tool_started", tool="ship")
    wait_for(run, "tool_finished", 4)
    wait_for(run, "model_requested", 5)
    wait_for(run, "unit_finished")
    run.kill()


def direct(project, server):
    run = project.start("run", "direct.py")
    run.expect("model_requested", request=4)
    run.kill()


def workflow(project, server):
    run = project.start("run", "workflow.py")
    answer(run, "Which dock?", "north")
    park(run)


def edits(project, server):
    run = project.start("run", "edits.py", "--skills", "skills", "--break", "cycle:6")
    run.expect("paused")
    for field, value in {
        "goal": "Pack shelf B",
        "observation": "The door is open.",
        "worker.instructions": "Pack gently.",
        "steps.0.result": {"shelves": ["B"]},
        "steps.1.content": "Reworded.",
        "steps.1.results.1": "restamped b",
        "steps.1.pinned": True,
        "steps.3.omitted": True,
        "steps.4.result": "restamped e",
        "history.working_memory_size": 3,
        "history.short_term_size": 7,
        "history.compress_threshold": 4,
        "history.compress": True,
        "skills.add": "spare/labelling",
        "skills.weighing": None,
        "skills.packing.description": "Use for fragile crates.",
        "skills.packing.content": "Use straw.",
        "skills.packing.disclosed": True,
        "orders.0.disclosed": True,
        "cognitive_history.0.disclosed": True,
        "tools.ship.enabled": False,
    }.items():
        change(run, field=field, value=value)
    change(
        run, changes=[{"field": "goal", "value": "Pack both orders", "scope": "run"}, {"field": "crates", "value": 9}]
    )
    for text in ("Use the south dock.", "Mind the step."):
        change(run, "note", text=text)
    change(run, field="run.notes.0", value="Use the north dock.")
    change(run, field="run.notes.1", value=None)
    for field, value in {"crates": 99, "skills.counting": None, "run.model": "openai/never-called"}.items():
        change(run, field=field, value=value)
        change(run, "undo")
    run.send("edit", field="crates", value=50, dry_run=True)
    run.expect("edit_previewed")

    run.send("step")
    run.expect("history_compressed")
    run.send("step")
    run.expect("decided")
    change(run, field="history.compressed_summary", value="A better summary.")
    run.send("step")
    run.expect("decided")
    run.send("rethink")
    run.expect("decision_dropped")
    run.send("resume")
    run.expect("model_requested")
    change(run, "note", text="Sent while the model thought.")
    project.write("edited", "")
    run.expect("approval_requested")
    run.send("rethink")
    run.expect("approval_requested")
    change(run, "note", text="Sent while a call was held.")
    park(run)


def memory(project, server):
    park(project.start("run", "memory.py"))


def fork(project, server):
    project.start("run", "fork.py").ends(0)
    run = project.start("fork", "last", "--at", 1)
    run.expect("paused")
    change(run, field="goal", value="Pack by sea")
    run.send("resume")
    park(run)


def errors(project, server):
    park(project.start("run", "errors.py"))


def typed(project, server):
    park(project.start("run", "typed.py"))


def rounds(project, server):
    run = project.start("run", "rounds.py", "--skills", "skills", "--break", "attempts", "--max-steps", 50)
    run.expect("paused")
    run.send("grant", attempts=1)
    decide(run, "reject", reason="Too much.")
    decide(run, arguments={"amount": 2})
    decide(run)
    run.expect("approval_requested")
    run.send("add_rule", rule={"effect": "deny", "tool": "stamp", "arguments": {"text": "den*"}})
    run.send("add_rule", rule={"effect": "allow", "tool": "pay", "arguments": {"amount": "4"}})
    park(run)


def at_breakpoint(project, server):
    run = project.start("run", "at_breakpoint.py", "--break", "tool:ship")
    run.expect("paused")
    run.kill()


def unknown_outcome(project, server):
    run = project.start("run", "unknown_outcome.py")
    run.expect("tool_started", arguments={"text": "first"})
    run.kill()
    run = project.start("resume", "last")
    run.send("reject", call=run.expect("outcome_unknown")["call"], reason="It went out.")
    run.expect("tool_started", arguments={"text": "second"})
    run.kill()
    park(project.start("resume", "last"))


def question(project, server):
    run = project.start("run", "question.py")
    answer(run, "Which dock?", "north")
    run.expect("human_asked", prompt="Which carrier?")
    park(run)


def action(project, server):
    park(project.start("run", "action.py", "--reply-style", "action"))


def late_tools(project, server):
    park(project.start("run", "late_tools.py"))
    project.write("scales.py", MCP_SERVER)
    project.write(
        "mcp.json", json.dumps({"mcpServers": {"scales": {"command": sys.executable, "args": ["scales.py"]}}})
    )
    run = project.start("resume", "last", "--mcp", "mcp.json")
    decide(run)
    decide(run)
    park(run)


def assistant(project, server):
    server.answers += [
        calls(("list_files", {}), ("search_files", {"text": "crates"})),
        calls(("read_file", {"pth": "stock.txt"})),
        calls(("read_file", {"path": "stock.txt", "start_line": "first"})),
        calls(("read_file", {"path": "stock.txt", "start_line": "1"})),
        finish("There are 9."),
        calls(("edit_file", {"path": "stock.txt", "old_text": "9", "new_text": "9 + 1"})),
        calls(("shell", {"command": "echo first >> log.txt"})),
        calls(("shell", {"command": "echo second >> log.txt"})),
    ]
    model = ("--model", "stand-in", "--base-url", server.url)
    project.start("run", "assistant", "How many crates are there?", "--workspace", "shop", *model).ends(0)
    run = project.start("resume", "last", "--follow-up", "Add one, and log it")
    decide(run)
    decide(run)
    park(run)


def phases(project, server):
    server.answers += [
        calls(("read_file", {"path": "goals.csv"})),
        finish("Four orders."),
        calls(("write_file", {"path": "report.txt", "content": "Four orders.\n"})),
    ]
    run = project.start("run", "phases.toml", "--model", "stand-in", "--base-url", server.url, "--break", "cycle:2")
    run.expect("paused")
    change(run, field="run.model", value={"name": "switched", "base_url": server.url})
    run.send("resume")
    park(run)


def batch(project, server):
    process = project.spawn(["batch", "batch.py", "goals.csv", "-j", 1, "--max-steps", 9], stdout=subprocess.DEVNULL)
    killed = until(lambda: [run["id"] for run in listed(project) if run["goal"] == "Third order" and run["steps"]])[0]
    until(lambda: '"tool_started"' in project.amph("export", killed).stdout.splitlines()[-1])
    process.kill()
    process.wait()


CASES = (
    *(sub_agent, tasks, thread, parallel_units, direct, workflow, edits, memory, fork, errors, typed, rounds),
    *(at_breakpoint, unknown_outcome, question, action, late_tools, assistant, phases, batch),
)
NAMES = {"fork": ["fork_parent", "fork"], "batch": ["batch_finished", "batch_parked", "batch_killed", "batch_queued"]}


def listed(project):
    return json.loads(project.amph("runs", "--json").stdout)[::-1]


def keep(name, text):
    (KEPT / name).parent.mkdir(exist_ok=True)
    (KEPT / name).write_text(text, encoding="utf-8")


def keep_database(path, placeholders, *statements):
    replace_in_database(path, placeholders)
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        for statement in (*statements, "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
            database.execute(statement)
    shutil.copyfile(path, KEPT / path.name)


def record(root, server):
    project, names = Project(shutil.copytree(KEPT / "project", root / "project")), []
    try:
        for case in CASES:
            print(case.__name__, flush=True)
            case(project, server)
            names += NAMES.get(case.__name__, [case.__name__])
            if (ledger := project.folder / "ledger.txt").exists():
                keep(f"ledgers/{case.__name__}.txt", ledger.read_text(encoding="utf-8"))
                ledger.unlink()
    finally:
        project.close()
    shutil.copytree(project.folder / "shop", KEPT / "shop_as_left")

    journal = root / "home" / "journal"
    with contextlib.closing(sqlite3.connect(journal / "runs.db")) as database:
        owner, process = database.execute("SELECT owner, process FROM amph_runs WHERE lease IS NOT NULL").fetchone()
    machine = {owner.split()[0]: f"user@{HOST}", process.split(" ", 2)[2]: HOST}
    placeholders = {str(root): FOLDER, server.root: SERVER} | machine
    # The leases of killed processes are made to have expired whatever the clock says.
    keep_database(
        journal / "runs.db",
        placeholders,
        "UPDATE amph_runs SET expires = 1 WHERE expires IS NOT NULL",
        "UPDATE amph_workers SET expires = 1",
        f"UPDATE amph_batches SET host = '{HOST}'",
    )
    keep_database(journal / "queue.db", placeholders)
    runs = dict(zip(names, listed(project), strict=True))
    keep("runs.json", json.dumps(runs, indent=1) + "\n")
    for name, run in runs.items():
        if run["status"] != "queued":
            keep(f"exports/{name}.jsonl", project.amph("export", run["id"]).stdout)


if __name__ == "__main__":
    if (KEPT / "runs.db").exists():
        sys.exit(f"{KEPT} already holds a recording, which must stay as it is.")
    with tempfile.TemporaryDirectory() as folder, FakeServer() as stand_in:
        home = str(Path(folder).resolve() / "home")
        kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        os.environ.clear()
        os.environ.update(kept, AMPH_HOME=home, HOME=home, RECORDING="1", PYTHONIOENCODING="utf-8")
        record(Path(folder).resolve(), stand_in)
