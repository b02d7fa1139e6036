"""Researches a subject in one phase, and writes an article about it in the next."""

import re
from pathlib import Path

from amph_tui import (
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveWorker,
    Launch,
    ToolError,
    run_folder,
    think_unit,
    tool,
)

NOTES = {path.stem: path for path in sorted((Path(__file__).parent / "data" / "notes").glob("*.md"))}


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


@tool(read_only=True)
def search_notes(query: str) -> list[str]:
    """The names of the notes that use the query's words, best first."""
    wanted = {word for word in words(query) if len(word) > 3}
    hits = {name: sum(word in wanted for word in words(read_note(name))) for name in NOTES}
    return sorted((name for name in hits if hits[name]), key=lambda name: -hits[name])


@tool(read_only=True)
def read_note(name: str) -> str:
    """The text of a note."""
    if name not in NOTES:
        raise ToolError(f"There is no note {name!r}. The notes are: {', '.join(NOTES)}.")
    return NOTES[name].read_text(encoding="utf-8")


@tool(needs_approval=True, idempotent=True)
def save_article(title: str, text: str) -> str:
    """Save the finished article, and say where."""
    path = run_folder() / f"{'-'.join(words(title))[:60] or 'article'}.md"
    path.write_text(f"# {title}\n\n{text}\n", encoding="utf-8")
    return f"Saved {len(text.split())} words as {path}"


class ContentCreator(AmphibiousAutoma[CognitiveContext]):
    researcher = think_unit(
        CognitiveWorker.inline("Search the notes and read those that matter. Finish with a list of the facts."),
        max_attempts=8,
        tools=["search_notes", "read_note"],
    )
    writer = think_unit(
        CognitiveWorker.inline("Write from the facts that you found, and no others. Save the article, then say where."),
        max_attempts=4,
        tools=["save_article"],
    )

    async def on_agent(self, ctx: CognitiveContext) -> None:
        # Each phase has its own goal. The history carries forward, so the writer sees the research.
        async with self.snapshot(goal=f"Find the facts for: {ctx.goal}"):
            await self.researcher
        async with self.snapshot(goal=f"Write and save: {ctx.goal}"):
            await self.writer


launch = Launch(
    ContentCreator,
    goal="A 150-word article on what tidal power costs",
    tools=[search_notes, read_note, save_article],
)
