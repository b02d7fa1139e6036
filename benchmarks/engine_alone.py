"""The agent on its engine and its journal, with nobody watching."""

import asyncio
from pathlib import Path

from amph_tui.engine.running import run_agent
from amph_tui.journal.store import open_store
from amph_tui.runtime.config import RunConfig, Services
from amph_tui.runtime.seam import Seam
from benchmarks.agent import Auditor, launch


async def main() -> None:
    with open_store(Path.cwd()) as store, store.claim(store.new_run_id()) as writer:
        seam = Seam(RunConfig(run=writer.run, attended=True), Services(append=writer.append))
        writer.listen(seam.send, seam.refuse)
        finished = await run_agent(Auditor(llm=launch.llm), seam, **launch.keywords)
    raise SystemExit(finished.reason)


if __name__ == "__main__":
    asyncio.run(main())
