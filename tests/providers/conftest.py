"""Agents on the real engine and through litellm, against each stand-in or, with `make live-test`, a real provider."""

import contextlib
import os

import pytest

from amph_tui import LLM, tool
from amph_tui.models.providers import PROVIDERS
from amph_tui.protocol.controls import Controls
from stand_ins import STAND_INS, OpenAIChat
from tests.rig import Rig, simple

CODES = {"north": "heron-41", "south": "otter-58", "east": "finch-73"}
LIVE_BUDGET = 0.5
"""Dollars for one run."""


def live_models():
    """`LIVE_MODELS` names them, with commas between. Otherwise there is one for each key that is set."""
    if named := os.environ.get("LIVE_MODELS"):
        return [name.strip() for name in named.split(",")]
    names = [each.usual_model for each in PROVIDERS.values() if os.environ.get(each.key_variable)]
    return names + [name.replace("/", "/responses/") for name in names if name.startswith("openai/")]


def pytest_collection_modifyitems(config):
    if config.option.markexpr == "live" and not live_models():
        keys = ", ".join(each.key_variable for each in PROVIDERS.values())
        raise pytest.UsageError(f"There is no model to test. Set LIVE_MODELS, or one of {keys}.")


class Provider:
    """A stand-in that follows a test's script, or a real model, which has only the goal to go by."""

    def __init__(self, kind, stack):
        self.kind, self.is_live, self.server, self._stack = kind, isinstance(kind, str), None, stack

    def model(self, script, *, window=None, **options):
        options["reply_style"] = "native"
        if self.is_live:
            return LLM(self.kind, api_base=os.environ.get("LIVE_BASE_URL"), **options)
        self.server = self._stack.enter_context(self.kind(script, window=window))
        return LLM(self.server.model, api_base=self.server.url, api_key="test-key", max_retries=0, **options)

    @property
    def requests(self):
        return self.server.requests

    def signed(self, count):
        """How many opaque parts so many replies send back. OpenAI Chat has none."""
        return 0 if self.kind is OpenAIChat else count


@contextlib.contextmanager
def provider_of(kind):
    with contextlib.ExitStack() as stack:
        provider = Provider(kind, stack)
        yield provider
        assert provider.server is None or provider.server.refusals == []


@pytest.fixture(params=STAND_INS, ids=lambda kind: kind.__name__)
def provider(request):
    with provider_of(request.param) as made:
        yield made


@pytest.fixture(
    params=[*STAND_INS, *(pytest.param(name, marks=pytest.mark.live) for name in live_models())],
    ids=lambda kind: getattr(kind, "__name__", kind),
)
def any_provider(request):
    with provider_of(request.param) as made:
        yield made


class Depot:
    def __init__(self):
        self.looked_up, self.opened = [], []

        @tool(read_only=True)
        def gate_code(gate: str) -> str:
            """Look up the code of a gate: north, south or east."""
            self.looked_up.append(gate)
            return CODES[gate]

        @tool(needs_approval=True)
        def open_gate(code: str) -> str:
            """Open the gate that has this code."""
            self.opened.append(code)
            return "It is open."

        self.tools = [gate_code, open_gate]

    def run(self, llm, goal, *, agent=None, past=(), setup=None, **keywords):
        setup = {"controls": Controls(max_cost=LIVE_BUDGET)} | (setup or {})
        keywords.setdefault("tools", self.tools)
        agent = (agent or simple(prompt="You look after a depot."))(llm)
        return Rig(agent, goal=goal, past=past, setup=setup, patience=600, **keywords)


@pytest.fixture
def depot():
    return Depot()


def code_of(gate):
    return "gate_code", {"gate": gate}


def opening(gate):
    return "open_gate", {"code": CODES[gate]}


async def answer_of(rig):
    """The run finishes in the native style, and no request of it fails."""
    ended = await rig.end()
    assert ended.status == "finished", f"{ended.reason}\n{ended.detail}"
    assert [event.error for event in rig.of("model_failed") if event.kind != "cancelled"] == []
    assert {event.style for event in rig.of("model_requested")} <= {"native"}
    return ended.answer
