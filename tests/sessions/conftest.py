import sys

import pytest

from amph_tui.client import RunClient
from tests.cli.conftest import project  # noqa: F401


def _open_client(project, monkeypatch):  # noqa: F811
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    made = RunClient(project.folder)
    yield made
    made.close()
    made.store.close()


client = pytest.fixture(_open_client, name="client")
desk = pytest.fixture(_open_client, name="desk")  # tests/state imports it by this name
