import contextlib
import shutil
import sys
import textwrap
from pathlib import Path

import pytest
from filelock import FileLock

from benchmarks import peers
from stand_ins import AnthropicMessages, OpenAIChat, OpenAIResponses
from tests.cli.conftest import project  # noqa: F401

KEY = "sk-test-0123456789abcdefghij"
STAND_INS = {"chat": OpenAIChat, "responses": OpenAIResponses, "messages": AnthropicMessages}


@pytest.fixture(scope="session")
def frameworks():
    """The interpreter of an environment that has the real SDKs and frameworks, and nothing of ours."""
    with FileLock(peers.ROOT / ".venv-peers" / "install.lock"):
        return peers.python("frameworks")


@pytest.fixture
def serve(project, monkeypatch):  # noqa: F811
    """Starts a stand-in where the program would look for its provider. It must refuse no request."""
    shutil.copytree(Path(__file__).with_name("programs"), project.folder, dirs_exist_ok=True)
    for name, value in {
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "OTEL_SDK_DISABLED": "true",
    }.items():
        monkeypatch.setenv(name, value)
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_API_KEY", KEY)
    monkeypatch.delenv("ANTHROPIC_API_URL", raising=False)
    servers = []
    with contextlib.ExitStack() as stack:

        def start(script, protocol="chat", **options):
            servers.append(server := stack.enter_context(STAND_INS[protocol](script, **options)))
            origin = server.url.removesuffix("/v1")
            monkeypatch.setenv("OPENAI_BASE_URL", f"{origin}/v1")
            monkeypatch.setenv("ANTHROPIC_BASE_URL", origin)
            return server

        yield start
    assert [refusal for server in servers for refusal in server.refusals] == []


@pytest.fixture
def program(project):  # noqa: F811
    """Writes a program that uses the plain client, and returns the words that wrap it."""

    def write(text="finish(agent())"):
        project.write("main.py", f"from plain import *\nfrom shop import *\nimport sys\n{textwrap.dedent(text)}\n")
        return ["--", sys.executable, "main.py"]

    return write
