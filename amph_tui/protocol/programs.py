"""A wrapped program, as its run records it."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from amph_tui.protocol.records import Data

GOAL_PLACEHOLDER = "{goal}"


class Program(Data):
    command: list[str]
    upstreams: dict[str, str] = {}
    """Where the gateway sends requests, by the variable that led the program to it. It holds no credentials."""
    tiers: bool = False
    no_hook: bool = False
    model_options: dict[str, Any] = {}

    def __str__(self) -> str:
        return command_line(self.command)


def command_line(command: Sequence[str]) -> str:
    return shlex.join(command)


def program_name(command: Sequence[str]) -> str:
    """The script or the module, if the command names one, and otherwise the executable."""
    scripts = (word for word in command if word.endswith((".py", ".js", ".mjs", ".ts", ".sh", ".rb")))
    modules = (word for flag, word in pairwise(command) if flag == "-m")
    return os.path.basename(next(scripts, None) or next(modules, command[0]))
