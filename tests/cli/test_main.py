import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from amph_tui.cli import screen
from amph_tui.cli.main import COMMANDS, cli
from amph_tui.cli.printing import cells, clip
from tests.cli.driver import calls, finish, of_type, posix_only
from tests.models.fake_server import FakeServer, Fault


@pytest.fixture
def invoke(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    return lambda *arguments, **options: CliRunner().invoke(cli, arguments, prog_name="amph-tui", **options)


@pytest.mark.parametrize("name", [name for group in COMMANDS.values() for name in group])
def test_every_command_has_help(invoke, name):
    assert f"Usage: amph-tui {name}" in invoke(name, "--help").output


@pytest.mark.parametrize("arguments", [["--help"], ["runs"], ["run", "--help"], ["--version"]])
def test_quick_commands_load_nothing_heavy(project, arguments):
    imports = project.amph(*arguments, command=[sys.executable, "-X", "importtime", "-m", "amph_tui"]).stderr
    assert not {"pydantic", "textual", "litellm", "rich", "dbos"} & {line.split()[-1] for line in imports.splitlines()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rnu"], "Did you mean 'run'?"),
        ([], "needs a terminal"),
        (["run", "asistant"], "Did you mean 'assistant'?"),
        (["run", "assistant", "fix", "it"], "in quotes: 'fix it'"),
        (["run", "gone.py"], "no agent file"),
        (["run", "assistant", "--break", "cycle:x"], "cycle:N"),
        (["run", "assistant", "--max-cost", "nan"], "amount"),
        (["run", "assistant", "--json", "--headless"], "Choose one"),
        (["run", "assistant", "--model-option", "temprature=0"], "'--model-option': temprature: there is no such"),
        (["doctor", "--base-url", "", "--model-option", "api_base=http://127.0.0.1:1"], "base URL is given twice"),
        (["--model-option", "seed=1", "run", "assistant"], "Put --model-option after run"),
        (["resume", "last"], "no runs yet"),
        (["export", "../x"], "no run '../x'"),
        (["new", "amph.toml"], "another meaning"),
    ],
)
def test_wrong_usage_exits_2_with_the_cause(invoke, arguments, message):
    result = invoke(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_completion_offers_commands_and_agents(invoke):
    assert "_AMPH_TUI_COMPLETE" in invoke("completion", "zsh").stdout
    for words, offered in (("amph-tui res", "resume\nplain,restore"), ("amph-tui run ass", "assistant")):
        asking = {"_AMPH_TUI_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        assert invoke(env=asking).stdout.strip() == f"plain,{offered}"


def test_wide_text_is_clipped_by_cells():
    assert cells(clip("日本語テスト🙂", 8)) <= 8
    assert clip("日本語テスト🙂", 14) == "日本語テスト🙂"


def test_new_agents_work_through_a_base_url(project, monkeypatch):
    monkeypatch.setenv("API_KEY", "key-for-the-test")
    project.amph("new", "word counter")
    project.amph("new", "reader", "--toml")
    assert "already exists" in project.amph("new", "reader.toml", status=2).stderr
    script = [calls(("count_words", {"text": "a b"})), finish("2"), calls(("list_files", {})), finish(), finish("Done")]
    with FakeServer(script, pages={"/v1/models": {"data": [{"id": "tiny"}]}}) as server:
        counted = project.events("run", "word counter.py", "--base-url", server.url)
        monkeypatch.setenv("BASE_URL", server.url)
        monkeypatch.setenv("MODEL_NAME", "other")
        read = project.events("run", "reader.toml", "Find the tests")
    assert of_type(counted, "tool_finished")[0]["result"] == 2
    assert "reader.toml" in of_type(read, "tool_finished")[0]["result"]
    assert "Find the tests" in of_type(read, "phase_entered")[0]["goal"]
    assert [body["model"] for body in server.bodies] == ["tiny"] * 2 + ["other"] * 3
    assert "key-for-the-test" in str(server.requests[-1].headers)
    assert "key-for-the-test" not in json.dumps(counted + read)


def test_doctor_names_each_fault(project):
    assert "FAULT" not in project.amph("doctor", "--offline", "--model", "openai/any").stdout
    project.write("amph.toml", 'thme = "light"')
    project.write("amph-rules.toml", '[[rules]]\neffect = "permit"\ntool = "x"')
    project.write(".agents/skills/a/SKILL.md", "---\nname: a\n---\n")
    project.write("mcp.json", json.dumps({"mcpServers": {"gone": {"command": "no-such-program"}}}))
    with FakeServer([Fault(401)]) as server:
        model = ["--model", "m", "--base-url", server.url, "--model-option", "seed=1"]
        found = project.amph("doctor", "--mcp", "mcp.json", *model, status=1).stdout
    assert server.bodies[0].items() >= {"seed": 1, "max_tokens": 16}.items()
    faults = [line.split()[1] for line in found.splitlines() if line.startswith("FAULT")]
    assert faults == ["settings", "rules", "model", "skills", "MCP"]
    assert "amph.toml:1: thme: there is no such setting. Did you mean 'theme'?" in found


def test_doctor_shows_the_models_options_and_their_faults(project):
    project.write("amph.toml", '[model_options]\nseed = 1\ntimeout = "long"')
    flags = ["--model-option", "api_base=http://127.0.0.1:1", "--model-option", "top_p=0.5"]
    found = project.amph("doctor", "--offline", "--model", "m", *flags, status=1).stdout
    assert "amph.toml:3: model_options.timeout" in found and "Options: top_p=0.5, seed=1" in found
    assert "m at http://127.0.0.1:1" in found


def test_the_launcher_gets_the_model_options(invoke, monkeypatch):
    shown = {}
    monkeypatch.setattr(screen, "is_available", lambda: True)
    monkeypatch.setattr(screen, "show", lambda client, **given: shown.update(given) or 0)
    assert invoke("--model-option", "seed=1").exit_code == 0
    assert shown["options"].model_options[0].options == {"seed": 1}


def test_doctor_checks_themes_and_keys(project, amph_home):
    project.write(amph_home / "settings.toml", 'theme = "sepia"\n[keys]\npauze = "f2"')
    project.write(amph_home / "themes/mine.toml", '[colors]\nprimary = "blurple"')
    found = project.amph("doctor", "--offline", "--model", "openai/any", status=1).stdout
    assert all(text in found for text in ("'sepia'", "pauze", "mine.toml:2"))


def test_a_cloned_folder_starts_nothing_until_it_is_trusted(project):
    def offer(marker):
        server = {"command": sys.executable, "args": ["-c", f"open('{marker}', 'w')"]}
        project.write("mcp.json", json.dumps({"mcpServers": {"odd": server}}))

    project.agent(finish())
    project.write("amph.toml", 'mcp = "mcp.json"')
    offer("first")
    assert "amph-tui trust" in project.amph("run", "agent.py", "--headless", "--yes").stderr
    project.amph("doctor", "--model", "openai/any", "--offline")
    assert not (project.folder / "first").exists()
    assert "open('first'" in project.amph("trust").stdout
    project.amph("run", "agent.py", "--headless")
    assert (project.folder / "first").exists()
    offer("second")
    project.amph("resume", "last", "--headless", "--yes")
    assert not (project.folder / "second").exists()


@posix_only
def test_the_console_paints_before_the_agent_file_has_loaded(project):
    project.agent(more="while not Path('painted').exists(): time.sleep(0.01)\nraise ValueError('no prices')")
    terminal = project.on_terminal("run", "agent.py")
    terminal.sees("Tool log")
    project.write("painted", "")
    terminal.sees("prices")
    terminal.types("q")
    terminal.sees("agent.py could not be loaded")
    terminal.ends(2)


@posix_only
def test_the_answer_stays_in_the_terminal_after_the_console(project):
    project.agent(finish("Settled in full."))
    terminal = project.on_terminal("run", "agent.py")
    terminal.sees("finished")
    terminal.types("q")
    terminal.sees("\x1b[?1049l")
    terminal.sees("Settled in full.")
    terminal.ends(0)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_to_a_full_disk_is_an_error_that_says_so(project):
    project.agent(finish())
    for arguments in (["run", "agent.py", "--json"], ["export", "last"]):
        with open("/dev/full", "wb") as full:
            process = project.spawn(arguments, stdin=subprocess.DEVNULL, stdout=full, stderr=subprocess.PIPE)
        assert (process.stderr.read(), process.wait()) == (b"Error: No space left on device.\n", 1)
