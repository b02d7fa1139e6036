"""Reads a firm's contracts, while `after_action` keeps a custom context up to date."""

import re
from datetime import date
from pathlib import Path

from pydantic import BaseModel, Field

from amph_tui import (
    ActionResult,
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveWorker,
    Launch,
    Step,
    ToolError,
    think_unit,
    tool,
)

CONTRACTS = {path.stem: path for path in sorted((Path(__file__).parent / "data" / "contracts").glob("*.md"))}


class Contract(BaseModel):
    name: str
    text: str
    yearly_cost: int
    first_deadline: date


@tool(read_only=True)
def read_contract(name: str) -> Contract:
    """A contract's text, with its cost a year in euros and its first deadline."""
    if name not in CONTRACTS:
        raise ToolError(f"There is no contract {name!r}. The contracts are: {', '.join(CONTRACTS)}.")
    text = CONTRACTS[name].read_text(encoding="utf-8")
    cost = sum(int(amount.replace(",", "")) for amount in re.findall(r"EUR ([\d,]+) a year", text))
    deadline = min(map(date.fromisoformat, re.findall(r"\d{4}-\d\d-\d\d", text)))
    return Contract(name=name, text=text, yearly_cost=cost, first_deadline=deadline)


class Review(CognitiveContext):
    """The model sees these fields in every prompt, and you can edit them in the console."""

    unread: list[str] = Field(default=list(CONTRACTS), description="Contracts still to read")
    deadlines: dict[str, date] = Field(default={}, description="The first deadline of each contract read")
    yearly_cost: int = Field(default=0, ge=0, description="Euros a year, over the contracts read")


class DocumentAnalyzer(AmphibiousAutoma[Review]):
    reader = think_unit(
        CognitiveWorker.inline("Read the next unread contract."), until=lambda ctx: not ctx.unread, max_attempts=8
    )
    adviser = think_unit(CognitiveWorker.inline("Answer the goal from what you have read."), max_attempts=3, tools=[])

    async def on_agent(self, ctx: Review) -> None:
        await self.reader
        await self.adviser

    async def after_action(self, step: Step, ctx: Review) -> None:
        for call in step.result.results if isinstance(step.result, ActionResult) else []:
            if isinstance(contract := call.tool_result, Contract):
                if contract.name not in ctx.deadlines:
                    ctx.yearly_cost += contract.yearly_cost
                ctx.deadlines[contract.name] = contract.first_deadline
                ctx.unread = [name for name in ctx.unread if name != contract.name]


launch = Launch(
    DocumentAnalyzer,
    goal="What do Norvik Foods' contracts cost a year, and which deadline comes first?",
    tools=[read_contract],
)
