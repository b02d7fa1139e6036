"""Tools and models that write all they do to ledger.txt, so that a test sees whatever a resume does again."""

import asyncio
import os
from pathlib import Path

from amph_tui import AmphibiousAutoma, CognitiveContext, CognitiveWorker, ScriptedLLM, think_unit, tool

LEDGER = Path("ledger.txt")


def log(line):
    with LEDGER.open("a", encoding="utf-8") as ledger:
        ledger.write(line + "\n")
    return line


async def cut_off():
    """While recording, waits here until the process is killed."""
    if os.environ.get("RECORDING"):
        await asyncio.Event().wait()


def model(name, *replies, **options):
    """Gives its replies in order across processes, by counting its lines in the ledger.

    A reply may be an async function, which is awaited for the reply.
    """

    async def reply(request):
        lines = LEDGER.read_text(encoding="utf-8").splitlines() if LEDGER.exists() else []
        found = replies[lines.count(f"model {name}")]
        found = await found() if callable(found) else found
        log(f"model {name}")
        return found

    return ScriptedLLM(reply, **options)


def after_the_cut(reply):
    async def late():
        await cut_off()
        return reply

    return late


def call(name, **arguments):
    return {"step_content": f"Calling {name}", "output": [{"tool": name, "tool_arguments": arguments}]}


def together(*replies):
    return {"step_content": "Calling several", "output": [each for reply in replies for each in reply["output"]]}


def finish(answer):
    return {"step_content": answer, "finish": True}


def unit(instructions, llm=None, **options):
    return think_unit(CognitiveWorker.inline(instructions, llm=llm), **{"max_attempts": 20} | options)


@tool
def stamp(text: str) -> str:
    """Stamp a crate."""
    return log(f"stamp {text}")


@tool(idempotent=True)
async def weigh(text: str) -> str:
    """Weigh a crate."""
    await cut_off()
    return log(f"weigh {text}")


@tool
async def ship(text: str) -> str:
    """Ship a crate."""
    await cut_off()
    return log(f"ship {text}")


@tool(needs_approval=True)
def pay(amount: int) -> str:
    """Pay an amount."""
    return log(f"pay {amount}")


TOOLS = [stamp, weigh, ship, pay]


class Packer(AmphibiousAutoma[CognitiveContext]):
    work = unit("Pack the crates.")

    async def on_agent(self, ctx):
        await self.work
