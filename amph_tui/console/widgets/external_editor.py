"""Editing a text in the user's own editor."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from amph_tui.console.widgets.text_box import TextBox


class EditorError(Exception):
    pass


def edit_externally(box: TextBox, suffix: str) -> str | None:
    """Open the box's text in $VISUAL or $EDITOR, and put the result in the box. Return an error if that fails."""
    try:
        box.reset(_edited(box.app, box.typed, suffix))
    except EditorError as error:
        return str(error)
    box.move_cursor(box.document.end)
    return None


def _edited(app: App[Any], text: str, suffix: str) -> str:
    command = _command()
    try:
        with tempfile.TemporaryDirectory(prefix="amph-") as folder:
            path = Path(folder, f"text{suffix}")
            path.write_bytes(text.encode("utf-8", "backslashreplace"))
            if status := _run(app, [*command, str(path)]):
                raise EditorError(f"{command[0]} ended with status {status}, so the text is as it was.")
            edited = path.read_bytes().decode("utf-8-sig", "backslashreplace")
    except OSError as error:
        raise EditorError(f"Cannot edit the text with {command[0]}: {error.strerror or error}") from None
    # Editors add a final newline, which must not count as an edit.
    return edited if text.endswith("\n") else edited.removesuffix("\n").removesuffix("\r")


def _command() -> list[str]:
    named = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not named:
        if found := next(filter(shutil.which, ("nano", "vi", "notepad")), None):
            return [found]
        raise EditorError("No editor is set. Set $EDITOR, for example to nano or to `code --wait`.")
    try:
        words = [named] if shutil.which(named) else shlex.split(named, posix=os.name != "nt")
    except ValueError as error:
        raise EditorError(f"$EDITOR cannot be read as a command: {error}.") from None
    if not (program := shutil.which(words[0].strip('"'))):
        raise EditorError(f"$EDITOR names {words[0]}, which is not a program that can be found.")
    return [program, *words[1:]]


def _run(app: App[Any], command: list[str]) -> int:
    failure = None
    with ExitStack() as stack:
        try:
            stack.enter_context(app.suspend())
        except SuspendNotSupported:
            if not app.is_headless:
                raise EditorError("This terminal cannot be handed to an editor.") from None
        try:  # An error that passed through `suspend` would leave the screen suspended.
            return subprocess.call(command, stdin=sys.__stdin__, stdout=sys.__stdout__, stderr=sys.__stderr__)
        except OSError as error:
            failure = error
    raise failure
