"""Billed characters, the largest prompt and CPU time, against the peers, with every request going to the server."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import peers
from benchmarks.figures import Figure
from benchmarks.referee import AGENT, AMPH_TUI, Referee, contender, scratch
from benchmarks.server import Meter, Server, Speech
from benchmarks.workload import SERVER

DEMOTE_BATCH = 20
STEPS_PER_ROUND = 20


@dataclass
class Entry:
    referee: Referee
    server: Server
    cpu: float = 0.0
    at: dict[int, Meter] = field(default_factory=dict)
    """The meter after so many steps."""

    def run_to(self, steps: int) -> None:
        self.cpu += self.referee.advance(steps - 1 - self.referee.step)
        self.at[steps] = copy.copy(self.server.meter)

    @property
    def milliseconds(self) -> float:
        return 1000 * self.cpu / self.referee.step


def measure() -> Iterator[Figure]:
    with contextlib.ExitStack() as stack:

        def enter(command: list[str | Path], speech: Speech, **variables: str) -> Entry:
            server, home = stack.enter_context(Server(speech)), stack.enter_context(scratch())
            return Entry(stack.enter_context(contender(command, home, **variables, **{SERVER: server.url})), server)

        headless: list[str | Path] = [AMPH_TUI, "run", AGENT, "--headless"]
        ours, streamed = enter(headless, "decision", UNSTREAMED="1"), enter(headless, "decision")
        batched = enter(headless, "decision", UNSTREAMED="1", DEMOTE_BATCH=str(DEMOTE_BATCH))
        graph = enter([peers.python(), "-m", "benchmarks.peers.on_langgraph"], "native")
        pydantic_ai = enter([peers.python(), "-m", "benchmarks.peers.on_pydantic_ai"], "native")
        bridgic = enter([peers.python(), "-m", "benchmarks.peers.on_bridgic"], "bridgic")
        for steps in range(STEPS_PER_ROUND, 301, STEPS_PER_ROUND):
            for entry in (ours, graph, streamed, pydantic_ai, batched, bridgic):
                entry.run_to(steps)

        def billed(what: str, entry: Entry, peer: Entry, steps: int, target: str = "") -> Figure:
            thousands = (one.at[steps].billed / 1000 for one in (entry, peer))
            return Figure.of(f"Billed, {steps} steps{what}", next(thousands), next(thousands), "k chars", target)

        def cpu(what: str, entry: Entry, peer: Entry, target: str = "") -> Figure:
            return Figure.of(f"CPU a step, 300 steps{what}", entry.milliseconds, peer.milliseconds, "ms", target)

        in_batches = f", `demote_batch={DEMOTE_BATCH}`"
        yield billed(" / bridgic-amphibious", ours, bridgic, 300, "≤ 0.16")
        yield billed(" / LangGraph", ours, graph, 300, "≤ 0.7")
        yield billed(" / pydantic-ai", ours, pydantic_ai, 300)
        yield billed(f"{in_batches} / LangGraph", batched, graph, 300)
        yield billed(" / LangGraph", ours, graph, 100)
        yield billed(f"{in_batches} / LangGraph", batched, graph, 100, "≤ 1.0")
        yield cpu(" / LangGraph", ours, graph, "≤ 0.8")
        yield cpu(", streamed / LangGraph, not streamed", streamed, graph)
        yield cpu(" / pydantic-ai", ours, pydantic_ai)
        yield cpu(" / bridgic-amphibious", ours, bridgic)
        for name, peer in (("LangGraph", graph), ("bridgic-amphibious", bridgic)):
            yield Figure.of(f"Largest prompt, 300 steps / {name}", ours.at[300].largest, peer.at[300].largest, "chars")
        ours.run_to(1000)
        largest = ours.at[1000].largest, ours.at[100].largest
        yield Figure.of("Largest prompt, 1,000 steps / 100 steps", *largest, "chars", "≤ 1.1")
