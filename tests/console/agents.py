"""Scripted agents for the console's tests."""

from pydantic import Field

from amph_tui import (
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveHistory,
    CognitiveWorker,
    ScriptedLLM,
    Skill,
    think_unit,
    tool,
)
from tests.console.harness import AgentLink

DONE = {"step_content": "All done.", "finish": True}


def calls(why, *wanted, **more):
    return {"step_content": why, "output": [{"tool": name, "tool_arguments": given} for name, given in wanted], **more}


def write(path, text="hello"):
    return "write_note", {"path": path, "text": text}


LOOK = ("look_up", {"word": "tide"})


class Clerk(AmphibiousAutoma[CognitiveContext]):
    work = think_unit(CognitiveWorker.inline("Do as you are asked."), max_attempts=500)

    async def on_agent(self, ctx):
        await self.work


class Office:
    """A clerk with tools that remember what they were asked to do."""

    def __init__(self, *replies, goal="File the notes", agent=Clerk, tools=(), **keywords):
        self.written, self.looked_up = [], []

        @tool(needs_approval=True)
        def write_note(path: str, text: str, copies: int = 1) -> str:
            """Write a note."""
            self.written.append((path, text) if copies == 1 else (path, text, copies))
            return f"wrote {path}"

        def look_up(word: str) -> str:
            """Look a word up."""
            self.looked_up.append(word)
            return f"{word}: a word"

        self.llm = ScriptedLLM(replies[0] if callable(replies[0]) else replies, window=8192)
        self.link = AgentLink(agent(llm=self.llm), goal=goal, tools=[write_note, look_up, *tools], **keywords)

    def prompt(self, number=-1):
        return "\n".join(message.content for message in self.llm.requests[number].messages)


class Research(CognitiveContext):
    ticker: str = Field("NVK", description="The company")
    rating: str | None = Field(None, description="The rating so far")


class Analyst(AmphibiousAutoma[Research]):
    gather = think_unit(CognitiveWorker.inline("Collect the figures."), max_attempts=9)
    report = think_unit(CognitiveWorker.inline("Write it up.", enable_rehearsal=True), max_attempts=4)

    async def on_agent(self, ctx):
        async with self.snapshot(goal="Gather the figures"):
            await self.gather
        async with self.snapshot(goal="Write the report"):
            ctx.rating = "HOLD"
            await self.report


def analyst(**keywords):
    """Fills every pane and every tier, then waits at a card. Approved, it answers in Markdown."""
    words = ["revenue", "margin", "debt", "price", "peers"]
    replies = [calls(f"Look up the {word}, which the rating needs.", ("look_up", {"word": word})) for word in words]
    replies += [
        {"step_content": "The figures are in.", "finish": True},
        {"details": [{"field": "skills", "index": 0}, {"field": "cognitive_history", "index": 3}]},
        {"rehearsal": "Creates NVK.md; nothing else changes."},
        calls("P/E is 28.5 and growth is 12%, so hold.", write("NVK.md", "Rating: HOLD")),
        {
            "step_content": "## Norvik Foods: HOLD\n\nThe price is **fair**.\n\n- P/E `28.5`\n- Growth 12%",
            "finish": True,
        },
    ]

    def script(request):
        return replies.pop(0) if request.purpose == "think" else "Revenue and margin are both growing."

    skills = [
        Skill(name="fundamental-analysis", description="Judge a price by the accounts", content="Compare P/E."),
        Skill(name="portfolio-risk", description="Size a position", content="Never above 5%."),
    ]
    history = CognitiveHistory(working_memory_size=2, short_term_size=2, compress_threshold=2)
    goal = "Rate Norvik Foods: buy, hold or sell"
    return Office(script, agent=Analyst, goal=goal, skills=skills, cognitive_history=history, **keywords)
