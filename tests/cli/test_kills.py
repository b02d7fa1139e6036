"""SIGKILL at 50 seeded points of one run."""

import contextlib
import json
import os
import random
import signal
from collections import Counter
from multiprocessing import Pipe

from amph_tui.journal.store import open_store
from amph_tui.state.run_state import RunState
from tests.cli import forked
from tests.cli.driver import PAY, Conversation, calls, finish, posix_only

KILLS = 50
EDITED = "Post the entries, to the cent"

MORE = """
    from amph_tui.journal.writer import Writer

    def point():
        with open("points.txt", "ab", buffering=0) as points:
            points.write(b".")
            if points.tell() == int(os.environ["KILL_AT"]):  # not the file's size, which other threads move on
                os.kill(os.getpid(), 9)

    def between_points(function):
        def wrapped(*arguments, **keywords):
            point()
            result = function(*arguments, **keywords)
            point()
            return result
        return wrapped

    def post(entry: str) -> str:
        "Post an entry."
        between_points(lambda: open("ledger.txt", "a").write(entry + "\\n"))()
        return "posted " + entry

    class Clerk(Clerk):
        async def on_agent(self, ctx):
            CONTEXTS.append(ctx)
            async with self.snapshot(goal="Open the books"):
                await self.work
                async with self.snapshot(goal="Post the entries"):
                    await self.work
            await self.work

    Writer.append = between_points(Writer.append)
    TOOLS.append(post)
    KEYWORDS.update(cognitive_history=CognitiveHistory(1, 1, 2), llm=ScriptedLLM(between_points(reply)))
"""


def posts(*entries):
    return [("post", {"entry": entry}) for entry in entries]


SCRIPT = [
    calls(*posts("a", "b")),
    finish("Opened."),
    calls(*posts("c"), PAY),
    calls(*posts("d", "e", "f")),
    finish("Posted."),
    finish("Closed."),
]
EFFECTS = [*"abcdef", "paid 5"]


class Trial:
    def __init__(self, folder, agent, kill_at):
        self.folder, self.agent, self.kill_at = folder, agent, kill_at
        self.repeats_allowed = Counter()
        folder.mkdir()

    def lines(self, name):
        return (self.folder / name).read_text(encoding="utf-8").splitlines() if (self.folder / name).exists() else []

    def state(self):
        with open_store(self.folder / "home") as store:
            return RunState.of(store.events(store.runs()[0].id) if store.runs() else [])

    def operate(self):
        """One process, with an operator who edits the goal once, and then agrees to everything."""
        before = self.state()
        arguments = ["resume", "last"] if before.started else ["run", str(self.agent)]
        (their_input, commands), (events, their_output) = Pipe(False), Pipe(False)
        environment = os.environ | {"AMPH_HOME": str(self.folder / "home"), "KILL_AT": str(self.kill_at)}
        process = forked.start([*arguments, "--json"], self.folder, environment, their_input, their_output)
        their_input.close()
        their_output.close()
        with (
            contextlib.suppress(BrokenPipeError),
            open(commands.fileno(), "wb", buffering=0, closefd=False) as sending,
            open(events.fileno(), "rb", closefd=False) as hearing,
        ):
            run = Conversation(process, sending, (line for line in hearing if line.endswith(b"\n")))
            for event in run:
                if event["type"] == "approval_requested":
                    if not before.edits:
                        run.send("edit", field="goal", value=EDITED)
                    run.send("approve", call=event["call"])
                elif event["type"] == "outcome_unknown":
                    effect = event["arguments"].get("entry", "paid 5")
                    self.repeats_allowed[effect] += effect in self.lines("ledger.txt")
                    run.send("approve", call=event["call"])
                assert event["type"] != "command_refused", event
        process.join()
        return process.exitcode

    def outcome(self):
        state = self.state()
        steps = [step.data.model_dump() for step in state.history.steps]
        replies = sum(request.reply is not None for request in state.requests.values())
        last_prompts = [json.loads(line) for line in self.lines("requests.jsonl")]
        return steps, state.history.shape, state.finished.answer, replies, list(dict.fromkeys(last_prompts))


@posix_only
def test_a_run_that_is_killed_anywhere_resumes_to_the_same_history(project):
    agent = project.agent(*SCRIPT, more=MORE)
    unbroken = Trial(project.folder / "unbroken", agent, kill_at=0)
    assert unbroken.operate() == 0
    assert unbroken.state().history.shape.compressed_count
    assert any(EDITED in request for request in unbroken.lines("requests.jsonl"))
    # Parallel calls may share a commit, so another run can have a few points fewer.
    points = len(unbroken.lines("points.txt")[0]) - 6

    for kill_at in random.Random(3).sample(range(1, points), KILLS):
        trial = Trial(project.folder / f"killed-at-{kill_at}", agent, kill_at)
        assert trial.operate() == -signal.SIGKILL, kill_at
        assert trial.operate() == 0, (kill_at, trial.state().finished)
        assert trial.outcome() == unbroken.outcome(), kill_at
        assert Counter(trial.lines("ledger.txt")) == Counter(EFFECTS) + trial.repeats_allowed, kill_at
        assert len(trial.lines("requests.jsonl")) <= len(unbroken.lines("requests.jsonl")) + 1, kill_at
