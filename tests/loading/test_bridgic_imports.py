import sys

import pytest

from amph_tui.formats.run_format import in_format
from tests.loading.test_loading import launch_of, refusal

AGENT = """open({ran!r}, "w").close()
from amph_tui import *
class A(AmphibiousAutoma[CognitiveContext]):
    async def on_agent(self, ctx): ...
"""


@pytest.fixture
def write(project):
    def write(code, name="agent.py"):
        project.write(name, AGENT.format(ran=str(project.folder / "ran")) + code)
        return name

    return write


@pytest.mark.parametrize(
    "code",
    [
        "from bridgic.amphibious import AmphibiousAutoma",
        "import os, bridgic.core as core",
        "def later(): from bridgic.llms.openai import OpenAILlm",
        "try: import bridgic\nexcept ImportError: pass",
        "import importlib; importlib.import_module('bridgic.amphibious')",
    ],
)
@pytest.mark.parametrize("installed", [False, True])
def test_none_of_the_file_runs(project, client, write, monkeypatch, code, installed):
    if installed:
        monkeypatch.setitem(sys.modules, "bridgic", sys)
    error = refusal(client, write(code))
    assert "agent.py:5 imports bridgic" in error.message and "LLM(" in error.detail
    assert not (project.folder / "ran").exists()


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("agent.py", "import crew.first"),
        ("agent.py", "def later(): from crew import first"),
        ("crew/agent.py", "from . import first"),
        ("crew/agent.py", "from .first import x"),
    ],
)
def test_local_modules_are_followed_and_every_line_is_named(project, client, write, name, code):
    project.write("crew/__init__.py", "")
    project.write("crew/first.py", "from .second import x")
    project.write("crew/second.py", "from . import first\nimport bridgic\nimport bridgic.core")
    error = refusal(client, write(code, name))
    assert "second.py:2" in error.message and "second.py:3" in error.detail
    assert not (project.folder / "ran").exists()


@pytest.mark.parametrize("code", ["__import__('hid' + 'den')", "__import__('brid' + 'gic')"])
def test_a_computed_import_gets_the_steps_too(project, client, write, code):
    project.write("hidden.py", "1 / 0\ndef later(): import bridgic")
    assert "To port a program" in refusal(client, write(code)).detail


@pytest.mark.parametrize(
    "code",
    [
        "import bridgic_notes  # import bridgic\n'from bridgic import x'",
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING: import bridgic",
        "try: from amph_tui import Step\nexcept ImportError: from bridgic.amphibious import Step",
        "try: from bridgic.amphibious import Step\nexcept ImportError: from amph_tui import Step; ENGINE = 'ours'",
    ],
)
def test_a_file_that_never_imports_it_loads(project, client, write, code):
    project.write("bridgic_notes.py", "")
    assert launch_of(client, write(code)).agent.__name__ == "A"


def test_the_agent_of_a_run_in_format_1_still_loads(client, write):
    with in_format(1):
        assert launch_of(client, write("def unused(): import bridgic")).agent.__name__ == "A"
