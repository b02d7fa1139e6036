"""`@path` in what the operator types: finding the names that fit, and attaching the files."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from pathlib import Path

from amph_tui.formats.attachments import ATTACHED
from amph_tui.formats.guesses import collecting_guesses
from amph_tui.formats.images import IMAGE_SUFFIXES, Image
from amph_tui.formats.user_files import UserFileError, read_text
from amph_tui.toolkits.files.walking import walk
from amph_tui.toolkits.files.workspace import Workspace
from amph_tui.tools.spec import ToolError

MOST_CHARACTERS = 20_000
"""Of all the text files that one message attaches."""
MOST_NAMES = 30_000

_MENTION = re.compile(r'(?<![\w@])@(?:"([^"\n]+)"|([^\s"]+))')


def names_in(workspace: Path) -> list[str]:
    """Shallowest first. A folder's name ends in `/`."""
    with contextlib.suppress(ToolError, UserFileError), collecting_guesses():
        return list(itertools.islice(walk(Workspace(workspace), ".", "*"), MOST_NAMES))
    return []


def names_outside(typed: str, workspace: Path) -> list[str]:
    """For a path that leaves the workspace, where only images can be attached."""
    folder = typed[: typed.rfind("/") + 1]
    with contextlib.suppress(OSError, ValueError), os.scandir(workspace / os.path.expanduser(folder)) as entries:
        names = (entry.name + "/" * entry.is_dir() for entry in itertools.islice(entries, MOST_NAMES))
        return sorted(folder + name for name in names if name.lower().endswith((*IMAGE_SUFFIXES, "/")))
    return []


def with_attachments(text: str, workspace: Path) -> tuple[str, list[str]]:
    """The text with the files that it mentions, and a notice for each that is only named.

    Raises `UserFileError` for an image that cannot be shown, since the model has no other way to get it.
    """
    root, room, parts, notices = Path(os.path.realpath(workspace)), MOST_CHARACTERS, [], []
    for name in dict.fromkeys(_name_in(mention, root) for mention in _MENTION.finditer(text)):
        file = Path(os.path.realpath(root / os.path.expanduser(name)))
        is_image = name.lower().endswith(IMAGE_SUFFIXES)
        if not os.path.isfile(file):  # such as a folder, a decorator or a person
            notices += [f"There is no file {name}."] if (is_image or "/" in name) and not os.path.isdir(file) else []
        elif is_image:
            parts.append(f"{name}]\n{Image.from_file(file)}")
        elif not file.is_relative_to(root):
            notices.append(f"{name} is outside the workspace, so it is not attached.")
        else:
            try:
                with collecting_guesses() as guesses:
                    content = read_text(file)
            except UserFileError as error:
                notices.append(f"{name} is not attached: {error.cause}.")
                continue
            if len(content) > room:
                notices.append(f"{name} is too long to attach, so the model gets only its name.")
            else:
                room, notices = room - len(content), notices + guesses
                parts.append(f"{name}]\n{content}")
    return ATTACHED.join([text, *parts]), notices


def _name_in(mention: re.Match[str], root: Path) -> str:
    name = (mention[1] or mention[2]).replace("\0", "")
    return name if os.path.lexists(root / os.path.expanduser(name)) else name.rstrip(".,;:!?)]'`")
