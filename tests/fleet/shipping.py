"""An agent with a scripted model and real side effects: each leaves a line in effects.txt, beside this file.

Words in the goal steer it: `ship` needs approval, `ask` asks a question, `crash` kills the process, and `gate` stays
inside a tool, after its effect, until the file `open` exists. So does `lock`, until the file `key` does.
The model waits while the file `think` is missing.
"""

import asyncio
import os
import re
import time
from pathlib import Path

from amph_tui import AmphibiousAutoma, CognitiveContext, CognitiveWorker, Launch, ScriptedLLM, think_unit, tool

HERE = Path(__file__).parent


def leave_mark(line):
    with open(HERE / "effects.txt", "a", encoding="utf-8") as effects:
        effects.write(f"{line}\n")


def stamp(parcel: str) -> str:
    """Stamp the papers."""
    leave_mark(f"stamp {parcel}")
    print("stamping", parcel)
    for word, file in (("gate", "open"), ("lock", "key")):
        while word in parcel and not (HERE / file).exists():
            time.sleep(0.02)
    return "STAMPED"


@tool(needs_approval=True)
def ship(parcel: str) -> str:
    """Send the goods."""
    leave_mark(f"ship {parcel}")
    return "SHIPPED"


async def reply(request):
    prompt = "\n".join(message.content for message in request.messages)
    parcel = re.search(r"parcel [\w-]+", prompt)[0]
    while not (HERE / "think").exists():
        await asyncio.sleep(0.02)
    if "crash" in parcel:
        os._exit(9)
    for name in ["stamp", "ship"] if "ship" in parcel else ["stamp"]:
        if f"Now to {name}" not in prompt:
            return {"step_content": f"Now to {name}", "output": [{"tool": name, "tool_arguments": {"parcel": parcel}}]}
    return {"step_content": f"Did {parcel}", "finish": True}


class Papers(CognitiveContext):
    copies: int = 1
    tags: list[str] = []
    answer: str = ""


class Shipping(AmphibiousAutoma[Papers]):
    work = think_unit(CognitiveWorker.inline("Run it."), max_attempts=6)

    async def on_agent(self, ctx):
        await self.work
        if "ask" in ctx.goal:
            self.set_final_answer(await self.request_human("Which dock?"))
        elif ctx.answer:
            self.set_final_answer(f"{ctx.answer} x{ctx.copies!r} {ctx.tags}")


launch = Launch(Shipping, llm=ScriptedLLM(reply), goal="parcel 0", tools=[stamp, ship])
