import sys

import pytest

from amph_tui.client import RunClient
from tests.cli.conftest import project  # noqa: F401


@pytest.fixture
def client(project, monkeypatch):  # noqa: F811
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    made = RunClient(project.folder)
    yield made
    made.close()
    made.store.close()
