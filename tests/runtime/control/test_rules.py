import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amph_tui.protocol.rules import Rule
from amph_tui.runtime.control import shell_syntax
from amph_tui.runtime.control.rule_matching import judge, propose_rule
from amph_tui.tools.functions import FunctionToolSpec
from amph_tui.tools.spec import ToolOptions


def shell(command: str): ...
def write(path: str, content: str = ""): ...
def pay(to: str, amount: float = 5, urgent: bool = False, copies: list[str] | None = None, **more): ...


SHELL = FunctionToolSpec(shell, options=ToolOptions(command_argument="command"))
WRITE = FunctionToolSpec(write, options=ToolOptions(path_arguments=("path",)))
PAY = FunctionToolSpec(pay)
posix = pytest.mark.skipif(shell_syntax.WINDOWS, reason="POSIX shell syntax")


def applies(effect, spec, patterns, **arguments):
    return judge([Rule(effect=effect, tool="*", arguments=patterns)], spec, arguments) is not None


def test_deny_beats_ask_beats_allow():
    rules = [Rule(effect=effect, tool="p*") for effect in ("allow", "ask", "deny")]
    assert [judge(rules[:count], PAY, {"to": "a"}) for count in range(4)] == [None, *rules]
    assert judge(rules, WRITE, {"path": "a"}) is None


@posix
@pytest.mark.parametrize(
    ("pattern", "command", "covered"),
    [
        ("echo", "echo hi", True),
        ("echo", "echo", True),
        ("echo *", "  echo 'a; b' \"c && d\"\n", True),
        ("echo", "echoes hi", False),
        ("git status", "git  status", True),
        ("git status", "git status -s", False),
        ("git status *", "git status -s", True),
        ("./check.sh $", "./check.sh --delete", False),
        ("cat src/*", "cat src/a.py", True),
        ("cat src/*", "cat src/a.py other", False),
        ("cat src/*", "cat src/../other", False),
        ("*.sh", "rm a.sh", False),
        ("bash check.sh", "bash check.sh", True),
        ("bash *", "bash check.sh", False),
        ("find", "find . -name '*.py'", True),
        ("find", "find . -delete", False),
    ],
)
def test_command_patterns(pattern, command, covered):
    assert applies("allow", SHELL, {"command": pattern}, command=command) is covered


HIDDEN = [
    *(f"echo hi{gap}touch marker" for gap in (" && ", ";", " || ", "|", " & ", "\n", " |& ", " # it's\n")),
    "echo $(touch marker)",
    'echo "$(touch "marker")"',
    "echo `touch marker`",
    "echo <(touch marker)",
    "(touch marker)",
    "echo \r#; touch marker",
    "echo \\\\\ntouch marker",
    "echo # \\\ntou\\\nch marker",
    "{ touch marker; }",
    "A=1 touch marker",
    ">log touch marker",
    "! touch marker",
    "time -p touch marker",
    "if true; then touch marker; fi",
    "env A=1 touch marker",
    "sh -c 'echo hi; touch marker'",
    "eval 'touch marker'",
    "echo \\'; t'ou'ch marker",
    "cat <<E\nit's\nE\ntouch marker # '",
    "find . -exec touch marker ';'",
    "printf -v 'a[$(touch marker)]' x",
    "echo; /usr/bin/touch marker",
]


@posix
@pytest.mark.parametrize("command", HIDDEN)
def test_a_second_command_is_never_allowed_and_always_denied(command):
    for patterns in ({}, {"command": "*"}, {"command": "echo"}, {"command": "echo*"}):
        assert not applies("allow", SHELL, patterns, command=command)
    for pattern in ("touch", "touch *", "touch marker"):
        assert applies("deny", SHELL, {"command": pattern}, command=command)


@posix
@pytest.mark.parametrize("command", ["echo > f", "echo 2>>f", "echo <f", "echo $A", "echo a\rb", "echo 'a", "a &", ""])
def test_no_rule_is_proposed_for_what_no_rule_covers(command):
    assert propose_rule(SHELL, {"command": command}) is None


@posix
def test_deny_sees_through_options_but_not_into_plain_arguments():
    assert applies("deny", SHELL, {"command": "git push"}, command="git -C repo push origin")
    assert applies("deny", SHELL, {"command": "*secret*"}, command="cat a > secret.txt")
    assert not applies("deny", SHELL, {"command": "rm"}, command="grep 'a; rm' rm.txt")


@posix
@pytest.mark.parametrize(
    ("spec", "call", "same", "other"),
    [
        (SHELL, {"command": "./check.sh"}, {"command": " ./check.sh"}, {"command": "./check.sh --delete"}),
        (SHELL, {"command": "rm *.o"}, {"command": "rm  *.o"}, {"command": "rm a.o"}),
        (SHELL, {"command": "rm '*'"}, {"command": "rm '*'"}, {"command": "rm *"}),
        (WRITE, {"path": "[a].txt", "content": "1"}, {"path": "./[a].txt", "content": "2"}, {"path": "a.txt"}),
        (PAY, {"to": "a"}, {"to": "a", "amount": 5.0}, {"to": "a", "amount": 5000}),
        (PAY, {"to": "a"}, {"to": "a", "urgent": False}, {"to": "a", "unheard_of": 1}),
        (PAY, {"to": "a", "copies": ["b"]}, {"to": "a", "copies": ["b"]}, {"to": "a", "copies": ["b", "c"]}),
    ],
)
def test_a_proposed_rule_is_narrow(spec, call, same, other):
    rule = propose_rule(spec, call)
    assert [judge([rule], spec, arguments) for arguments in (call, same, other)] == [rule, rule, None]


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("ab*?[]!-/ \n", max_size=6), st.text("ab*?[]!-/ \n", max_size=6))
def test_a_proposed_rule_covers_its_own_text_only(text, other):
    rule = propose_rule(PAY, {"to": text})
    assert (judge([rule], PAY, {"to": other}) is not None) == (text == other)


def test_paths_are_seen_through_dots():
    assert applies("allow", WRITE, {"path": "src/**/*.py"}, path="./src/a.py")
    assert not applies("allow", WRITE, {"path": "src/*"}, path="src/../a")
    assert not applies("allow", WRITE, {"path": "*.txt"}, path="../a.txt")
    for path in ("x/../secrets/a", "Secrets/a", "deep/secrets/a"):
        assert applies("deny", WRITE, {"path": "secrets/"}, path=path)
    assert not applies("deny", WRITE, {"path": "secrets/"}, path="secrets.md")


def test_values_are_judged_as_the_tool_will_get_them():
    assert applies("deny", PAY, {"urgent": True}, to="a", urgent="yes")
    assert applies("deny", PAY, {"amount": 5}, to="a")
    assert applies("deny", PAY, {"copies": "*@out"}, to="a", copies=["a@in", "b@out"])
    assert not applies("allow", PAY, {"copies": "*@in"}, to="a", copies=["b@out", "a@in"])
    assert not applies("allow", PAY, {"path": "*"}, to="a")
    assert not applies("allow", SHELL, {}, command=["echo"])


def test_a_rule_reads_as_one_line():
    assert str(Rule(effect="deny", tool="pay", arguments={"to": "a\nb"})) == 'deny pay(to="a\\nb")'
