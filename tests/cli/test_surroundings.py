"""What an agent with toolkits is told about where it works, and which skills it finds."""

import datetime
import json
import subprocess

from tests.cli.driver import PAY, calls, finish, of_type, posix_only

TOOLKITS = 'KEYWORDS["toolkits"] = ["files"]'


def skill(name, text="Do it.", more=""):
    return f"---\nname: {name}\ndescription: About {name}\n{more}---\n{text}\n"


def warnings(events):
    return "\n".join(event["text"] for event in of_type(events, "warned"))


def test_instructions_from_the_root_down_and_the_git_state_are_read_once(project):
    subprocess.run(["git", "init", "-qb", "trunk", "repo"], cwd=project.folder, check=True)
    for name in ("AGENTS.md", "repo/AGENTS.md", "repo/CLAUDE.md", "repo/app/CLAUDE.md", "repo/app/sub/AGENTS.md"):
        project.write(name, f"<{name}>")
    project.agent(calls(PAY), finish(), more=TOOLKITS)
    (read,) = of_type(project.events("run", "agent.py", "--workspace", "repo/app", status=3), "surroundings_read")
    assert list(read["sections"]) == ["environment", "git", "AGENTS.md", "app/CLAUDE.md"]
    first = project.requests[0]
    assert 0 < first.index("<repo/AGENTS.md>") < first.index("<repo/app/CLAUDE.md>") and first.count(".md>") == 2
    assert all(
        text in first for text in ("trunk", str(project.folder / "repo" / "app"), str(datetime.date.today().year))
    )
    project.write("repo/AGENTS.md", "Changed.")
    project.amph("resume", "last", "--yes")
    assert "<repo/AGENTS.md>" in project.requests[-1] and "Changed." not in project.requests[-1]
    project.write("run.jsonl", project.amph("export", "last").stdout)
    project.amph("check", "run.jsonl")


def test_an_empty_file_does_not_hide_the_next(project):
    project.write("AGENTS.md", "\n")
    project.write(".claude/CLAUDE.md", "Be nice.")
    project.agent(finish(), more=TOOLKITS)
    project.amph("run", "agent.py")
    assert "Be nice." in project.requests[0]


def test_an_agent_without_toolkits_is_told_nothing(project):
    project.write("AGENTS.md", "Be nice.")
    project.agent(finish())
    project.amph("run", "agent.py")
    assert "Be nice." not in project.requests[0]


@posix_only
def test_a_repository_can_neither_leak_a_file_nor_run_a_program(project):
    project.write("private", "top secret")
    project.write("repo/.gitattributes", "* filter=x")
    script = "git init -q; git add .; git config filter.x.clean 'touch ../ran; cat'"
    script += "; git config core.fsmonitor 'touch ../ran'"
    subprocess.run(
        ["bash", "-ec", f"{script}; touch .gitattributes; ln -s ../private AGENTS.md"],
        cwd=project.folder / "repo",
        check=True,
    )
    project.agent(finish(), more=TOOLKITS)
    assert "a link that leads out" in warnings(project.events("run", "agent.py", "--workspace", "repo"))
    assert "top secret" not in project.requests[0] and "?? AGENTS.md" in project.requests[0]
    assert not (project.folder / "ran").exists()


def test_skills_of_other_programs(project, amph_home):
    project.write(".agents/skills/twice/SKILL.md", skill("twice"))
    project.write(".claude/skills/twice/SKILL.md", skill("twice", "Otherwise."))
    project.write(".claude/skills/deploy/SKILL.md", skill("deploy", more="disable-model-invocation: true\n"))
    project.write(folder := amph_home / ".claude/skills/count/SKILL.md", skill("count", "Run scripts/count.sh"))
    project.write(folder.parent / "scripts/count.sh", "wc -l")
    project.agent({"details": [{"field": "skills", "index": 2}]} | finish())
    assert "Two skills are called 'twice'" in warnings(events := project.events("run", "agent.py"))
    assert "About count" in project.requests[0] and "About deploy" not in project.requests[0]
    assert f"relative to: {folder.parent}" in project.requests[1] and "About deploy" in json.dumps(events)
