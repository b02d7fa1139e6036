"""Parsing a shell command for rules. An allow rule needs what it certainly runs, and a deny rule what it might."""

import os
import re
from collections.abc import Iterator

WINDOWS = os.name == "nt"

_KEYWORDS = "! { } [[ case coproc do done elif else esac fi for function if in select then time until while"
_RUNNERS = """
    . alias ash bash bind builtin busybox call chroot chrt cmd command compgen complete csh dash declare doas enable env
    eval exec export fc fish flock forfiles getopts hash history ionice jobs ksh let local mapfile nice nohup parallel
    powershell pwsh read readarray readonly script setsid sh source start stdbuf strace su sudo taskset tcsh timeout
    trap typeset unset wait watch wsl xargs zsh
"""
KEYWORDS, RUNNERS = frozenset(_KEYWORDS.split()), frozenset(_RUNNERS.split())
_FIND_ACTIONS = re.compile(r"-(exec|execdir|ok|okdir|delete|fprint0?|fprintf|fls)")
_ASSIGNMENT = re.compile(r"\w+(\[.*\])?\+?=")

_PLAIN_WORD = r"""(?!#)(?:[^ \t'"\\;&|<>(){}$`!]|'[^']*'|"(?:[^"\\$`]|\\.)*+"|\\.)++"""
_WINDOWS_WORD = r'(?:[^ \t"]|"[^"]*")++'
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*+"|\\."""
_TOKEN = re.compile(
    rf"""(?P<nothing>\#[^\n]*|\\\n)|(?P<redirect>\d*+[<>]++[&|]?(?!\())|(?P<gap>[;&|()`\n])"""
    rf"""|(?P<word>(?:{_QUOTED}|[^ \t\n;&|()<>`])++)""",
    re.S,
)


def simple_words(command: str, *, windows: bool = WINDOWS) -> list[str] | None:
    """The words of one simple command as they were typed, or None if the shell might do anything more with it."""
    command = command.strip(" \t\n")
    word = _WINDOWS_WORD if windows else _PLAIN_WORD
    if not command.replace("\t", " ").isprintable() or not re.fullmatch(rf"(?:{word}[ \t]*+)++", command):
        return None
    words: list[str] = re.findall(word, command)
    # Quotes protect nothing on Windows, where a batch file reads its arguments a second time.
    if windows and (re.search(r"[&|<>^%!()]", command) or re.search(r"[;,=@]", words[0])):
        return None
    program = program_name(unquoted(words[0], windows=windows))
    if program in KEYWORDS or _ASSIGNMENT.match(words[0]) or (words[0] != "[" and re.search(r"[*?\[]", words[0])):
        return None
    if runs_its_arguments(words, windows=windows) and re.search(r"[;&|<>()$`]", command):
        return None
    # bash evaluates the subscript in `printf -v 'a[$(command)]'`, quoted or not.
    if program in ("printf", "test", "[") and re.search(r"[$`]", " ".join(words[1:]).partition("[")[2]):
        return None
    return words


def runs_its_arguments(words: list[str], *, windows: bool = WINDOWS) -> bool:
    """Whether this is a command such as `sudo` or `sh -c`, whose arguments are another command."""
    program = program_name(unquoted(words[0], windows=windows))
    if program == "find":
        return any(_FIND_ACTIONS.fullmatch(unquoted(word, windows=windows)) for word in words)
    return program in RUNNERS or (windows and program.partition("/")[0] in RUNNERS) or words[0].lower()[:4] == "cmd/"


def commands_in(text: str, *, windows: bool = WINDOWS, depth: int = 0) -> Iterator[list[str]]:
    """Every command that the text might run, as words without quotes: chained, nested or handed to a runner."""
    if windows:
        text = text.replace("^", "").replace("\\", "/").replace("'", "").replace("@", "").replace("#", "_")
        text = re.sub("[\r,=]", " ", text)
    for words in _segments(text):
        while words and (words[0] in KEYWORDS or _ASSIGNMENT.match(words[0])):
            wraps = words[0] in ("time", "coproc", "function") or (windows and words[0] in ("if", "for"))
            words = ["command", *words[1:]] if wraps else words[1:]
        if not words:
            continue
        plain = [unquoted(word, windows=False) for word in words]
        yield plain
        if runs_its_arguments(plain, windows=windows):
            yield from (plain[start:] for start in range(1, min(len(plain), 64)))
            for word in plain[1:] if depth < 8 else ():
                yield from commands_in(word, windows=windows, depth=depth + 1)
    if depth == 0 and re.search(r"\$\(|`|<<|\$'", text):
        # Quotes nest in substitutions and mean nothing in a here-document, so read the text once more without them.
        yield from commands_in(re.sub(r"""\$?['"]|[\\#]""", "", text), windows=windows, depth=1)


def pattern_words(pattern: str, *, windows: bool = WINDOWS) -> list[str]:
    return re.findall(_WINDOWS_WORD if windows else rf"(?:{_QUOTED}|[^ \t])+", pattern.strip(" \t\n"))


def unquoted(word: str, *, windows: bool = WINDOWS) -> str:
    if windows:
        return word.replace('"', "")

    def inside(quoted: re.Match[str]) -> str:
        text = quoted[0]
        if text[0] == "\\":
            return text[1]
        return text[1:-1] if text[0] == "'" else re.sub(r'\\([$`"\\])', r"\1", text[1:-1])

    return re.sub(_QUOTED, inside, word, flags=re.S)


def program_name(word: str) -> str:
    return re.split(r"[/\\]", word)[-1].lower().removesuffix(".exe")


def _segments(text: str) -> Iterator[list[str]]:
    words: list[str] = []
    redirected = False
    for token in _TOKEN.finditer(text):
        if token.lastgroup == "gap":
            yield words
            words = []
        elif token.lastgroup == "word" and not redirected:
            words.append(re.sub(r"(\\\\)|\\\n", r"\1", token[0]))
        redirected = token.lastgroup == "redirect"
    yield words
