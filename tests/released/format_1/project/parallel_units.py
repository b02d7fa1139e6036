"""Killed while one unit waits for its model, and another for one of two calls, which is not safe to repeat."""

import asyncio

from kit import TOOLS, after_the_cut, call, finish, model, together, unit

from amph_tui import AmphibiousAutoma, CognitiveContext, Launch

NORTH = call("stamp", text="north"), together(call("stamp", text="late"), call("ship", text="north")), finish("North.")
SOUTH = call("stamp", text="south"), after_the_cut(call("stamp", text="again")), finish("South.")


class Docks(AmphibiousAutoma[CognitiveContext]):
    north = unit("Work the north dock.", model("north", *NORTH))
    south = unit("Work the south dock.", model("south", *SOUTH))
    east = unit("Work the east dock.", model("east", call("stamp", text="east")))

    async def on_agent(self, ctx):
        await asyncio.gather(self.north, self.south, self.east.until(lambda ctx: True))
        self.set_final_answer(f"{len(ctx.cognitive_history)} steps")


launch = Launch(Docks, goal="Clear the docks", tools=TOOLS, llm=model("unused"))
