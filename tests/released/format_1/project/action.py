"""The `action` reply style. A repeated call has ended the first unit, and the second has a call held."""

from kit import TOOLS, model, unit

from amph_tui import AmphibiousAutoma, CognitiveContext, Launch


class Small(AmphibiousAutoma[CognitiveContext]):
    pack = unit("Stamp the crate.")
    settle = unit("Pay for it.")

    async def on_agent(self, ctx):
        await self.pack
        first = self.final_answer
        await self.settle
        self.set_final_answer(f"{first} {self.final_answer}")


llm = model(
    "small",
    {"tool": "stamp", "arguments": {"text": "a"}},
    {"tool": "stamp", "arguments": {"text": "a"}},
    "Stamped.",
    {"tool": "pay", "arguments": {"amount": 5}},
    {"tool": "finish", "arguments": {"answer": "Paid."}},
)
launch = Launch(Small, goal="Stamp and pay", tools=TOOLS, llm=llm)
