"""The providers that most people have a key for."""

from __future__ import annotations

import os
from typing import NamedTuple


class Provider(NamedTuple):
    key_variable: str
    usual_model: str
    """The one to suggest, until litellm's table says that it is retired."""


PROVIDERS = {
    "anthropic": Provider("ANTHROPIC_API_KEY", "anthropic/claude-sonnet-5-5"),
    "openai": Provider("OPENAI_API_KEY", "openai/gpt-5.4-mini"),
    "gemini": Provider("GEMINI_API_KEY", "gemini/gemini-flash-latest"),
    "openrouter": Provider("OPENROUTER_API_KEY", "openrouter/deepseek/deepseek-v4-flash"),
    "deepseek": Provider("DEEPSEEK_API_KEY", "deepseek/deepseek-flash"),
    "mistral": Provider("MISTRAL_API_KEY", "mistral/mistral-large-latest"),
    "groq": Provider("GROQ_API_KEY", "groq/openai/gpt-oss-120b"),
}


def key_variable(provider: str) -> str:
    return PROVIDERS[provider].key_variable if provider in PROVIDERS else f"{provider.upper()}_API_KEY"


def has_key_variable(provider: str) -> bool:
    names = [key_variable(provider), f"{provider.upper()}_AUTH_TOKEN", *["GOOGLE_API_KEY"] * (provider == "gemini")]
    return any(os.environ.get(name, "").strip() for name in names)


def address_variable(provider: str) -> str | None:
    """The variable by which litellm sends a provider's calls elsewhere, if it is set."""
    names = (f"{provider.upper()}_{suffix}" for suffix in ("BASE_URL", "API_BASE"))
    return next((name for name in names if os.environ.get(name, "").strip()), None)


def is_set_up(provider: str) -> bool:
    """Whether the environment has a key for it, or an address that may need none."""
    return has_key_variable(provider) or address_variable(provider) is not None
