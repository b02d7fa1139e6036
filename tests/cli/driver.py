"""Running the real command in a folder, as a user or a program would."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from tests.cli import forked

COMMAND = [sys.executable, "-m", "amph_tui"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals or a pseudo-terminal")

AGENT = '''\
"""A clerk for tests."""
import asyncio, os, subprocess, sys, time
from pathlib import Path
from amph_tui import *

@tool
def append(text: str) -> str:
    """Add a line to the ledger."""
    with open("ledger.txt", "a", encoding="utf-8") as ledger:
        ledger.write(text + "\\n")
    return "added " + text

@tool(needs_approval=True)
def pay(amount: int) -> str:
    """Pay an amount."""
    with open("ledger.txt", "a", encoding="utf-8") as ledger:
        ledger.write(f"paid {amount}\\n")
    return "paid"

class Clerk(AmphibiousAutoma[CognitiveContext]):
    work = think_unit(CognitiveWorker.inline("Keep the ledger."), max_attempts=ATTEMPTS)

    async def on_agent(self, ctx):
        CONTEXTS.append(ctx)
        await self.work

def reply(request):
    """Scripted by step, so that it holds across processes."""
    with open("requests.jsonl", "a", encoding="utf-8") as log:
        log.write(__import__("json").dumps(request.text) + "\\n")
    if request.purpose == "compress":
        return "ok"
    script = SCRIPT
    return script[min(len(CONTEXTS[-1].cognitive_history), len(script) - 1)]

CONTEXTS, TOOLS, KEYWORDS = [], [append, pay], {"llm": ScriptedLLM(reply)}
MORE
launch = Launch(Clerk, goal="Settle the account", tools=TOOLS, **KEYWORDS)
'''


def calls(*pairs):
    output = [{"tool": tool, "tool_arguments": arguments} for tool, arguments in pairs]
    return {"step_content": "Calling " + ", ".join(tool for tool, _ in pairs), "output": output}


def finish(answer="Settled."):
    return {"step_content": answer, "finish": True}


APPEND, PAY = ("append", {"text": "one"}), ("pay", {"amount": 5})


def until(condition):
    while not (found := condition()):
        time.sleep(0.01)
    return found


def with_flag(arguments, flag):
    """It must come before a wrapped program's command."""
    at = arguments.index("--") if "--" in arguments else len(arguments)
    return [*arguments[:at], flag, *arguments[at:]]


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


class Project:
    def __init__(self, folder: Path):
        self.folder = folder
        self._started = []

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def agent(self, *script, more="", attempts=10, name="agent.py"):
        text = AGENT.replace("ATTEMPTS", str(attempts)).replace("SCRIPT", repr(list(script)))
        return self.write(name, text.replace("MORE", textwrap.dedent(more)))

    def change(self, old, new, name="agent.py"):
        text = (self.folder / name).read_text(encoding="utf-8")
        assert old in text
        self.write(name, text.replace(old, new))

    def lines(self, name="ledger.txt"):
        path = self.folder / name
        return path.read_text(encoding="utf-8").splitlines() if path.exists() else []

    @property
    def requests(self):
        return [json.loads(line) for line in self.lines("requests.jsonl")]

    def amph(self, *arguments, status=0, input="", cwd=None, command=COMMAND):
        arguments, cwd = [*map(str, arguments)], cwd or self.folder
        if command is COMMAND and os.name == "posix":
            done = forked.run(arguments, cwd, input)
        else:
            done = subprocess.run([*command, *arguments], cwd=cwd, input=input, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stdout[-3000:] + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def events(self, *arguments, commands=(), **options):
        lines = "".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in commands)
        return [
            json.loads(line)
            for line in self.amph(*with_flag(arguments, "--json"), input=lines, **options).stdout.splitlines()
        ]

    def start(self, *arguments):
        process = self.spawn(with_flag(arguments, "--json"), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return Conversation(process, process.stdin, process.stdout)

    def on_terminal(self, *arguments):
        import pty
        import termios

        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (30, 110))
        environment = os.environ | {"TERM": "xterm-256color"}
        process = self.spawn(arguments, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
        os.close(theirs)
        return Terminal(process, ours)

    def spawn(self, arguments, **options):
        self._started.append(subprocess.Popen([*COMMAND, *map(str, arguments)], cwd=self.folder, **options))
        return self._started[-1]

    def close(self):
        for process in self._started:
            with process:
                process.kill()


class Conversation:
    def __init__(self, process, commands, events):
        self.process, self._commands, self._events, self.seen = process, commands, events, []

    def __iter__(self):
        for line in self._events:
            self.seen.append(json.loads(line))
            yield self.seen[-1]

    def expect(self, kind, **fields):
        for event in self:
            if event["type"] == kind and fields.items() <= event.items():
                return event
        raise AssertionError(f"No {kind} {fields} came. The last events: {self.seen[-3:]}")

    def send(self, kind, **fields):
        self._commands.write(json.dumps({"type": kind, **fields}).encode() + b"\n")
        self._commands.flush()

    def ends(self, status):
        list(self)
        assert self.process.wait() == status, self.seen[-1:]
        return self.seen[-1]

    def kill(self):
        self.process.kill()
        self.process.wait()


class Terminal:
    def __init__(self, process, descriptor):
        self.process, self.descriptor, self.text, self._read_to = process, descriptor, "", 0

    def _read(self):
        try:
            chunk = os.read(self.descriptor, 65536)
        except OSError:
            return False
        self.text += chunk.decode(errors="replace")
        return bool(chunk)

    def sees(self, text):
        while text not in self.text[self._read_to :]:
            assert self._read(), f"{text!r} never showed in:\n{self.text[-3000:]}"
        self._read_to = self.text.index(text, self._read_to) + len(text)

    def types(self, text):
        os.write(self.descriptor, text.encode())

    def answers(self, prompt, reply):
        self.sees(prompt)
        self.types(reply + "\n")

    def decides(self, reply):
        """A person reads a card before answering it, and the command ignores an answer that comes sooner."""
        self.sees("q quit: ")
        time.sleep(0.35)
        self.types(reply + "\n")

    def ends(self, status):
        while self._read():
            pass
        os.close(self.descriptor)
        assert self.process.wait() == status, self.text[-3000:]
