"""Following a run with no screen: as readable lines, as JSON, or just far enough to leave it to the background."""

from __future__ import annotations

import errno
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, Protocol

from amph_tui.cli import endings
from amph_tui.cli.consent import with_consent
from amph_tui.cli.printing import note
from amph_tui.cli.signals import INTERRUPTED, Interrupted, close_runs, end_children, interrupting
from amph_tui.sessions import terminal

if TYPE_CHECKING:
    from amph_tui.client import Link, RunClient
    from amph_tui.protocol.events import Event

Mode = Literal["headless", "json", "detach"]
_FLUSH_SECONDS = 2.0


class Front(Protocol):
    def deliver(self, events: list[Event]) -> None: ...


def follow(desk: RunClient, start: Callable[[], Link], mode: Mode) -> int:
    """Returns the exit status."""
    with interrupting(desk), terminal.taken() as real:
        signalled, attached = False, None
        try:
            link = with_consent(start, real)
            attached = link.run if link.live and not link.owned else None
            signalled = not _until_it_ends(link, _front(link, mode, real))
        except Interrupted:
            signalled = True
        finally:
            close_runs(desk)
        end = desk.latest.finished if desk.latest else None
        if signalled or (end and end.status in ("interrupted", "stopped")):
            end_children()
    if end or signalled:
        return endings.EXIT_STATUS[end.status] if end else INTERRUPTED
    status, why = endings.attached_status(desk, attached) if attached else (0, "")
    if why:
        note(why)
    return status


def _front(link: Link, mode: Mode, real: terminal.Terminal) -> Front:
    if mode == "json":
        from amph_tui.cli.json_lines import JsonLines

        return JsonLines(link, real)
    from amph_tui.cli.headless import Headless

    return Headless(link, real, quiet=mode == "detach")


def _until_it_ends(link: Link, front: Front) -> bool:
    """False if a signal came first. The run is followed in a thread, so that a signal never cuts a line in half."""
    done = threading.Event()
    faults: list[BaseException] = []

    def work() -> None:
        try:
            link.follow(front.deliver)
        except OSError as error:  # nobody reads any more, as after `| head`
            link.close()
            if error.errno == errno.ENOSPC:
                faults.append(error)
        except BaseException as error:
            faults.append(error)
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
    if faults:
        raise faults[0]
    return True
