"""Results that are not plain JSON, typed output, a drawn default, and changes that a tool makes to the context."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from uuid import UUID, uuid4

from kit import log, model, pay
from pydantic import BaseModel, Field

from amph_tui import (
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveWorker,
    FunctionToolSpec,
    Launch,
    Message,
    Step,
    think_unit,
)


class Crate(BaseModel):
    label: str
    packed: date


class Size(Enum):
    LARGE = "large"


@dataclass
class Shelf:
    height: int


class Stock(CognitiveContext):
    ticket: UUID = Field(default_factory=uuid4)
    found: list[str] = Field(default_factory=list)


def crates() -> list[Crate]:
    log("crates")
    return [Crate(label="A", packed=date(2020, 1, 2))]


def size() -> Size:
    log("size")
    return Size.LARGE


def shelf() -> Shelf:
    log("shelf")
    return Shelf(2)


def message() -> Message:
    log("message")
    return Message(content="hello")


def standard():
    log("standard")
    return {1: (Decimal("1.50"), {date(2020, 1, 2)}), "raw": b"ab"}


class Stocktaker(AmphibiousAutoma[Stock]):
    label = think_unit(CognitiveWorker.inline("Label the crate.", output_schema=Crate))

    async def action_custom_output(self, decision_result, context):
        log("output")
        return decision_result.model_copy(update={"label": "checked"})

    async def on_agent(self, ctx):
        def find() -> None:
            ctx.found.append(log("find"))
            ctx.cognitive_history.add(Step(content="Found one."))

        values = [await FunctionToolSpec.from_raw(each).arun() for each in (crates, size, shelf, standard, find)]
        values += [(await self.once(message)).content, await self.label, ctx.found, ctx.cognitive_history[0].content]
        await FunctionToolSpec.from_raw(pay).arun(amount=5)
        self.set_final_answer(repr(values))


llm = model("stocktaker", {"output": {"label": "B", "packed": "2020-01-03"}})
launch = Launch(Stocktaker, goal="Take stock", llm=llm)
