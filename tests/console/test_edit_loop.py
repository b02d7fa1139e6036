import pytest

from amph_tui.config.options import RunOptions
from amph_tui.console import watching
from amph_tui.protocol.commands import Edit
from tests.console.harness import console
from tests.console.team_project import client, on_team  # noqa: F401
from tests.models.fake_server import FakeServer

# ruff: noqa: F811


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.02)


async def test_one_key_runs_the_edited_source_with_the_same_goal_and_fields_also_after_a_load_error(client):
    file = client.project / "team.py"
    source = file.read_text(encoding="utf-8")
    async with on_team(client, (80, 24), goal="Mine", typed_fields={"depth": "3"}) as op:
        await op.sees("It is about twelve.")
        file.write_text(source + "\noops(", encoding="utf-8")
        await op.sees("team.py has changed since this run loaded.")
        await op.press("L")
        await op.sees("Fix the cause, then press L")
        file.write_text(source.replace("Ask, then answer.", "Be exact."), encoding="utf-8")
        await op.press("L")
        await op.sees("NVK is at 12.5.")
        await op.reaches("finished")
        assert (op.state.goal, op.state.context.fields["depth"]) == ("Mine", 3) and "has changed" not in op.text
    assert len(client.store.runs()) == 2


async def test_the_model_that_the_run_was_switched_to_is_kept_by_a_new_run_and_by_the_launcher(client):
    (client.project / "plain.toml").write_text('instructions = "Answer."\ngoal = "Hi"', encoding="utf-8")
    with FakeServer(lambda body: f"I am {body['model']}.") as server:
        options = RunOptions(agent="plain.toml", model="first", base_url=server.url, paused=True)
        async with console(lambda: client.start(options), client=client) as op:
            await op.reaches("paused")
            await op.run.ask(Edit(field="run.model", value="second"))
            await op.press("L", "L")
            await op.sees("I am second.")
            await op.reaches("finished")
            await op.press("ctrl+n")
            await op.sees(f"Prompts go to {server.url}")
            assert op.app.screen.query_one("#model").text == "second"


async def test_what_the_agent_prints_is_announced_and_can_be_read(client):
    async with on_team(client) as op:
        await op.reaches("finished")
        log = client.log_path(op.state.run)
        log.write_bytes(b"first \x1b[2J[bold]\n")
        await op.sees("o output")
        await op.press("o")
        await op.sees("first \\x1b[2J[bold]")
        log.write_bytes(log.read_bytes() + b"second \xff\n")
        await op.sees("second")
        await op.press("escape")
        await op.until(lambda: "o output" not in op.text)


async def test_the_launcher_offers_the_fields_and_names_a_bad_value(client):
    client.store.runs()
    (client.log_path("r").parent).mkdir(parents=True)
    async with console(client=client) as op:
        await op.sees("other = TLM")
        await op.press("tab", "tab")
        await op.replace("depth = deep")
        await op.press("enter", "y")
        await op.sees("The field depth cannot take that value")
        await op.replace('other = TLM\ndepth = 4\ntags = ["a b"]\nverdict =')
        await op.press("enter")
        await op.reaches("finished")
        assert op.state.origin["fields"] == {"depth": 4, "tags": ["a b"]}
