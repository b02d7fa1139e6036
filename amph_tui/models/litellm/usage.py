"""The tokens that a call used, and what they cost."""

from __future__ import annotations

import json
from typing import Any
from urllib.parse import urlsplit

from amph_tui.models.base import AssistantMessage, ModelError, ModelRequest, Usage, estimate_tokens
from amph_tui.models.litellm.endpoint import Endpoint
from amph_tui.models.litellm.profile import Profile
from amph_tui.models.litellm.response import ResponseReader
from amph_tui.models.litellm.thread import litellm
from amph_tui.models.options import PRICES
from amph_tui.models.pricing import complete_prices, cost_of

_INPUT, _OUTPUT = PRICES[:2]


class Meter:
    def __init__(self, endpoint: Endpoint, profile: Profile) -> None:
        self._profile = profile
        # litellm gives a price of zero to many models that it does not know.
        self._is_listed = bool(profile.listed.get(_INPUT) or profile.listed.get(_OUTPUT))
        self._prices = self._own_prices(endpoint)
        is_billed = profile.provider == "openrouter" or urlsplit(endpoint.url).hostname == "openrouter.ai"
        self.lacks_price = not (self._prices or self._is_listed or is_billed)

    def usage(self, request: ModelRequest, reader: ResponseReader) -> Usage:
        usage = _estimated(request, reader) if reader.usage is None else _counted(reader.usage)
        # On the Responses API, litellm puts its own estimate where a server's cost would be.
        if reader.billed_cost is not None and not self._profile.uses_responses(bool(request.tools)):
            usage.cost = reader.billed_cost
        else:
            usage.cost = cost_of(usage, self._prices) if self._prices else self._listed_cost(usage, reader.usage)
            usage.cost_estimated = usage.cost is not None
        return usage

    def _own_prices(self, endpoint: Endpoint) -> dict[str, float]:
        """All four prices if the user gave any, and otherwise none."""
        given = {name: price for name in PRICES if (price := endpoint.options.get(name)) is not None}
        if self._profile.is_ollama:
            given = {_INPUT: 0.0, _OUTPUT: 0.0} | given
        if not given:
            return {}
        try:
            return complete_prices(self._profile.listed if self._is_listed else {}, given)
        except KeyError as lacking:
            advice = f"give {' and '.join(lacking.args)} too"
            raise ModelError(f"{endpoint.model} has only part of a price: {advice}.", "setup") from None

    def _listed_cost(self, usage: Usage, details: Any) -> float | None:
        if not self._is_listed:
            return None
        try:
            prices = litellm().cost_per_token(
                model=self._profile.model.removeprefix("responses/"),
                custom_llm_provider=self._profile.provider,
                prompt_tokens=usage.input_tokens,
                completion_tokens=usage.output_tokens,
                usage_object=details,
            )
        except Exception:  # a missing price must not lose a reply that has been paid for
            return None
        return float(sum(prices))


def estimate_input(request: ModelRequest) -> int:
    calls = (call for m in request.messages if isinstance(m, AssistantMessage) for call in m.calls)
    tools = (tool.name + tool.description + json.dumps(tool.parameters) for tool in request.tools)
    return estimate_tokens("".join([request.text, *(call.name + call.arguments for call in calls), *tools]))


def _estimated(request: ModelRequest, reader: ResponseReader) -> Usage:
    written = "".join([*reader.text, *reader.reasoning, *(call.name + call.arguments for call in reader.calls)])
    return Usage(input_tokens=estimate_input(request), output_tokens=estimate_tokens(written), tokens_estimated=True)


def _counted(counts: Any) -> Usage:
    prompt, completion = counts.prompt_tokens_details, counts.completion_tokens_details
    return Usage(
        input_tokens=counts.prompt_tokens or 0,
        output_tokens=counts.completion_tokens or 0,
        cached_tokens=_count(prompt, "cached_tokens"),
        cache_write_tokens=_count(prompt, "cache_write_tokens") or _count(prompt, "cache_creation_tokens"),
        reasoning_tokens=_count(completion, "reasoning_tokens"),
    )


def _count(details: Any, name: str) -> int:
    return getattr(details, name, None) or 0
