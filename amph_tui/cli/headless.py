"""`--headless`: readable lines, and questions on the terminal if there is one."""

from __future__ import annotations

import itertools
import threading
import time
from typing import TYPE_CHECKING

from amph_tui.cli import dialogues, outcome
from amph_tui.cli.consent import can_ask
from amph_tui.cli.line_input import end_input, read_lines, read_text, wraps_a_program
from amph_tui.cli.narration import labelled, narrate
from amph_tui.cli.printing import print_notice, print_output
from amph_tui.cli.progress import ProgressLine
from amph_tui.config.folders import files_folder, log_path
from amph_tui.formats.display import escaped
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Input
from amph_tui.sessions.local_run import LocalRun
from amph_tui.sessions.terminal import Terminal
from amph_tui.state.run_state import RunState

if TYPE_CHECKING:
    from amph_tui.client import Link

SETTLE_SECONDS = 0.3
"""A line that arrives this soon after a held call appears was not typed in answer to it."""


class Headless:
    def __init__(self, link: Link, terminal: Terminal, *, quiet: bool = False) -> None:
        self._link, self._terminal, self._quiet = link, terminal, quiet
        self._state, self._progress = RunState(), ProgressLine(terminal.errors)
        self._events_to_skip = link.past_event_count if isinstance(link, LocalRun) else 0
        self._lock = threading.RLock()
        self._asks = can_ask(terminal) and link.live and not quiet
        self._is_current = not link.owned
        self._subject: object = None
        self._dialogue: dialogues.Dialogue | None = None
        self._accepts_input_from = 0.0
        self._prompt = self._last_prompt = ""
        self._awaited: str | None = None
        self._ids = (f"terminal-{number}" for number in itertools.count(1))
        if self._asks:
            read_lines(terminal.input, self._on_line, self._hang_up)
        else:
            self._hang_up()
            if terminal.input.isatty() and not quiet:
                end_input(link)
            elif wraps_a_program(link) and not quiet:
                read_text(terminal.input, lambda text: link.send(Input(text=text, end=not text)))

    def deliver(self, events: list[ev.Event]) -> None:
        with self._lock:
            for event in events:
                self._state.apply(event)
                self._events_to_skip -= 1
                if self._events_to_skip < 0:
                    self._print_event(event, is_latest=event is events[-1])
                    self._is_current |= isinstance(event, ev.RunStarted | ev.RunResumed)
                if event.id == self._awaited:
                    self._awaited = None
            if self._asks and self._is_current:
                self._ask()

    def _print_event(self, event: ev.Event, *, is_latest: bool) -> None:
        self._progress.on_event(event)
        if self._quiet:
            if isinstance(event, ev.Warned):
                print_notice(labelled("warning", event.text), self._terminal.errors)
            elif isinstance(event, ev.RunFinished) and event.status not in ("parked", "finished"):
                print_notice(outcome.summary(event), self._terminal.errors)
        elif isinstance(event, ev.RunFinished) and not is_latest and event.status != "finished":
            self._print(labelled("ended", f"{event.status}. {event.reason}".strip()))  # The run has been resumed since.
        elif isinstance(event, ev.RunFinished):
            self._print(self._ending(event))
        elif isinstance(event, ev.ApprovalRequested | ev.OutcomeUnknown) and self._asks and self._link.owned:
            pass  # The prompt for the verdict shows the same information.
        elif line := narrate(event, self._state):
            self._print(line)

    def _ending(self, end: ev.RunFinished) -> str:
        state, lines = self._state, [""]
        if end.answer is not None:
            lines += [end.answer.replace("\r\n", "\n"), ""]
        elif end.status in ("finished", "exhausted") and (steps := state.history_of(state.contexts[0]).steps):
            lines += [f"No answer was set. The last step: {steps[-1].data.content}", ""]
        lines += [outcome.summary(end), outcome.totals(state)]
        if files_folder(end.run).is_dir() and any(files_folder(end.run).iterdir()):
            lines.append(f"Files: {files_folder(end.run)}")
        if log_path(end.run).is_file() and log_path(end.run).stat().st_size:
            lines.append(f"Log: {log_path(end.run)}")
        return "\n".join(lines)

    def _print(self, text: str) -> None:
        if self._prompt:  # Abandon the prompt's line. `_ask` shows the prompt again.
            print(file=self._terminal.errors, flush=True)
            self._prompt, self._last_prompt = "", self._prompt
        print_output(text, self._terminal.output)

    def _ask(self) -> None:
        state = self._state
        held, questions = state.held, list(state.questions.values())
        subject = None if state.finished else held[0] if held else questions[0] if questions else state.paused
        if self._dialogue and subject is self._subject:
            if not self._prompt:
                self._show(self._last_prompt)
            return
        self._dialogue = None
        if subject is None or (self._awaited and subject is self._subject):
            return
        self._subject, self._awaited = subject, None
        if held:
            self._dialogue = dialogues.about_call(held[0], state.sub_agent(held[0].context))
        else:
            self._dialogue = dialogues.about_question(questions[0]) if questions else dialogues.about_pause(state)
        self._accepts_input_from = time.monotonic() + SETTLE_SECONDS if held else 0.0
        self._show(next(self._dialogue))

    def _show(self, prompt: str) -> None:
        print(escaped(prompt), end="", file=self._terminal.errors, flush=True)
        self._prompt = self._last_prompt = prompt.rpartition("\n")[2]

    def _on_line(self, line: bytes) -> None:
        with self._lock:
            if self._dialogue is None:
                if self._state.is_wrapped:
                    self._link.send(Input(text=line.decode(self._terminal.input.encoding, "replace") + "\n"))
                return
            if time.monotonic() < self._accepts_input_from:
                self._show(f"That came too soon to be an answer.\n{self._last_prompt}")
                return
            self._prompt = ""
            try:
                self._show(self._dialogue.send(line.decode(self._terminal.input.encoding, "replace").rstrip("\r")))
            except StopIteration as done:
                self._dialogue, self._awaited = None, next(self._ids)
                if done.value is None:
                    self._link.close()
                else:
                    self._link.send(done.value.model_copy(update={"id": self._awaited}))

    def _hang_up(self) -> None:
        if self._asks:
            end_input(self._link)
        self._asks = False
        self._link.hang_up()
