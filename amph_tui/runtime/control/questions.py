"""Asking a person a question."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from amph_tui.formats.values import storable
from amph_tui.protocol import commands as cmd
from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import PlaceKind, TaskName, stored_as
from amph_tui.runtime.control.pausing import Pausing
from amph_tui.runtime.control.refusal import NotYet, RefusedError, echo
from amph_tui.runtime.operation import Operation, Operations


class Questions:
    def __init__(self, operations: Operations, pausing: Pausing, *, attended: bool) -> None:
        self._operations, self._pausing, self._attended = operations, pausing, attended
        self._recorder = operations.recorder
        self._open: dict[str, Operation] = {}
        self._answers: dict[str, str] = {}

    @stored_as(TaskName.ASK)
    async def ask(self, prompt: str, timeout: float | None, fallback: Callable[[], Awaitable[str]]) -> str:
        with self._operations.at(PlaceKind.ASK_PERSON, f"asks a person: {prompt}", takes_edits=True) as operation:
            asked = await operation.recorded()
            if isinstance(asked, ev.HumanAsked) and not self._recorder.redactor.same(asked.prompt, storable(prompt)):
                self._operations.replay.diverged(f"asks a person: {asked.prompt}", operation.doing)
            answered = await operation.recorded()
            if isinstance(answered, ev.HumanAnswered):
                text = answered.text
            else:
                self._operations.sync()
                if isinstance(asked, ev.HumanAsked):  # shown again for this process, with no place
                    self._recorder.record(asked.model_copy(update={"place": None}))
                else:
                    question = f"q{self._recorder.state.questions_asked + 1}"
                    asked = ev.HumanAsked(question=question, prompt=prompt, agent=operation.sub_agent, timeout=timeout)
                    operation.record(asked)
                text = await self._wait(operation, asked.question, timeout, fallback)
        if text is None:
            raise TimeoutError(f"Nobody answered within {timeout:g} s: {prompt}")
        return text

    def answer(self, command: cmd.Answer) -> None:
        operation = self._open.pop(command.question, None)
        if operation is None and command.question in self._recorder.state.pending.questions:
            raise NotYet  # the question comes from an earlier process, and the replay has not reached it
        if operation is None:
            raise RefusedError(f"No question {command.question!r} is waiting for an answer.")
        self._answers[command.question] = command.text
        operation.record(ev.HumanAnswered(question=command.question, text=command.text, **echo(command)))

    async def _wait(
        self, operation: Operation, question: str, timeout: float | None, fallback: Callable[[], Awaitable[str]]
    ) -> str | None:
        self._open[question], operation.about = operation, {"question": question}
        needs = f"Waiting for an answer to {question}: {self._recorder.state.questions_by_id[question].prompt}"
        try:
            async with asyncio.timeout(timeout):
                if self._attended:
                    await self._pausing.wait_until(operation, lambda: question in self._answers, lambda: needs)
                else:
                    self.answer(cmd.Answer(question=question, text=str(await fallback())))
        except TimeoutError:
            if question not in self._answers:
                operation.record(ev.HumanAnswered(question=question))
        finally:
            self._open.pop(question, None)
        return self._answers.pop(question, None)
