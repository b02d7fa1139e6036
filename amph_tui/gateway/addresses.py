"""The variables that lead a program to its provider, and where each would have led it."""

from __future__ import annotations

from collections.abc import Mapping

DEFAULTS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
VARIABLES = {
    "OPENAI_BASE_URL": "openai",
    "OPENAI_API_BASE": "openai",
    "ANTHROPIC_BASE_URL": "anthropic",
    "ANTHROPIC_API_URL": "anthropic",
    "ANTHROPIC_API_BASE": "anthropic",
}
KEY_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")


def upstreams_in(*sources: Mapping[str, str | None]) -> dict[str, str]:
    """For each variable, the first source's address: its own, or that of another variable for the same provider."""

    def upstream(variable: str, provider: str) -> str:
        names = [variable, *(name for name, its in VARIABLES.items() if its == provider)]
        given = ((source.get(name) or "").strip() for source in sources for name in names)
        return next(filter(None, given), DEFAULTS[provider]).rstrip("/")

    return {variable: upstream(variable, provider) for variable, provider in VARIABLES.items()}


def all_at(base_url: str) -> dict[str, str]:
    """For one server that is given as OpenAI's clients take it. Anthropic's add the `/v1` themselves."""
    base = base_url.rstrip("/")
    return {name: base if its == "openai" else base.removesuffix("/v1") for name, its in VARIABLES.items()}
