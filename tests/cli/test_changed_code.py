"""A resume takes the run's own inputs, and a run that a change has stopped has a way on."""

import json
import re
import shlex

import pytest

from tests.cli.driver import APPEND, PAY, calls, finish, of_type

FIELDS = """
    import uuid
    from pydantic import Field

    class Books(CognitiveContext):
        rid: str = ""
        tests_pass: str = Field("", json_schema_extra={"display": False})
        took: float = Field(0, json_schema_extra={"display": False, "check": False})

    class Clerk(Clerk, AmphibiousAutoma[Books]):
        async def on_agent(self, ctx):
            await super().on_agent(ctx)
            ctx.tests_pass, ctx.took = "buy", time.time()

    KEYWORDS["rid"] = str(uuid.uuid4())
"""


def park(project, more=""):
    project.agent(calls(APPEND), calls(PAY), finish(), more=more)
    project.amph("run", "agent.py", status=3)


def advised(stopped, which=0):
    return shlex.split(re.findall(r"amph-tui (.*)", stopped.stdout)[which])


def export(project):
    return project.write("run.jsonl", project.amph("export", "last").stdout)


def test_a_resume_a_fork_and_a_check_take_the_recorded_inputs(project):
    project.agent(calls(APPEND), calls(PAY), finish(), more=FIELDS)
    project.change('goal="Settle the account"', 'goal=f"Report at {time.time()}"')
    project.amph("run", "agent.py", status=3)
    project.change("A clerk for tests", "A clerk")
    assert "keeps the goal, rid that it began with" in project.amph("resume", "last", "--yes").stdout
    project.amph("check", export(project))
    assert "kept, though" not in project.amph("fork", "last", "--at", 2).stdout
    assert len({re.search(r"Report at \S+", request)[0] for request in project.requests}) == 1
    assert project.lines() == ["one", "paid 5"]


def test_a_goal_that_is_edited_in_the_source_counts_for_a_fork_and_a_check_but_not_for_a_resume(project):
    park(project)
    project.change("Settle the account", "Close the account")
    project.amph("resume", "last", "--yes")
    assert "Settle the account" in project.requests[-1]
    project.amph("check", export(project), status=1)
    project.amph("fork", "last", "--at", 1, status=3)
    project.amph("resume", "last", "--yes")
    assert "Close the account" in project.requests[-1]


def test_after_a_typo_is_fixed_the_advice_goes_on_from_the_current_step(project):
    park(project)
    project.change("Add a line to the ledger", "Add one line to the ledger")
    stopped = project.amph("resume", "last", status=1)
    assert "--accept-changes" in project.amph("resume", "last", "--json", status=1).stderr
    assert "--at 0" not in stopped.stdout and "nothing that has finished runs again" in stopped.stdout
    assert "kept, though made with other tools" in project.amph(*advised(stopped), status=3).stdout
    project.change("Add one line", "Remove one line")
    project.amph("resume", "last", status=1)
    project.change("Remove one line", "Add one line")
    project.amph("resume", "last", "--yes")
    assert (project.lines(), len(project.requests)) == (["one", "paid 5"], 3)
    project.amph("check", export(project))


def test_for_a_clock_in_the_instructions_the_message_names_once(project):
    project.agent(calls(APPEND), calls(PAY), finish())
    project.change('inline("Keep the ledger.")', 'inline(f"It is {time.time()}.")')
    project.amph("run", "agent.py", status=3)
    stopped = project.amph("resume", "last", status=1)
    assert "self.once(" in stopped.stdout
    project.amph(*advised(stopped), "--yes")
    assert project.lines() == ["one", "paid 5"]


def test_after_the_steps_have_changed_the_advice_names_what_has_run_and_repeats_none_of_it(project):
    park(project)
    project.change("        await self.work", '        await self.once(append, "first")\n        await self.work')
    stopped = project.amph("resume", "last", status=1)
    assert "These ran after that: append." in stopped.stdout
    project.amph(*advised(stopped), "--yes")
    for again in (advised(stopped), ["resume", advised(stopped)[1]]):
        assert "already goes on in the fork" in project.amph(*again, "--yes", status=2).stderr
    assert project.lines() == ["one", "first", "paid 5"]


ITEM = """
    from pydantic import Field

    class Books(CognitiveContext):
        item: str = Field("", description="The invoyce")

    class Clerk(Clerk, AmphibiousAutoma[Books]):
        async def on_agent(self, ctx):
            ctx.item = open("item.txt").read()
            await super().on_agent(ctx)
"""


def test_accepting_a_typo_does_not_accept_other_data(project):
    project.write("item.txt", "b")
    park(project, ITEM)
    project.change("invoyce", "invoice")
    assert advised(project.amph("resume", "last", status=1))[-1] == "--accept-changes"
    project.write("item.txt", "a")
    stopped = project.amph("resume", "last", "--accept-changes", status=1)
    assert [advised(stopped, which)[-1] for which in (0, 1)] == ["--skip-finished", "--keep-results"]
    project.amph(*advised(stopped, 1), "--yes")
    assert (project.lines(), len(project.requests)) == (["one", "paid 5"], 3)


@pytest.mark.parametrize("edit", [("Report at", "Summary at"), ("{5000}", "{6000}")])
def test_a_computed_goal_that_is_reworded_fails_a_check(project, edit):
    project.agent(finish())
    project.change('goal="Settle the account"', 'goal=f"Report at {time.ctime()} on ${5000}"')
    project.amph("run", "agent.py")
    file = export(project)
    project.change(*edit)
    assert "+" in project.amph("check", file, status=1).stdout


PLACES = """
    from pathlib import Path
    from pydantic import Field

    class Books(CognitiveContext):
        data: Path = Field(Path(), json_schema_extra={"display": False})
        note: str = ""
        token: str = Field("", json_schema_extra={"display": False})

    class Clerk(Clerk, AmphibiousAutoma[Books]):
        async def on_agent(self, ctx):
            assert ctx.token == ctx.data.read_text()
            await self.once(os.path.exists, ctx.data)
            await super().on_agent(ctx)

    KEYWORDS["data"] = Path(__file__).parent / "token.txt"
    KEYWORDS["note"] = f"See {KEYWORDS['data']}"
    KEYWORDS["token"] = KEYWORDS["data"].read_text()
"""


def test_a_check_passes_in_another_checkout_with_another_token(project):
    project.write("token.txt", "old")
    project.agent(finish(), more=PLACES)
    project.amph("run", "agent.py")
    export(project)
    project.folder = project.folder.rename(project.folder.with_name("chéckout"))
    project.write("token.txt", "new")
    project.amph("check", "run.jsonl")


def test_a_plain_fork_names_the_tools_that_may_run_again(project):
    park(project)
    assert "may run again: append" in project.amph("fork", "last", "--at", 0, status=3).stderr


def test_check_compares_the_final_fields_and_only_warns_for_format_1(project):
    project.agent(finish(), more=FIELDS)
    project.amph("run", "agent.py")
    file = export(project)
    project.amph("check", file)
    project.change('"buy"', '"sell"')
    changed = project.amph("check", file, status=1).stdout
    assert '-tests_pass: "buy"\n+tests_pass: "sell"' in changed and "took" not in changed

    first, *rest = map(json.loads, file.read_text(encoding="utf-8").splitlines())
    assert first["format"] == 5
    rid = of_type(rest, "context_changed")[2]["value"]
    project.change("str(uuid.uuid4())", repr(rid))
    old = {name: value for name, value in first.items() if name not in ("version", "inputs")} | {"format": 1}
    project.write("run.jsonl", "\n".join(map(json.dumps, [old, *rest])))
    assert "The field tests_pass ends with another value" in project.amph("check", file).stderr
