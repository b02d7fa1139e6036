import json
import sys

import pytest

from amph_tui import ScriptedLLM
from amph_tui.client import RunClient
from amph_tui.config import model_choice
from amph_tui.config.options import RunOptions
from amph_tui.journal.transfer import export_jsonl
from amph_tui.state.run_state import RunState
from amph_tui.testing import check_run
from tests.cli.driver import APPEND, PAY, calls, finish
from tests.models.fake_server import FakeServer


def to_the_end(link):
    events = []
    link.hang_up()
    link.follow(events.extend)
    return RunState.of(events)


@pytest.fixture
def script(monkeypatch):
    """Replies for any model that is chosen by name."""
    replies = []

    def make_model(name, base_url):
        model = ScriptedLLM(lambda request: replies.pop(0))
        model.name = name
        return model

    monkeypatch.setattr(model_choice, "make_model", make_model)
    return replies


def test_launchs_model_ranks_between_the_flag_and_the_environment(project, client, script, monkeypatch):
    monkeypatch.setenv("AMPH_MODEL", "from-env")
    client.settings = RunClient(client.project).settings
    script += [calls(PAY), finish(), finish()]
    project.agent(finish())
    assert to_the_end(client.start(RunOptions("agent.py"))).model == "scripted"
    assert to_the_end(client.start(RunOptions("agent.py", model="from-flag"))).status == "parked"
    assert to_the_end(client.resume("last", RunOptions(yes=True))).model == "from-flag"
    project.agent(more="del KEYWORDS['llm']")
    assert to_the_end(client.start(RunOptions("agent.py"))).model == "from-env"


def test_a_workflow_needs_no_model(project, client):
    project.write(
        "flow.py",
        """
        from amph_tui import *
        class Flow(AmphibiousAutoma[CognitiveContext]):
            async def on_workflow(self, ctx):
                self.set_final_answer(str((yield ActionCall("list_files"))[0].result))
        launch = Launch(Flow, toolkits=["files"])
        """,
    )
    project.write("work/only.txt", "")
    options = RunOptions("flow.py", workspace=project.folder / "work")
    assert [consent.kind for consent in client.consents(options)] == ["agent"]
    state = to_the_end(client.start(options))
    assert state.model is None
    assert "only.txt" in state.finished.answer
    assert "flow.py" not in state.finished.answer


def test_a_toml_agent_has_phases_policies_tiers_and_skills(project, client, script):
    project.write("team/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nFold.")
    project.write(
        "team/a.toml",
        """
        goal = "Tidy up"
        instructions = "Be brief."
        model = "any"
        toolkits = ["files"]
        skills = ["skills"]
        tiers = { working_memory_size = 2 }
        policies = { reflection = true }
        [[phases]]
        name = "context"
        goal = "Look, in order to: {goal}"
        tools = ["list_files"]
        [[phases]]
        instructions = "Now report."
        policies = { rehearsal = true }
        """,
    )
    script += [finish("Looked."), {"rehearsal": "Fine."}, {"reflection": "Good."}, finish("Tidy.")]
    state = to_the_end(client.start(RunOptions("team/a.toml")))
    first, *_, last = ("\n".join(section.text for section in state.prompt(number)) for number in state.requests)
    assert "Look, in order to: Tidy up" in first
    assert "write_file" not in first
    assert all(text in last for text in ("Be brief.", "Now report.", "write_file", "Tidies.", "Fine.", "Good."))
    assert (state.finished.answer, state.history.shape.working_memory_size) == ("Tidy.", 2)


def test_skills_come_from_flag_project_workspace_and_home_and_stay_the_same_on_resume(project, client, amph_home):
    def skill(folder, name, description):
        project.write(folder / name / "SKILL.md", f"---\nname: {name}\ndescription: {description}\n---\nText.")

    home = amph_home / ".agents/skills"
    skill(project.folder / "given", "a", "flag")
    skill(project.folder / ".agents/skills", "b", "project")
    skill(project.folder / "work/.agents/skills", "w", "workspace")
    skill(home, "b", "shadowed")
    skill(home, "c", "home")
    project.write(home / "broken/SKILL.md", "no front matter")
    project.agent(calls(APPEND), calls(PAY), finish())
    options = RunOptions("agent.py", skills=(project.folder / "given",), workspace=project.folder / "work")
    state = to_the_end(client.start(options))
    assert [item.description for item in state.context.exposures["skills"]] == ["flag", "project", "workspace", "home"]
    assert "broken" in state.warnings[0].text
    skill(home, "d", "installed since")
    (home / "c/SKILL.md").unlink()
    assert to_the_end(client.resume("last", RunOptions(yes=True))).status == "finished"


def test_an_agent_from_the_list_is_asked_about_until_agreed_and_again_once_changed(project, client):
    project.agent(finish())
    (consent,) = client.consents(RunOptions("agent.py"))
    consent.grant()
    assert client.consents(RunOptions("agent.py")) == []
    project.change("Keep", "Burn")
    assert client.consents(RunOptions("agent.py"))[0].required


def test_a_link_that_is_closed_unfollowed_leaves_no_run_and_no_lease(project, client):
    project.agent(calls(PAY), finish())
    client.start(RunOptions("agent.py")).close()
    assert client.store.runs() == client.owned == []
    to_the_end(client.start(RunOptions("agent.py")))
    client.resume("last", RunOptions()).close()
    assert to_the_end(client.resume("last", RunOptions(yes=True))).status == "finished"


def test_a_resume_keeps_the_address_that_the_run_was_given(project, client):
    project.agent(more="del KEYWORDS['llm']")
    with FakeServer([calls(PAY), finish()]) as server:
        to_the_end(client.start(RunOptions("agent.py", model="tiny", base_url=server.url)))
        assert to_the_end(client.resume("last", RunOptions(yes=True))).finished.answer == "Settled."
    assert "paid" in json.dumps(server.bodies[1])


def test_a_password_in_base_url_is_used_and_never_recorded(project, client, monkeypatch):
    project.agent(more="del KEYWORDS['llm']")
    with FakeServer([calls(PAY), finish()]) as server:
        monkeypatch.setenv("BASE_URL", server.url.replace("//", "//me:open-sesame@"))
        client.settings = RunClient(client.project).settings
        to_the_end(client.start(RunOptions("agent.py", model="tiny")))
        state = to_the_end(client.resume("last", RunOptions(yes=True)))
    assert "Basic " in str(server.requests[-1].headers)
    assert "open-sesame" not in str(client.store.events(state.run))


def test_a_run_of_the_assistant_checks_without_touching_the_workspace(project, client, script):
    notes = project.write("notes.txt", "old\n")
    edit = {"path": "notes.txt", "old_text": "old", "new_text": "new"}
    script += [calls(("read_file", {"path": "notes.txt"})), calls(("edit_file", edit)), finish()]
    run = to_the_end(client.start(RunOptions("assistant", "Renew the notes", model="any", yes=True))).run
    assert project.lines("notes.txt") == ["new"]
    notes.unlink()
    check_run(project.write("run.jsonl", "\n".join(export_jsonl(client.store.events(run)))))
    assert not notes.exists()


def test_the_shell_gets_no_variable_that_holds_the_models_key(project, client, monkeypatch):
    monkeypatch.setenv("WORK_PASS", "not-a-real-key")
    command = f'"{sys.executable}" -c "import os; print(sorted(os.environ))"'
    with FakeServer([calls(("shell", {"command": command})), finish()]) as server:
        model = f"LLM('m', api_base={server.url!r}, api_key=os.environ['WORK_PASS'])"
        project.agent(more=f"KEYWORDS.update(llm={model}, toolkits=['shell'])")
        (call,) = to_the_end(client.start(RunOptions("agent.py", yes=True))).calls_by_id.values()
    assert "AMPH_HOME" in call.outcome.result
    assert "WORK_PASS" not in call.outcome.result
