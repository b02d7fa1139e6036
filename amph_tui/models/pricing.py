"""What tokens cost, from prices that are named as in litellm's table."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from amph_tui.models.base import Usage
from amph_tui.models.options import PRICES

_INPUT, _OUTPUT, _READ, _WRITE = PRICES
_FOR_LONG_PROMPTS = re.compile(r"(\w+)_above_(\d+)k_tokens")


def complete_prices(listed: Mapping[str, Any], given: Mapping[str, float]) -> dict[str, float]:
    """All four prices, where `given` ones take precedence. Raises `KeyError` with the names of any that are lacking."""
    prices = {name: listed[name] for name in (_INPUT, _OUTPUT) if name in listed} | dict(given)
    if missing := [name for name in (_INPUT, _OUTPUT) if name not in prices]:
        raise KeyError(*missing)
    for name in (_READ, _WRITE):
        share = listed[name] / listed[_INPUT] if listed.get(name) and listed.get(_INPUT) else 1
        prices.setdefault(name, prices[_INPUT] * share)
    return prices


def at_length(listed: Mapping[str, Any], input_tokens: int) -> dict[str, Any]:
    """The listed prices for a prompt of this size. Some providers charge more for long ones."""
    tiers = ((found, price) for name, price in listed.items() if (found := _FOR_LONG_PROMPTS.fullmatch(name)))
    passed = sorted((int(found[2]), found[1], price) for found, price in tiers if input_tokens > int(found[2]) * 1000)
    return {**listed, **{name: price for _, name, price in passed}}


def cost_of(usage: Usage, prices: Mapping[str, float]) -> float:
    fresh = max(usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, 0)
    counts = (fresh, usage.output_tokens, usage.cached_tokens, usage.cache_write_tokens)
    return float(sum(count * prices[name] for name, count in zip(PRICES, counts, strict=True)))
