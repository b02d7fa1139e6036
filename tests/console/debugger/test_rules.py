import pytest

from amph_tui.config.rule_files import RuleFiles
from amph_tui.protocol.commands import AddRule
from amph_tui.protocol.rules import Rule
from tests.console.agents import DONE, LOOK, Office, calls, write
from tests.console.debugger.stage import back_at_the_run, move_to
from tests.console.harness import console

EFFECT_KEYS = {"deny": ["left"], "ask": [], "allow": ["right"]}


async def write_rule(op, scope, effect, tool, arguments=""):
    await op.press("R")
    await move_to(op, ("add", scope))
    await op.press("enter", *EFFECT_KEYS[effect], "tab")
    await op.replace(tool)
    await op.press("tab")
    await op.replace(arguments)


async def add_it(op):
    await op.press("ctrl+s")
    await op.sees("Deny wins")
    await op.press("escape")
    await back_at_the_run(op)


async def test_a_deny_rule_stops_only_the_calls_that_it_matches():
    clerk = Office(calls("Both.", LOOK, ("look_up", {"word": "moon"})), DONE, paused=True)
    async with console(clerk.link, size=(80, 24)) as op:
        await op.reaches("paused")
        await write_rule(op, "run", "deny", "look_*", 'word = "t*"')
        await add_it(op)
        await op.press("space")
        await op.reaches("finished")
        assert clerk.looked_up == ["moon"] and 'deny look_*(word="t*")' in clerk.prompt()


async def test_a_rule_typed_in_one_burst_has_the_effect_that_was_chosen():
    async with console(Office(DONE, paused=True).link) as op:
        await op.reaches("paused")
        await op.press("R", "enter")
        await op.sees("○ deny   ● ask   ○ allow")
        op.burst("space", "right", "left", "h", "h", "enter", *"shell", "ctrl+s")
        await op.until(lambda: op.state.rules.run)
        assert list(op.state.rules.run) == [Rule(effect="deny", tool="shell")]


async def test_an_ask_rule_holds_a_free_call():
    clerk = Office(calls("Look.", LOOK), DONE, paused=True)
    async with console(clerk.link) as op:
        await op.reaches("paused")
        await write_rule(op, "run", "ask", "look_up")
        await add_it(op)
        await op.press("space")
        await op.reaches("waiting")
        assert clerk.looked_up == []


async def test_a_projects_rule_is_saved_releases_a_held_call_and_is_removed(tmp_path):
    replies = calls("One.", write("a.txt")), calls("Two.", write("b.md")), calls("Three.", write("c.txt")), DONE
    clerk = Office(*replies, setup={"project_rules": RuleFiles(tmp_path)})
    rule = Rule(effect="allow", tool="write_note", arguments={"path": "*.txt"})
    async with console(clerk.link) as op:
        await op.reaches("waiting")
        await write_rule(op, "project", "allow", "write_note", "path=*.txt")
        await op.sees("A held call that it covers runs at once")
        await add_it(op)
        await op.sees("b.md")
        assert clerk.written == [("a.txt", "hello")] and RuleFiles(tmp_path).rules() == [rule]
        await op.press("R", "down", "x")
        await op.sees("Remove this rule?")
        await op.press("y")
        await op.until(lambda: not op.state.rules.project)
        await op.press("escape", "a")
        await op.until(lambda: [call.arguments["path"] for call in op.state.held] == ["c.txt"])
        assert RuleFiles(tmp_path).rules() == []


async def test_removing_a_rule_asks_first():
    clerk = Office(calls("Look.", LOOK), DONE, paused=True)
    clerk.link.send(AddRule(rule=Rule(effect="deny", tool="look_up")))
    async with console(clerk.link) as op:
        await op.until(lambda: op.app.run_screen and op.state.rules.run)
        await op.press("R", "up", "x")
        await op.sees("Calls that it stops may run")
        await op.press("enter", "x")
        await op.sees("Calls that it stops may run")
        assert op.state.rules.run
        await op.press("y")
        await op.until(lambda: not op.state.rules.run)
        await op.press("escape", "space")
        await op.reaches("finished")
        assert clerk.looked_up == ["tide"]


@pytest.mark.parametrize(
    ("scope", "tool", "arguments", "keys", "said"),
    [
        ("run", "lok_up", "", [], "Did you mean 'look_up'?"),
        ("run", "look_up", "wrd=x", [], "no argument 'wrd'"),
        ("run", " ", "", ["ctrl+s"], "Name a tool"),
        ("run", "look_up", "tide", ["ctrl+s"], "Write name=pattern"),
        ("run", "look_up", "word=a\nword=b", ["ctrl+s"], "two patterns"),
        ("project", "look_up", "", ["ctrl+s"], "no project"),
    ],
)
async def test_a_doubtful_rule_is_pointed_out(scope, tool, arguments, keys, said):
    async with console(Office(DONE, paused=True).link) as op:
        await op.reaches("paused")
        await write_rule(op, scope, "deny", tool, arguments)
        await op.press(*keys)
        await op.sees(said)
        assert not op.state.rules.run and op.app.focused.text == arguments
