"""What is known of a model before it is first asked: where litellm routes it, and what litellm's table says of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from amph_tui.models.base import ModelError
from amph_tui.models.litellm.endpoint import Endpoint
from amph_tui.models.litellm.errors import missing_key
from amph_tui.models.litellm.thread import litellm
from amph_tui.models.providers import PROVIDERS, is_set_up
from amph_tui.models.table import has_come

_ANY_TOOL = {"type": "function", "function": {"name": "any"}}


@dataclass(frozen=True)
class Profile:
    provider: str
    model: str
    """The model's name at the provider."""
    listed: dict[str, Any] = field(default_factory=dict)
    """Its row in litellm's table, which is empty for a model that litellm does not know."""
    parameters: frozenset[str] = frozenset()
    """The OpenAI parameters that litellm can pass to it."""
    responses: bool = False
    """Whether a request without tools goes to the Responses API."""
    responses_with_tools: bool = False

    @property
    def is_claude(self) -> bool:
        return self.provider == "anthropic" or (self.provider != "openai" and "claude" in self.model.lower())

    @property
    def is_gemini(self) -> bool:
        """Whether it is reached by Google's own protocol."""
        return self.provider == "gemini" or (self.provider.startswith("vertex_ai") and "gemini" in self.model)

    @property
    def is_ollama(self) -> bool:
        return self.provider == "ollama_chat"

    @property
    def takes_cache_control(self) -> bool:
        if not self.is_claude:
            return False
        is_old = bool(self.listed) and not self.listed.get("supports_prompt_caching")
        return self.provider in ("anthropic", "openrouter") or not is_old

    @property
    def takes_cache_breakpoints(self) -> bool:
        return self.provider in ("openai", "azure") and bool(self.listed.get("supports_prompt_cache_breakpoint"))

    @property
    def lacks_vision(self) -> bool:
        vision = self.listed.get("supports_vision")
        # DeepSeek never gets to refuse an image, because litellm drops it unless the table says yes.
        return not vision if self.provider == "deepseek" else vision is False

    @property
    def retirement(self) -> str | None:
        """A sentence that says so, if the provider's date for retiring the model has passed."""
        day, successor = self.listed.get("deprecation_date"), self.listed.get("successor_model")
        if not has_come(day):
            return None
        return f"{self.model} was due to be retired on {day}: change to {successor or 'a newer model'}."

    def uses_responses(self, has_tools: bool) -> bool:
        return self.responses_with_tools if has_tools else self.responses


def look_up(endpoint: Endpoint) -> Profile:
    """This blocks, since litellm asks some servers about their models."""
    provider, model = _route(endpoint)
    _require_key(endpoint, provider)
    if provider == "ollama":  # litellm's `ollama/` is the generate API, which has neither roles nor tools
        provider = "ollama_chat"
    parameters = litellm().get_supported_openai_params(model=model, custom_llm_provider=provider) or ()
    return Profile(
        provider,
        model,
        {} if provider == "ollama_chat" else _row(endpoint, provider, model.removeprefix("responses/")),
        frozenset(parameters),
        _goes_to_responses(endpoint, provider, model, None),
        _goes_to_responses(endpoint, provider, model, [_ANY_TOOL]),
    )


def _route(endpoint: Endpoint) -> tuple[str, str]:
    if provider := endpoint.options.get("custom_llm_provider"):
        return provider, endpoint.model.removeprefix(f"{provider}/")
    prefix, _, rest = endpoint.model.partition("/")
    if rest and prefix in litellm().provider_list:
        return prefix, rest
    if endpoint.base:
        return "openai", endpoint.model
    try:
        model, provider, *_ = litellm().get_llm_provider(endpoint.model)
    except Exception:
        raise ModelError(
            f"No provider is known for the model {endpoint.model}: write PROVIDER/NAME, give a base URL, or use local.",
            "unknown_model",
        ) from None
    return provider, model


def _require_key(endpoint: Endpoint, provider: str) -> None:
    if provider in PROVIDERS and not (endpoint.base or endpoint.key or litellm().api_key or is_set_up(provider)):
        raise missing_key(endpoint, provider)


def _row(endpoint: Endpoint, provider: str, model: str) -> dict[str, Any]:
    try:
        info = litellm().get_model_info(model=model, custom_llm_provider=provider, api_base=endpoint.url or None)
    except Exception:  # litellm raises a plain Exception for a model that is not in its table
        return {}
    # get_model_info leaves out some of the table's columns.
    return dict(litellm().model_cost.get(info.get("key"), {})) | {k: v for k, v in info.items() if v is not None}


def _goes_to_responses(endpoint: Endpoint, provider: str, model: str, tools: list[dict[str, Any]] | None) -> bool:
    route, _ = litellm().main.responses_api_bridge_check(
        model=model,
        custom_llm_provider=provider,
        tools=tools,
        reasoning_effort=endpoint.options.get("reasoning_effort"),
        api_base=endpoint.url or None,
    )
    return bool(route.get("mode") == "responses")
