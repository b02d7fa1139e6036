"""The command, its environment and its upstream."""

import sys
from pathlib import Path

import pytest

from stand_ins import Reply
from tests.cli.driver import finish, posix_only

pytestmark = posix_only


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "Give the program's command"),
        (["--", "no-such-program"], "There is no command 'no-such-program'"),
        (["--", "python agent.py"], "without quotes"),
        (["--", "shop.py"], "-- python shop.py"),
        (["--", "DEBUG=1", "python"], "Set DEBUG before amph-tui"),
        (["--", "env", "OPENAI_BASE_URL=http://127.0.0.1:1", "true"], "would go around the gateway"),
        (["--reply-style", "native", "--", "true"], "for our own engine"),
        (["--model-option", "temperature=1", "--", "true"], "sets temperature itself"),
        (["--base-url", "nowhere", "--", "true"], "must be an http"),
        (["--detach", "--", "true", "--api-key=0123456789abcdef"], "holds a key"),
    ],
)
def test_a_bad_launch_names_its_cause_and_leaves_no_run(project, serve, arguments, said):
    assert said in project.amph("wrap", *arguments, status=2).stderr
    assert project.amph("runs", "--json").stdout.strip() == "[]"


def test_the_upstream_is_the_one_in_the_programs_env_file(project, serve, program, monkeypatch):
    server = serve([Reply("Done.")])
    monkeypatch.delenv("OPENAI_BASE_URL")
    (project.folder / ".env").write_bytes(f'\ufeffexport OPENAI_API_BASE="{server.url}/"\r\n'.encode())
    assert f"Requests go to {server.url}, as the file .env says." in project.amph("wrap", *program()).stdout
    assert len(server.requests) == 1


def test_a_resume_goes_back_to_its_server_and_flags_replace_the_server_and_model(project, serve, program, monkeypatch):
    server = serve([Reply("Done.")])
    project.amph("wrap", "--paused", "--model", "openai/gpt-5.4", *program(), status=3)
    monkeypatch.delenv("OPENAI_BASE_URL")
    project.amph("resume", "last")
    other = serve([Reply("Done.")])
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    project.amph("wrap", "--base-url", other.url, *program())
    assert [request.model for request in (*server.requests, *other.requests)] == ["gpt-5.4", "gpt-5.4-mini"]


def test_the_programs_own_start_up_and_arguments_are_kept(project, serve, program, monkeypatch):
    project.write("site/sitecustomize.py", "MARK = 'mine'")
    monkeypatch.setenv("PYTHONPATH", str(project.folder / "site"))
    command = program("import sitecustomize\nfinish([sitecustomize.MARK, sys.argv[1:], 'AMPH_HOOK_URL' in os.environ])")
    project.amph("wrap", *command, "--json", "--", "{goal}")
    assert project.lines("answer.txt") == ["['mine', ['--json', '--', '{goal}'], True]"]
    project.amph("wrap", "--no-hook", *command[1:], "--help")
    assert project.lines("answer.txt") == ["['mine', ['--help'], False]"]


def test_two_dashes_before_a_commands_own_arguments_mean_what_they_did(project, serve):
    project.amph("run", project.agent(finish()))
    file = project.write("run.jsonl", project.amph("export", "last").stdout)
    assert project.amph("check", "--", file).stdout.count("ok") == 1
    assert project.amph("check", file, "--", file).stdout.count("ok  ") == 2
    assert "wrapped no program" in project.amph("resume", "last", "--", sys.executable, status=2).stderr


def test_the_sample_ships_an_order(project, serve, frameworks):
    calls = [("get_order", {"order_id": 1042}), ("ship_order", {"order_id": 1042, "warehouse": "Nowhere"})]
    server = serve(
        [*(Reply(calls=[call]) for call in calls), Reply(calls=[("ship_order", SHIPMENT)]), Reply("Shipped.")]
    )
    project.amph("wrap", "--", frameworks, Path(__file__).parents[2] / "sample_agents/wrapped/shipping.py")
    assert "cannot fill order 1042" in server.requests[2].text
    assert [SHIPMENT["warehouse"] in line for line in project.lines("dispatches.txt")] == [True]


SHIPMENT = {"order_id": 1042, "warehouse": "Leeds"}


def test_an_env_file_cannot_lead_around_the_gate_and_its_keys_stay_out_of_the_log(project, serve, program, amph_home):
    server = serve([Reply(calls=[("refund", {"order": 7, "amount": 40})])])
    project.write(".env", f"OPENAI_BASE_URL={server.url}\nSHOP_API_KEY=only-in-the-file-0123\n")
    command = program(
        "import dotenv\ndotenv.load_dotenv('.env', override=True)\nprint(os.environ['SHOP_API_KEY'])\nagent()"
    )
    project.amph("wrap", "--rehearse", *command, status=3)
    assert project.lines() == [] and "only-in-the-file" not in next(amph_home.rglob("log.txt")).read_text()


def test_another_providers_model_is_said_to_stay_at_the_same_server(project, serve, program):
    server = serve([Reply("Done.")])
    assert f"still go to {server.url}" in project.amph("wrap", "--model", "anthropic/claude-x", *program()).stdout
    assert server.requests[0].model == "anthropic/claude-x"
