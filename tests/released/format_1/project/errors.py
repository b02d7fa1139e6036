"""Errors of tools, each caught by its class in the agent's code, and a call that the agent's own time-out cancelled."""

import asyncio

from kit import log, model, pay

from amph_tui import ActionCall, AmphibiousAutoma, CognitiveContext, FunctionToolSpec, Launch, ModelError, ToolError


class OutOfStockError(Exception):
    def __init__(self, missing):
        super().__init__(f"{missing} short")
        self.missing = missing


class Lost(AmphibiousAutoma[CognitiveContext]):
    async def on_workflow(self, ctx):
        yield ActionCall("absent")


async def attempt(how: str) -> str:
    """Fail in some way."""
    log(f"attempt {how}")
    if how == "model":
        await model("poet", ModelError("Wrong key.", "auth")).achat("Write.")
    if how == "workflow":
        await Lost().arun()
    if how == "slow":
        await asyncio.Event().wait()
    raise {"tool": ToolError("jammed"), "own": OutOfStockError(3), "os": FileNotFoundError(2, "Gone", "a.txt")}[how]


class Catcher(AmphibiousAutoma[CognitiveContext]):
    async def on_agent(self, ctx):
        spec, caught = FunctionToolSpec.from_raw(attempt), []
        for how in ("tool", "own", "os", "model", "workflow", ["not text"], "slow"):
            try:
                async with asyncio.timeout(0.1 if how == "slow" else None):
                    await spec.arun(how=how)
            except ToolError as error:
                caught.append(f"ToolError {str(error).split()[0]}")
            except OutOfStockError as error:
                caught.append(f"OutOfStockError {error.missing}")
            except FileNotFoundError as error:
                caught.append(f"FileNotFoundError {error.filename}")
            except ModelError as error:
                caught.append(f"ModelError {error.kind}")
            except RuntimeError:
                caught.append("RuntimeError")
            except TimeoutError:
                caught.append("TimeoutError")
        caught.append(await FunctionToolSpec.from_raw(pay).arun(amount=5))
        self.set_final_answer(", ".join(caught))


launch = Launch(Catcher, goal="Catch them all", llm=model("unused"))
