"""Asking a person, through the seam."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from amph_tui.protocol import commands as cmd
from amph_tui.protocol import events as ev
from amph_tui.runtime.control.refusal import NotYet, RefusedError, echo
from amph_tui.runtime.operation import Spot

if TYPE_CHECKING:
    from amph_tui.runtime.seam import Seam


class Questions:
    def __init__(self, seam: Seam) -> None:
        self._seam = seam
        self._open: dict[str, Spot] = {}
        self._answers: dict[str, str] = {}

    async def ask(self, prompt: str, timeout: float | None, elsewhere: Callable[[], Awaitable[str]]) -> str:
        """The operator answers, or `elsewhere` does where none is attached."""
        seam = self._seam
        with seam.at("ask", f"asks a person: {prompt}", takes_edits=True) as spot:
            asked = await spot.recorded()
            if isinstance(asked, ev.HumanAsked) and asked.prompt != seam.recorder.scrub(prompt):
                seam.replay.diverged(f"asks a person: {asked.prompt}", spot.doing)
            answered = await spot.recorded()
            if isinstance(answered, ev.HumanAnswered):
                text = answered.text
            else:
                seam.sync()
                if isinstance(asked, ev.HumanAsked):
                    seam.record(asked.model_copy(update={"place": None}))
                else:
                    question = f"q{seam.state.questions_asked + 1}"
                    asked = spot.record(ev.HumanAsked(question=question, prompt=prompt, timeout=timeout))
                text = await self._wait(spot, asked.question, timeout, elsewhere)
        if text is None:
            raise TimeoutError(f"Nobody answered within {timeout:g} s: {prompt}")
        return text

    async def _wait(
        self, spot: Spot, question: str, timeout: float | None, elsewhere: Callable[[], Awaitable[str]]
    ) -> str | None:
        self._open[question], spot.about = spot, {"question": question}
        needs = f"Waiting for an answer to {question}: {self._seam.state.questions[question].prompt}"
        try:
            async with asyncio.timeout(timeout):
                if self._seam.wiring.attended:
                    await self._seam.operator.until(spot, lambda: question in self._answers, lambda: needs)
                else:
                    self.answer(cmd.Answer(question=question, text=str(await elsewhere())))
        except TimeoutError:
            if question not in self._answers:
                spot.record(ev.HumanAnswered(question=question))
        finally:
            self._open.pop(question, None)
        return self._answers.pop(question, None)

    def answer(self, command: cmd.Answer) -> None:
        spot = self._open.pop(command.question, None)
        if spot is None and command.question in self._seam.state.questions:
            raise NotYet
        if spot is None:
            raise RefusedError(f"No question {command.question!r} is waiting for an answer.")
        self._answers[command.question] = command.text
        spot.record(ev.HumanAnswered(question=command.question, text=command.text, **echo(command)))
