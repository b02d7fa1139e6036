"""Which command a wrapped run starts, where its requests go, and whether its tools may run again."""

from __future__ import annotations

import hashlib
import io
import json
import os
import shutil
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from amph_tui.config.base_urls import check_base_url
from amph_tui.config.folders import run_home
from amph_tui.config.model_choice import looks_like_a_key
from amph_tui.config.options import Consent, ConsentNeededError, LaunchError, RunOptions
from amph_tui.formats.redaction import MIN_SECRET_LENGTH, is_secret_parameter, known_secrets, without_credentials
from amph_tui.formats.user_files import UserFileError, read_text
from amph_tui.gateway.addresses import DEFAULTS, VARIABLES, all_at, upstreams_in
from amph_tui.protocol.programs import Program
from amph_tui.sessions.origin import Origin
from amph_tui.state.reruns import what_runs_again

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState

_NOT_FOR_A_PROGRAM = {
    "agent": "--agent names an agent file. Give the program after --, as in: -- python agent.py",
    "reply_style": "--reply-style is for our own engine. A wrapped program words its requests itself.",
    "skills": "--skills is for our own engine. A wrapped program has only what its own code gives it.",
    "mcp": "--mcp is for our own engine. A wrapped program has only the tools that its own code gives it.",
    "images": "--image is for our own engine. A wrapped program gets its input from its command line.",
    "typed_fields": "--set is for our own engine. A wrapped program gets its input from its command line.",
}


def take_command(origin: Origin, options: RunOptions, here: Path, earlier: str | None = None) -> Program:
    """Put the program into the origin. A recorded command is used only if it is the one that ran on this machine."""
    for name, reason in _NOT_FOR_A_PROGRAM.items():
        if getattr(options, name):
            raise LaunchError(reason)
    program = origin.program = origin.program or Program(command=[])
    if options.command:
        origin.project, program.command = str(here), list(options.command)
    elif not (earlier and _mark(earlier).is_file() and _mark(earlier).read_text() == _digest(program.command)):
        raise LaunchError(
            "This run wrapped a program. Give its command at the end, as in: -- python agent.py",
            "A command is never taken from an export or from another machine, and one that held a key is not recorded.",
        )
    program.tiers |= options.tiers
    program.no_hook |= options.no_hook
    return program


def mark_as_ours(run: str, command: Sequence[str]) -> None:
    _mark(run).write_text(_digest(command))


def executable_of(command: Sequence[str], folder: Path) -> str:
    """A path is made absolute, since a copy of the workspace has no virtual environment."""
    name = command[0]
    if shutil.which(found := os.path.abspath(folder / name) if os.path.dirname(name) else name):
        return found
    if name.partition("=")[0].isidentifier() and "=" in name:
        raise LaunchError(f"Set {name.partition('=')[0]} before amph-tui, and not as part of the command.")
    if (folder / name).is_file():
        raise LaunchError(f"{name} cannot be run by itself. Name its interpreter too, as in: -- python {name}")
    hint = " Write the command without quotes around it." * (" " in name)
    raise LaunchError(f"There is no command {name!r}.{hint}")


def keys_in(command: Sequence[str]) -> list[str]:
    """The words that are keys, or that a name such as `--api-key` says are."""
    pairs = [*(word.partition("=")[::2] for word in command), *pairwise(command)]
    named = [value for name, value in pairs if is_secret_parameter(name.lstrip("-")) and " " not in name]
    shaped = [word.rpartition("=")[2] for word in command if looks_like_a_key(word) and " " not in word]
    return [key for key in known_secrets([*named, *shaped]) if any(key in word for word in command)]


def keys_in_dotenv(folder: Path) -> list[str]:
    values = (value for name, value in _dotenv(folder / ".env").items() if value and is_secret_parameter(name))
    return [value for value in values if len(value) >= MIN_SECRET_LENGTH]


def choose_upstreams(program: Program, base_url: str | None, folder: Path, warnings: list[str]) -> dict[str, str]:
    """The flag's address, else the one that the program would use, else the run's earlier one. It records them too."""
    from_file = _dotenv(folder / ".env")
    upstreams = all_at(base_url) if base_url else upstreams_in(os.environ, from_file, program.upstreams)
    for variable, address in upstreams.items():
        try:
            check_base_url(address, may_hold_key=not base_url)
        except ValueError as error:
            raise LaunchError(f"{'--base-url' if base_url else variable} {error}.") from None
    if not base_url:
        for address in sorted(set(upstreams.values()) - set(upstreams_in(os.environ, program.upstreams).values())):
            warnings.append(f"Requests go to {without_credentials(address)}, as the file .env says.")
    if own := [name for word in program.command if (name := word.partition("=")[0]) in VARIABLES]:
        raise LaunchError(f"The command sets {own[0]}, and so would go around the gateway. Set it before amph-tui.")
    moved = {name: address for name, address in upstreams.items() if address != DEFAULTS[VARIABLES[name]]}
    program.upstreams = {name: without_credentials(address) for name, address in moved.items()}
    return upstreams


def reruns_notice(state: RunState, *, has_hook: bool = True) -> str | None:
    again = what_runs_again(state, has_hook=has_hook)
    return again and f"The program starts again, and is sent the recorded replies. {again}"


def require_consent(notice: str, name: str, agreed: set[str]) -> None:
    """`name` stands for the replay that is agreed to."""
    if name not in agreed:
        raise ConsentNeededError(Consent("Do that again?", notice, True, lambda: agreed.add(name), "rerun"))


def _dotenv(file: Path) -> dict[str, str | None]:
    """A program's `load_dotenv()` does not replace the variables that we set, so their values are read here."""
    from dotenv import dotenv_values

    try:
        return dotenv_values(stream=io.StringIO(read_text(file))) if file.is_file() else {}
    except UserFileError as error:
        raise LaunchError(str(error), "It may say where the program's requests must go.") from None


def _mark(run: str) -> Path:
    return run_home(run) / "command"


def _digest(command: Sequence[str]) -> str:
    return hashlib.blake2s(json.dumps(list(command)).encode()).hexdigest()
