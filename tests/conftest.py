import gc
import os

import pytest

from amph_tui.models import table, typed_keys

MODEL_SETTINGS = ("AMPH_MODEL", "MODEL_NAME", "BASE_URL", "API_KEY", "AMPH_DATABASE_URL", "NO_COLOR")


@pytest.fixture(autouse=True)
def amph_home(request, tmp_path_factory, monkeypatch):
    """Keep every test away from the user's own runs, settings, skills and keys."""
    home = tmp_path_factory.mktemp("amph-home")
    monkeypatch.setenv("AMPH_HOME", str(home))
    for name in MODEL_SETTINGS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(typed_keys, "_keys", {})
    if not request.node.get_closest_marker("live"):
        for name in [
            name for name in os.environ if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL", "_AUTH_TOKEN"))
        ]:
            monkeypatch.delenv(name)
    if not request.node.get_closest_marker("real_model"):
        monkeypatch.setenv("HOME", str(home))
        monkeypatch.setenv("USERPROFILE", str(home))
    return home


@pytest.fixture
def price_list(monkeypatch):
    """A small table in place of litellm's, which changes with each release."""

    def row(provider, price, **more):
        prices = {"input_cost_per_token": price / 1e6, "output_cost_per_token": 5 * price / 1e6}
        usual = {"mode": "chat", "max_input_tokens": 200_000, "supports_function_calling": True}
        return {"litellm_provider": provider} | usual | prices | more

    rows = {
        "claude-sonnet-5-5": row("anthropic", 2, max_input_tokens=1_000_000),
        "claude-haiku-4-5": row("anthropic", 1),
        "claude-haiku-4-5-20251001": row("anthropic", 1),
        "claude-3-opus": row("anthropic", 15, deprecation_date="2026-01-05", successor_model="claude-sonnet-5-5"),
        "gpt-5.4-mini": row("openai", 0.75),
        "gpt-5.6": row("openai", 2),
        "gpt-4o": row("openai", 2.5, max_input_tokens=128_000, deprecation_date="2999-01-14"),
        "gpt-3.5-turbo-16k": row("openai", 3, supports_function_calling=False),
        "text-embedding-3-small": row("openai", 0.02, mode="embedding"),
        "xai/grok-4": row("xai", 3),
    }
    monkeypatch.setattr(table, "_table", lambda: table.read_rows(rows))
    return rows


def pytest_sessionfinish():
    # pytest collects garbage five times as it exits. On a heap this large that takes seconds, and xdist then
    # interrupts the worker, which prints a KeyboardInterrupt traceback.
    gc.collect()
    gc.freeze()
