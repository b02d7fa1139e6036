import os

import pytest

from tests.cli.driver import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_") or name == "AMPH_MODELS_DIR"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")
    (tmp_path / "project").mkdir()
    made = Project(tmp_path / "project")
    yield made
    made.close()
