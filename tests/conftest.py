import gc

import pytest

MODEL_SETTINGS = ("AMPH_MODEL", "MODEL_NAME", "BASE_URL", "API_KEY", "AMPH_DATABASE_URL", "NO_COLOR")


@pytest.fixture(autouse=True)
def amph_home(request, tmp_path_factory, monkeypatch):
    """Keep every test away from the user's own runs, settings, skills and keys."""
    home = tmp_path_factory.mktemp("amph-home")
    monkeypatch.setenv("AMPH_HOME", str(home))
    for name in MODEL_SETTINGS:
        monkeypatch.delenv(name, raising=False)
    if not request.node.get_closest_marker("real_model"):
        monkeypatch.setenv("HOME", str(home))
        monkeypatch.setenv("USERPROFILE", str(home))
    return home


def pytest_sessionfinish():
    # pytest collects garbage five times as it exits. On a heap this large that takes seconds, and xdist then
    # interrupts the worker, which prints a KeyboardInterrupt traceback.
    gc.collect()
    gc.freeze()
