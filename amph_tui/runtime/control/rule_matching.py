"""Matching calls against rules. Where a call is ambiguous, allow takes the narrow reading and deny the wide one."""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from amph_tui.formats.values import to_json_or_text
from amph_tui.protocol.rules import Rule, argument_text
from amph_tui.runtime.control import shell_syntax
from amph_tui.tools.spec import ToolSpec

_NO_ARGUMENTS = "$"


def judge(
    rules: Iterable[Rule], spec: ToolSpec, arguments: dict[str, Any], given: dict[str, Any] | None = None
) -> Rule | None:
    """The rule that decides a call: any deny, else any ask, else an allow. `given` is as it was before validation."""
    relevant = [rule for rule in rules if fnmatchcase(spec.tool_name, rule.tool)]
    if not relevant:
        return None
    views = _spellings(spec, arguments)
    suspected = [_with_defaults(spec, arguments), _with_defaults(spec, given or arguments), *views]
    with contextlib.suppress(Exception):  # with the defaults inside models, which `arguments` leaves out
        suspected.append(to_json_or_text(spec.validate(given or arguments)))
    for effect in ("deny", "ask"):
        for rule in relevant:
            if rule.effect == effect and any(_catches(rule, spec, view) for view in suspected):
                return rule
    allowing = (rule for rule in relevant if rule.effect == "allow")
    return next((rule for rule in allowing if all(_covers(rule, spec, view) for view in views)), None)


def propose_rule(spec: ToolSpec, arguments: dict[str, Any]) -> Rule | None:
    """The narrowest useful rule that allows this call, or None if no allow rule could."""
    view, options = _spellings(spec, arguments)[0], spec.options
    by_path = options.path_arguments and not options.command_argument
    # How long a command may take, or whether it runs in the background, does not change what it can do.
    is_our_shell = options.command_argument and spec.turn
    patterns = {}
    for name, value in view.items():
        if name == options.command_argument:
            words = shell_syntax.simple_words(argument_text(value)) or []
            patterns[name] = _escaped(" ".join(words)) + (f" {_NO_ARGUMENTS}" if len(words) == 1 else "")
        elif name in options.path_arguments and isinstance(value, str):
            patterns[name] = _escaped(_normalized(value))
        elif not (by_path or is_our_shell) or name in options.path_arguments or name not in _declared(spec):
            patterns[name] = _escaped(argument_text(value))
    return judge([Rule(effect="allow", tool=_escaped(spec.tool_name), arguments=patterns)], spec, arguments)


def rules_for_all_edits(spec: ToolSpec, arguments: dict[str, Any]) -> list[Rule]:
    """The rules that allow every edit in the workspace, if they cover this call.

    `.git` is left out, since git runs what is written there and no checkpoint covers it. The ask rules come first, so
    that a held call is never allowed for a moment.
    """
    rules = [Rule(effect="ask", tool=name, arguments={"path": ".git/"}) for name in spec.family]
    rules += [Rule(effect="allow", tool=name, arguments={"path": "*"}) for name in spec.family]
    return rules if (rule := judge(rules, spec, arguments)) and rule.effect == "allow" else []


def _declared(spec: ToolSpec) -> dict[str, Any]:
    return dict(spec.tool_parameters.get("properties") or {})


def _with_defaults(spec: ToolSpec, arguments: dict[str, Any]) -> dict[str, Any]:
    declared = _declared(spec).items()
    return {name: schema.get("default") if isinstance(schema, dict) else None for name, schema in declared} | arguments


def _spellings(spec: ToolSpec, arguments: dict[str, Any]) -> list[dict[str, Any]]:
    return [_with_defaults(spec, view) for view in spec.rule_views(arguments) or [arguments]]


def _escaped(text: str) -> str:
    return re.sub(r"[*?\[]", r"[\g<0>]", text)


def _is_literal(pattern: str) -> bool:
    return not re.search(r"[*?\[]", re.sub(r"\[[*?\[]\]", "", pattern))


def _fits(text: str, pattern: str) -> bool:
    if _is_literal(pattern):  # compiling a long text as a pattern takes seconds
        return text == re.sub(r"\[([*?\[])\]", r"\1", pattern)
    return fnmatchcase(text, pattern)


def _covers(rule: Rule, spec: ToolSpec, view: dict[str, Any]) -> bool:
    command = spec.options.command_argument
    if rule.arguments and view.keys() - _declared(spec).keys() - rule.arguments.keys():
        return False
    if command and not _covers_command(view.get(command), rule.arguments.get(command, "*")):
        return False
    return all(
        name in view and (name == command or _covers_value(view[name], pattern, name in spec.options.path_arguments))
        for name, pattern in rule.arguments.items()
    )


def _covers_value(value: Any, pattern: str, is_path: bool) -> bool:
    if pattern == "*":
        return True
    if isinstance(value, list | dict):
        if _is_literal(pattern):
            return _fits(argument_text(value), pattern)
        return isinstance(value, list) and bool(value) and all(_covers_value(v, pattern, is_path) for v in value)
    if not is_path:
        return _fits(argument_text(value), pattern)
    path = _normalized(argument_text(value))
    return any(
        _fits(path, shape) and _escape_prefix(path) == _escape_prefix(shape) for shape in _path_patterns(pattern)
    )


def _covers_command(command: Any, pattern: str) -> bool:
    words = shell_syntax.simple_words(command) if isinstance(command, str) else None
    wanted = shell_syntax.pattern_words(pattern)
    if not words or not wanted:
        return False
    if wanted[-1] == _NO_ARGUMENTS:
        wanted.pop()
    elif len(wanted) == 1:
        wanted.append("*")
    if shell_syntax.runs_its_arguments(words) and not all(map(_is_literal, wanted)):
        return False
    reached = {0}
    for shape in wanted:
        if shape == "*":
            reached = set(range(min(reached), len(words) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(words) and _covers_word(words[at], shape)}
        if not reached:
            return False
    return len(words) in reached


def _covers_word(word: str, pattern: str) -> bool:
    return _fits(word, pattern) and (_is_literal(pattern) or ".." not in shell_syntax.unquoted(word))


def _catches(rule: Rule, spec: ToolSpec, view: dict[str, Any]) -> bool:
    def catches(name: str, pattern: str) -> bool:
        texts = _texts_in(view[name])
        if name == spec.options.command_argument:
            return any(_catches_command(text, pattern) for text in texts)
        if name in spec.options.path_arguments:
            return any(_catches_path(text, pattern) for text in texts)
        return any(_fits(text, pattern) or _fits(text.strip(), pattern.strip()) for text in texts)

    return all(name in view and catches(name, pattern) for name, pattern in rule.arguments.items())


def _texts_in(value: Any) -> Iterator[str]:
    yield argument_text(value)
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


def _catches_path(path: str, pattern: str) -> bool:
    """A path is caught by its own name or a folder's, in any case, since many file systems ignore case."""
    parts = _normalized(path.replace("\\", "/")).casefold().split("/")
    names = [*parts, *("/".join(parts[:end]) for end in range(2, len(parts) + 1))]
    shapes = _path_patterns(pattern.strip().replace("\\", "/").casefold())
    return any(_fits(name, shape) or _fits(name + "/", shape) for name in names for shape in shapes)


def _catches_command(text: str, pattern: str) -> bool:
    wanted = [shell_syntax.unquoted(word) for word in shell_syntax.pattern_words(pattern)]
    if not wanted or fnmatchcase(" ".join(text.split()), " ".join(pattern.split())):
        return bool(wanted)
    alone = wanted[-1] == _NO_ARGUMENTS
    for program, *given in shell_syntax.commands_in(text):
        if fnmatchcase(" ".join([program, *given]), " ".join(wanted)):
            return True
        names = (program, shell_syntax.program_name(program))
        if not any(fnmatchcase(name.lower(), wanted[0].lower()) for name in names):
            continue
        needed = [shape for shape in wanted[1:] if shape not in ("*", _NO_ARGUMENTS)]
        # In any order and with anything between, so that `git push` catches `git -C repo push`.
        if all(any(fnmatchcase(word, shape) for word in given) for shape in needed) and (
            not alone or len(given) == len(needed)
        ):
            return True
    return False


def _normalized(path: str) -> str:
    return posixpath.normpath(path.replace(os.sep, "/"))


def _path_patterns(pattern: str) -> set[str]:
    shape = _normalized(pattern + "*" if pattern.endswith("/") else pattern)
    return {shape, shape.replace("**/", "")}


def _escape_prefix(path: str) -> str:
    """The start by which a path leaves the current folder, such as `../` or `/`. A wildcard never matches it."""
    found = re.match(r"(?:\.\.(?:/|$))+|/|~|[A-Za-z]:", path)
    return found[0] if found else ""
