"""`--json`: one event a line out, one command a line in."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from amph_tui.cli.line_input import end_input, read_lines
from amph_tui.cli.outcome import next_steps
from amph_tui.cli.printing import json_line, print_notice
from amph_tui.cli.progress import ProgressLine
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import BadCommandError, parse_command
from amph_tui.sessions.local_run import LocalRun
from amph_tui.sessions.terminal import Terminal

if TYPE_CHECKING:
    from amph_tui.client import Link


class JsonLines:
    def __init__(self, link: Link, terminal: Terminal) -> None:
        self._link, self._output, self._progress = link, terminal.output.buffer, ProgressLine(terminal.errors)
        self._events_to_skip = link.past_event_count if isinstance(link, LocalRun) else 0
        self._seq, self._errors = 0, terminal.errors
        read_lines(terminal.input, self._on_line, self._hang_up)

    def deliver(self, events: list[ev.Event]) -> None:
        events, self._events_to_skip = events[self._events_to_skip :], max(0, self._events_to_skip - len(events))
        for event in events:
            self._progress.on_event(event)
            self._seq = event.seq
        self._write([event for event in events if not isinstance(event, ev.TransientEvent)])
        if events and isinstance(end := events[-1], ev.RunFinished) and end.fork_at is not None:
            print_notice(next_steps(end), self._errors)

    def _write(self, events: list[ev.Event]) -> None:
        self._output.write(b"".join(json_line(ev.dump_event(event)) for event in events))
        self._output.flush()

    def _on_line(self, line: bytes) -> None:
        try:
            if text := line.decode("utf-8-sig").strip():
                self._link.send(parse_command(text))
        except UnicodeDecodeError:
            self._refuse("A command must be UTF-8 text.", None)
        except BadCommandError as error:
            self._refuse(str(error), error.id)

    def _hang_up(self) -> None:
        end_input(self._link)
        self._link.hang_up()

    def _refuse(self, reason: str, echo: str | int | None) -> None:
        if isinstance(self._link, LocalRun):
            self._link.refuse(reason, echo)
        else:
            self._write(
                [ev.CommandRefused(reason=reason, id=echo, run=self._link.run, seq=self._seq, time=time.time())]
            )
