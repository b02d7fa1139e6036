"""Asking on the terminal before a run starts."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from amph_tui.cli.printing import print_notice
from amph_tui.config.options import Consent, ConsentNeededError, LaunchError, RunOptions
from amph_tui.formats.display import escaped
from amph_tui.sessions.terminal import Terminal

if TYPE_CHECKING:
    from amph_tui.client import RunClient

T = TypeVar("T")


def standard_streams() -> Terminal:
    return Terminal(sys.stdin, sys.stdout, sys.stderr)


def can_ask(terminal: Terminal) -> bool:
    return all(stream and stream.isatty() for stream in (terminal.input, terminal.errors))


def confirm(question: str, terminal: Terminal) -> bool:
    print(f"{escaped(question)} [y/N] ", end="", file=terminal.errors, flush=True)
    return terminal.input.readline().strip().lower() in ("y", "yes")


def ask(consent: Consent, terminal: Terminal) -> None:
    """Without a terminal nothing is granted, so the run starts without what was asked for, or does not start."""
    if not can_ask(terminal):
        if consent.kind == "rerun":
            raise LaunchError(consent.detail, "There is no terminal to ask on. Pass --rerun-tools or --yes to agree.")
        if consent.required:
            raise LaunchError(
                "The local model must be downloaded first, and there is no terminal to ask on. "
                "Pass --yes to agree, or choose another model with --model.",
                consent.detail,
            )
        print_notice(f"{consent.detail}\nNone of that counts until you run: amph-tui trust", terminal.errors)
        return
    print_notice(consent.detail, terminal.errors)
    if confirm(consent.title, terminal):
        try:
            consent.grant()
        except OSError as error:
            raise LaunchError(f"Your answer could not be saved: {error}") from None
    elif consent.kind == "rerun":
        raise LaunchError("Nothing was run.")
    elif consent.required:
        raise LaunchError("Nothing was downloaded. Choose another model with --model.")


def ask_before_start(client: RunClient, options: RunOptions, *, downloads: bool = True) -> None:
    """Naming an agent on the command line is consent to run it, so that is never asked."""
    for kind in ("project", "download") if downloads else ("project",):
        for consent in client.consents(options, kind):  # trusting the project may change the model
            ask(consent, standard_streams())


def with_consent(start: Callable[[], T], terminal: Terminal) -> T:
    while True:
        try:
            return start()
        except ConsentNeededError as error:
            ask(error.consent, terminal)
