import sys

import pytest

from amph_tui.launch.desk import Desk
from tests.cli.conftest import project  # noqa: F401


@pytest.fixture
def desk(project, monkeypatch):  # noqa: F811
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    made = Desk(project.folder)
    yield made
    made.close()
    made.store.close()
