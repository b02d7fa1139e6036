"""Following a run without the console: as readable lines, as JSON, or only until it can be detached."""

from __future__ import annotations

import errno
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, Protocol

from amph_tui.cli import outcome
from amph_tui.cli.consent import with_consent
from amph_tui.cli.printing import print_notice
from amph_tui.cli.signals import INTERRUPTED, Interrupted, close_runs, end_children, interrupting
from amph_tui.sessions import terminal

if TYPE_CHECKING:
    from amph_tui.client import Link, RunClient
    from amph_tui.protocol.events import Event

Mode = Literal["headless", "json", "detach"]
_FLUSH_SECONDS = 2.0


class EventPrinter(Protocol):
    def deliver(self, events: list[Event]) -> None: ...


def follow(client: RunClient, start: Callable[[], Link], mode: Mode) -> int:
    """Start a run and print its events until it ends. Returns the exit status."""
    with interrupting(client), terminal.redirected() as streams:
        signalled, attached = False, None
        try:
            link = with_consent(start, streams)
            attached = link.run if link.live and not link.owned else None
            signalled = not _until_it_ends(link, _make_printer(link, mode, streams))
        except Interrupted:
            signalled = True
        finally:
            close_runs(client)
        end = client.latest.finished if client.latest else None
        if signalled or (end and end.status in ("interrupted", "stopped")):
            end_children()
    if end or signalled:
        return outcome.EXIT_STATUS[end.status] if end else INTERRUPTED
    status, why = outcome.attached_status(client, attached) if attached else (0, "")
    if why:
        print_notice(why)
    return status


def _make_printer(link: Link, mode: Mode, streams: terminal.Terminal) -> EventPrinter:
    if mode == "json":
        from amph_tui.cli.json_lines import JsonLines

        return JsonLines(link, streams)
    from amph_tui.cli.headless import Headless

    return Headless(link, streams, quiet=mode == "detach")


def _until_it_ends(link: Link, printer: EventPrinter) -> bool:
    """Return False if a signal came first. Following runs in a thread, so that a signal never cuts a line short."""
    done = threading.Event()
    errors: list[BaseException] = []

    def work() -> None:
        try:
            link.follow(printer.deliver)
        except OSError as error:  # The reader has closed the pipe, as `head` does.
            link.close()
            if error.errno == errno.ENOSPC:
                errors.append(error)
        except BaseException as error:
            errors.append(error)
        finally:
            done.set()

    try:
        threading.Thread(target=work, name="amph-follow", daemon=True).start()
        while not done.wait(0.5):  # on Windows, a wait without a limit would not let Ctrl-C in
            pass
    except Interrupted:
        link.close()
        getattr(link, "wait", lambda: None)()
        done.wait(_FLUSH_SECONDS)
        return False
    if errors:
        raise errors[0]
    return True
