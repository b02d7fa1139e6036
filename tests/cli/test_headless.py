import pytest

from amph_tui.models.local.source import local_available
from tests.cli.driver import APPEND, PAY, calls, finish, posix_only
from tests.models.local.conftest import hub, tiny_model  # noqa: F401

needs_local_extra = pytest.mark.skipif(not local_available(), reason="needs the `local` extra")


def test_outside_text_stays_text(project):
    text = "[/ [/some/path] list[int] \x1b[2J\x9b\u202e\r"
    project.agent(calls(("append", {"text": text})), finish(text))
    shown = project.amph("run", "agent.py", text, "--headless").stdout
    for output in (shown, project.amph("runs").stdout, project.amph("open", "last").stdout):
        assert r"[/ [/some/path] list[int] \x1b[2J\x9b\u202e" in output
        assert not set(output) & set("\x1b\x9b\u202e")


def test_with_no_terminal_it_parks_and_says_how_to_go_on(project):
    project.agent(calls(PAY), finish())
    assert "amph-tui resume" in project.amph("run", "agent.py", "--headless", input="a\nyes\n", status=3).stdout
    assert project.lines() == []
    assert "Settled." in project.amph("resume", "last", "--headless", "--yes").stdout
    assert "needs a person" not in project.amph("open", "last").stdout


@posix_only
def test_on_a_terminal_calls_are_modified_rejected_and_approved(project):
    project.agent(calls(PAY), calls(("pay", {"amount": 6})), calls(("pay", {"amount": 7})), finish())
    terminal = project.on_terminal("run", "agent.py", "--headless")
    for amount in ("a lot", "2"):
        terminal.decides("m")
        terminal.answers("amount (enter keeps it): ", amount)
        terminal.answers("[y/N]", "y")
    terminal.decides("x")
    terminal.answers("Reason", "wrong account")
    terminal.decides("")
    terminal.decides("a")
    terminal.ends(0)
    assert "refused" in terminal.text
    assert project.lines() == ["paid 2", "paid 7"]
    assert "wrong account" in project.requests[-1]


@posix_only
def test_on_a_terminal_a_pause_and_a_question_are_answered(project):
    project.agent(calls(("request_human", {"prompt": "Which account?"})), calls(PAY), finish())
    terminal = project.on_terminal("run", "agent.py", "--headless", "--paused")
    terminal.answers("q quit: ", "i")
    terminal.answers("Note: ", "Be quick")
    terminal.answers("q quit: ", "c")
    terminal.answers("Your answer: ", "Savings")
    terminal.decides("q")
    terminal.ends(130)
    assert "Be quick" in project.requests[-1]
    assert "Savings" in project.requests[-1]


@posix_only
def test_always_allow_outlives_a_restart(project, amph_home):
    project.write("check.sh", "#!/bin/sh\necho checked >> ledger.txt\n").chmod(0o755)
    project.agent(calls(("shell", {"command": "./check.sh"})), finish(), more='KEYWORDS["toolkits"] = ["shell"]')
    terminal = project.on_terminal("run", "agent.py", "--headless")
    terminal.decides("A")
    terminal.sees("The rule: allow shell")
    terminal.answers("goes back: ", "p")
    terminal.ends(0)
    again = project.amph("run", "agent.py", "--headless").stdout
    assert 'by the rule `allow shell(command="./check.sh' in again
    assert "held" not in again
    assert project.lines() == ["checked", "checked"]
    (rules,) = (amph_home / "rules").iterdir()
    assert rules.read_text(encoding="utf-8").count("[[rules]]") == 1


@needs_local_extra
def test_the_download_is_never_started_unasked(project, amph_home):
    project.agent(calls(APPEND), more='del KEYWORDS["llm"]')
    done = project.amph("run", "agent.py", "--json", status=2)
    assert "--yes" in done.stderr
    assert done.stdout == ""
    assert project.amph("runs", "--json").stdout == "[]\n"
    assert not (amph_home / "models").exists()
    assert not list((amph_home / "runs").iterdir())


@posix_only
@needs_local_extra
@pytest.mark.parametrize(("flags", "no"), [([], "n"), (["--headless"], "\n")])
def test_the_download_can_be_declined(project, amph_home, flags, no):
    terminal = project.on_terminal("run", "assistant", "Tidy up", *flags)
    terminal.sees("Download the local model?")
    terminal.types(no)
    if not flags:
        terminal.sees("--yes")
        terminal.types("q")
    terminal.ends(2)
    assert not (amph_home / "models").exists()


@posix_only
@needs_local_extra
def test_an_accepted_download_shows_its_progress_and_is_asked_about_once(project, hub):  # noqa: F811
    more = """
        class Clerk(Clerk):
            async def on_agent(self, ctx):
                await self.llm.achat("Hello")
        KEYWORDS["llm"] = LLM("local:acme/tiny", max_tokens=2)
    """
    project.agent(more=more)
    hub.files["acme/tiny/tokenizer.json"] += b" " * 2**25  # a small file gets no progress
    terminal = project.on_terminal("run", "agent.py", "--headless")
    terminal.answers("Download the local model? [y/N]", "y")
    terminal.sees("Downloading acme/tiny")
    terminal.sees("%")
    terminal.ends(0)
    downloads = len(hub.gets)
    assert "Download" not in project.amph("run", "agent.py").stderr
    assert len(hub.gets) == downloads
