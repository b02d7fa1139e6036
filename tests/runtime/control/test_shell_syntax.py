import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amph_tui.runtime.control.shell_syntax import commands_in, simple_words, unquoted

PIECES = [*" \t\n\r;&|<>()'\"\\$`#!{},=a", "&&", "$(", "\\\n", " mark "]
noise = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
part = st.one_of(noise, noise.map("'{}'".format), noise.map('"{}"'.format), st.sampled_from([" mark ", "; mark;"]))
tails = st.lists(part, max_size=4).map("".join)


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
@pytest.mark.parametrize("shell", [path for path in map(shutil.which, ("sh", "bash")) if path])
@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(tails)
def test_a_real_shell_agrees(shell, tail):
    command = f"show {tail}"
    prelude = "show() { for word; do printf '%s\\0' \"$word\"; done; }; mark() { : >marked; }\n"
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [shell, "-c", prelude + command],
            cwd=folder,
            env={"PATH": folder},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        made = [file.name for file in Path(folder).iterdir()]
    if words := simple_words(command):
        assert (made, done.stderr) == ([], b"")
        assert done.stdout.decode().split("\0")[:-1] == [unquoted(word) for word in words[1:]]
    if "marked" in made:
        assert "mark" in [words[0] for words in commands_in(command)]


@pytest.mark.parametrize(
    "command",
    ["echo a & del b", "echo 'a & del b'", 'echo \\"& del b', "echo a|d^el b", "cmd /c del b", "if exist b del b"],
)
def test_cmd_exe_has_rules_of_its_own(command):
    words = simple_words(command, windows=True)
    assert words is None or words[0] == "cmd"
    assert "del" in [words[0] for words in commands_in(command, windows=True)]


def test_a_simple_windows_command():
    assert simple_words('type "C:\\a b\\c.txt" d\\e', windows=True) == ["type", '"C:\\a b\\c.txt"', "d\\e"]
    assert [simple_words(text, windows=True) for text in ("echo %A%", "echo !A!", "echo a>b")] == [None] * 3
