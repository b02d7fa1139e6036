"""What the agent's source says about a replay: whether it has changed, and which inputs are written in it."""

from __future__ import annotations

import ast
import calendar
import contextlib
import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from amph_tui.context.context import CognitiveContext
from amph_tui.engine.run_inputs import inputs_of
from amph_tui.formats.user_files import read_text
from amph_tui.formats.values import to_json_or_text
from amph_tui.loading.loaded_agent import LoadedAgent
from amph_tui.loading.python_source import READ_ERRORS, parse_source
from amph_tui.protocol.events import Event, InputsChanged, RunStarted
from amph_tui.runtime.inputs import typed_inputs

_CALENDAR = {*calendar.day_name, *calendar.day_abbr, *calendar.month_name, *calendar.month_abbr, "AM", "PM"}


def source_files(loaded: LoadedAgent) -> list[Path]:
    return _python_files(loaded) or ([loaded.source.path] if loaded.source else [])


def code_hash(loaded: LoadedAgent) -> str | None:
    try:
        hashes = sorted(hashlib.blake2s(file.read_bytes()).digest() for file in source_files(loaded))
    except OSError:
        return None
    return hashlib.blake2s(b"".join(hashes), digest_size=8).hexdigest() if hashes else None


def edited_inputs(loaded: LoadedAgent, context: CognitiveContext, past: Sequence[Event]) -> set[str]:
    """The inputs that count as code, so that a fork or a check takes today's: literals, and reworded texts.

    A computed one that differs only in a time or an id keeps its recorded value.
    """
    inputs, first = inputs_of(context), past[0]
    if not (files := _python_files(loaded)):
        return set(inputs) & context.model_fields_set
    if isinstance(first, RunStarted) and first.origin.get("code") == code_hash(loaded):
        return set()
    written: set[Any] = {None}
    for file in files:
        with contextlib.suppress(*READ_ERRORS):
            nodes = ast.walk(parse_source(read_text(file)))
            written |= {_normal(node.value) for node in nodes if isinstance(node, ast.Constant)}
    recorded = next((e.inputs for e in reversed(past) if isinstance(e, RunStarted | InputsChanged) and e.inputs), {})
    numbers = {str(value) for value in written if isinstance(value, int | float)}

    def is_reworded(old: set[str], new: set[str]) -> bool:
        return bool((new - old) & numbers) or not all(map(_may_vary, old ^ new))

    forms = typed_inputs(inputs).items()
    reworded = {name for name, form in forms if is_reworded(_words(recorded.get(name, form)), _words(form))}
    return reworded | {name for name, value in inputs.items() if set(_leaves(to_json_or_text(value))) <= written}


def _words(form: Any) -> set[str]:
    sentences = (leaf for leaf in _leaves(form) if isinstance(leaf, str) and " " in leaf)
    return {word.strip(".,:;!?()$€£%") for sentence in sentences for word in sentence.split()}


def _may_vary(word: str) -> bool:
    """Whether a clock, an id or the project's place could give it."""
    return bool(re.search(r"[\d/\\]", word)) or word.removesuffix("'s") in _CALENDAR


def _python_files(loaded: LoadedAgent) -> list[Path]:
    return [Path(module.__file__) for module in loaded.modules.values() if module.__file__]


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield _normal(value)


def _normal(value: Any) -> Any:
    """A literal may be dedented or stripped, and a minus sign is not part of one."""
    return (
        " ".join(value.split()) if isinstance(value, str) else abs(value) if isinstance(value, int | float) else value
    )
