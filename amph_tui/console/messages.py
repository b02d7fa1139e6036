"""Messages to the app, which switches screens or passes them on to the run screen.

A message that only a widget's own screen needs is a nested class of that widget.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.message import Message

if TYPE_CHECKING:
    from amph_tui.console.widgets.text_view import Block
    from amph_tui.protocol.link import RunLink
    from amph_tui.state.views import CallView


@dataclass
class ShowRun(Message):
    """Leave the run in view, and show the one that `opener` returns. It is called in a thread."""

    opener: Callable[[], RunLink]
    keep_options: bool = True
    """False for an unrelated run, since flags such as --yes and --workspace were given for the one in view."""
    converses: bool = False
    """Show the input line at once, so that what is typed while the run loads is not taken for keys."""
    guided: bool = False
    """Show the tour's captions."""


class ShowLauncher(Message):
    """Leave the run in view, and show the launcher."""


@dataclass
class ShowEval(Message):
    eval: str


@dataclass
class ShowText(Message):
    """Open a text in the viewer. `file` is the name that the viewer suggests for saving it."""

    title: str
    blocks: str | Sequence[Block]
    file: str = "text.txt"


@dataclass
class SelectStep(Message):
    index: int
    context: int


@dataclass
class ShowAgent(Message):
    context: int


@dataclass
class SelectCall(Message):
    call: str


@dataclass
class DecideCall(Message):
    """Act as if the key with the id `action` had been pressed on this call's card."""

    call: CallView
    action: str
