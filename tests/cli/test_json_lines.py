import json

from tests.cli.driver import APPEND, PAY, calls, finish, of_type


def test_every_line_is_an_event_and_the_rest_goes_to_the_log(project, amph_home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    noisy = """
        print("while loading")
        def noisy() -> str:
            "Make noise."
            import logging
            print("printed", os.environ["OPENAI_API_KEY"]), logging.warning("logged"), os.write(1, b"raw\\n")
            subprocess.run([sys.executable, "-c", "import sys; sys.stderr.write('child' + sys.stdin.read())"])
            return "\\u2028\\x9b" + sys.stdin.read() + os.environ["OPENAI_API_KEY"]
        TOOLS.append(noisy)
    """
    project.agent(calls(("noisy", {})), calls(PAY), finish(), more=noisy)
    run = project.start("run", "agent.py")
    run.send("approve", call=run.expect("approval_requested")["call"])
    assert run.ends(0)["answer"] == "Settled."
    assert [event["seq"] for event in run.seen] == list(range(1, len(run.seen) + 1))
    assert run.seen[0]["type"] == "run_started"
    log = (amph_home / "runs" / run.seen[0]["run"] / "log.txt").read_text(encoding="utf-8")
    assert all(text in log for text in ("while loading", "printed", "logged", "raw", "child"))
    assert not [path for path in amph_home.rglob("*") if path.is_file() and b"sk-not-a-real" in path.read_bytes()]


def test_bad_commands_are_refused_and_piped_ones_come_before_the_first_step(project):
    project.agent(finish())
    commands = ["{", "", {"type": "pauze", "id": 7}, {"type": "edit", "field": "goal", "value": "Close it", "id": "e"}]
    events = project.events("run", "agent.py", commands=commands)
    assert [event.get("id") for event in of_type(events, "command_refused")] == [None, 7]
    assert of_type(events, "context_edited")[0]["id"] == "e"
    assert "Close it" in project.requests[0]


def test_it_parks_when_input_has_ended_and_takes_the_verdict_on_resume(project):
    project.agent(calls(PAY), finish())
    first = project.events("run", "agent.py", status=3)
    call = of_type(first, "approval_requested")[0]["call"]
    second = project.events("resume", "last", commands=[{"type": "approve", "call": call, "arguments": {"amount": 2}}])
    assert second[0]["seq"] == first[-1]["seq"] + 1
    assert project.lines() == ["paid 2"]
    assert len(project.requests) == 2


def test_exit_statuses(project):
    project.agent(calls(APPEND), calls(("append", {"text": "two"})), finish())
    assert project.events("run", "agent.py", "--max-steps", 1, status=4)[-1]["status"] == "exhausted"
    assert project.events("resume", "last", "--max-steps", 5)[-1]["status"] == "finished"
    assert project.lines() == ["one", "two"]
    assert project.events("run", "agent.py", commands=[{"type": "stop"}], status=1)[-1]["status"] == "stopped"
    assert "stopped" in project.amph("resume", "last", "--json", status=2).stderr
    project.change("await self.work", "1 / 0")
    end = project.events("run", "agent.py", status=1)[-1]
    assert "ZeroDivisionError" in end["reason"]
    assert "agent.py" in end["detail"]


def test_yes_is_not_inherited_by_a_resume(project):
    project.agent(calls(APPEND), calls(PAY), finish())
    project.events("run", "agent.py", "--yes", "--max-steps", 1, status=4)
    project.events("resume", "last", "--max-steps", 9, status=3)
    assert project.lines() == ["one"]


def test_a_second_console_attaches_and_its_verdict_counts(project):
    project.agent(calls(PAY), finish())
    owner = project.start("run", "agent.py")
    held = owner.expect("approval_requested")
    assert json.loads(project.amph("runs", "--json").stdout)[0]["status"] == "waiting"
    guest = project.start("open", held["run"][:5])
    guest.expect("approval_requested")
    guest.send("approve", call=held["call"])
    assert owner.expect("approval_resolved")["who"]
    owner.ends(0)
    assert guest.ends(0)["status"] == "finished"
    assert project.lines() == ["paid 5"]


def test_a_guest_with_no_more_commands_leaves_when_the_run_needs_a_person(project):
    project.agent(calls(PAY), calls(("pay", {"amount": 6})), finish())
    owner = project.start("run", "agent.py")
    first = owner.expect("approval_requested")["call"]
    assert "amph-tui open" in project.amph("open", "last", status=3).stderr
    *_, second = project.events("open", "last", commands=[{"type": "approve", "call": first}], status=3)
    assert (second["type"], second["arguments"]) == ("approval_requested", {"amount": 6})
    assert project.events("open", "last", commands=[{"type": "stop"}], status=1)[-1]["status"] == "stopped"
    owner.ends(1)
