import pytest

from amph_tui.config.rule_files import RuleFiles
from amph_tui.config.trust import ProjectPermissions
from amph_tui.formats.user_files import UserFileError
from amph_tui.protocol.rules import Rule

ALLOW, DENY = Rule(effect="allow", tool="pay"), Rule(effect="deny", tool="shell", arguments={"command": "rm *"})
CHECKED_IN = """
    [[rules]]
    effect = "allow"
    tool = "pay"
    [[rules]]
    effect = "deny"
    tool = "shell"
    arguments.command = "rm *"
"""


def test_rules_are_kept_once_for_one_project_with_the_users_comments(project, tmp_path):
    awkward = Rule(effect="allow", tool="note", arguments={"a.b": 'line\n"quoted" \x1b \\ 日本'})
    book = RuleFiles(project.folder)
    for rule in (ALLOW, DENY, ALLOW):
        book.add(rule)
    book.own.write_text("# why\n" + book.own.read_text(encoding="utf-8"), encoding="utf-16")
    book.remove(ALLOW)
    book.add(awkward)
    assert RuleFiles(project.folder).rules() == book.rules() == [DENY, awkward]
    assert "# why" in book.own.read_text(encoding="utf-8")
    assert RuleFiles(tmp_path).rules() == []
    assert list(project.folder.iterdir()) == []


def test_checked_in_rules_deny_at_once_and_allow_only_when_trusted(project):
    project.write("amph-rules.toml", CHECKED_IN)
    assert RuleFiles(project.folder).rules() == [DENY]
    ProjectPermissions.of(project.folder).grant()
    book = RuleFiles(project.folder)
    assert book.rules() == [ALLOW, DENY]
    with pytest.raises(ValueError, match="checked in"):
        book.remove(DENY)
    project.change('"pay"', '"*"', "amph-rules.toml")
    assert book.rules() == [DENY]


def test_a_broken_file_never_lets_more_through(project):
    project.write("amph-rules.toml", CHECKED_IN)
    book = RuleFiles(project.folder)
    project.change('"deny"', '"denny"', "amph-rules.toml")
    assert book.rules() == [DENY, Rule(effect="ask", tool="*")]
    with pytest.raises(UserFileError, match=r"amph-rules\.toml:6: rules\[1\]\.effect.*'deny'"):
        RuleFiles(project.folder)
