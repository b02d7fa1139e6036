"""The keywords of one call to litellm."""

from __future__ import annotations

from typing import Any

from amph_tui.models.base import ModelRequest
from amph_tui.models.litellm.endpoint import Endpoint
from amph_tui.models.litellm.features import Features
from amph_tui.models.litellm.messages import Wire, wire_messages
from amph_tui.models.litellm.ollama import root_of
from amph_tui.models.litellm.profile import Profile
from amph_tui.models.litellm.thread import is_observed
from amph_tui.models.litellm.tool_schemas import wire_tools
from amph_tui.models.options import PRICES

_OWN_CREDENTIALS = ("aws_", "azure_ad_token", "vertex_credentials")
_REASONING_OPTIONS = {"thinking", "reasoning_effort", "thinkingConfig", "reasoning"}
_TOOL_OPTIONS = ("parallel_tool_calls", "tool_choice")
_MANY_MESSAGES = 8
_NEGLIGIBLE_PRICE = 1e-30
_BLIND_OPTIONS = {
    *("model", "messages", "tools", "response_format", "stream", "stream_options", "timeout", "max_retries", "client"),
    *("api_base", "api_key", "extra_body", "extra_headers", "headers", "allowed_openai_params", "reasoning_effort"),
    *("temperature", "top_p", "seed", "stop", "max_tokens", "max_completion_tokens", *_TOOL_OPTIONS, *PRICES),
}
"""The keywords that litellm acts on without reading the messages."""


def fixed_arguments(endpoint: Endpoint, profile: Profile, timeout: float, stream: bool) -> dict[str, Any]:
    """The keywords that are the same in every call."""
    arguments: dict[str, Any] = {"timeout": timeout, "max_retries": 0, "api_key": endpoint.key}
    if endpoint.base:
        arguments["api_base"] = root_of(endpoint.url) if profile.is_ollama else endpoint.url
        # Given no key, litellm would send this address the provider's key from the environment.
        if not endpoint.key and not any(name.startswith(_OWN_CREDENTIALS) for name in endpoint.options):
            arguments["api_key"] = "none"
    arguments |= {name: value for name, value in endpoint.options.items() if name not in PRICES}
    if "custom_llm_provider" in arguments:
        arguments["custom_llm_provider"] = profile.provider
    if endpoint.headers:
        arguments["extra_headers"] = endpoint.headers | (arguments.get("extra_headers") or {})
    if arguments.get("reasoning_effort") and not profile.listed and "reasoning_effort" not in profile.parameters:
        _pass_effort(arguments, profile)
    if not profile.listed:
        # With no price, or one of 0, litellm searches its table many times in each call. Its own total is never used.
        arguments |= {name: endpoint.options.get(name) or _NEGLIGIBLE_PRICE for name in PRICES[:2]}
    return arguments | {"model": f"{profile.provider}/{profile.model}", "stream": stream}


def call_arguments(
    fixed: dict[str, Any], request: ModelRequest, profile: Profile, features: Features
) -> dict[str, Any]:
    """Every keyword of one call. The user's own options win over those that are chosen here."""
    messages, responses = wire_messages(request, profile, features), profile.uses_responses(bool(request.tools))
    arguments: dict[str, Any] = {"messages": messages}
    body: dict[str, Any] = {}
    if fixed["stream"] and features.stream_usage:
        arguments["stream_options"] = {"include_usage": True}
    # Under a schema, litellm keeps only the first message of a Responses reply, which may be a mere preamble.
    takes_format = features.format and not responses and (features.format_with_tools or not request.tools)
    if request.schema is not None and takes_format:
        arguments["response_format"] = {"type": features.format}
        if features.format == "json_schema":
            arguments["response_format"]["json_schema"] = {"name": "reply", "schema": request.schema, "strict": False}
    if features.cache_marks and profile.takes_cache_breakpoints and _ends_with_text_used_once(request):
        body["prompt_cache_options"] = {"mode": "explicit"}
    if responses and profile.provider in ("openai", "azure"):
        arguments["store"] = False
        if features.encrypted_reasoning and (not profile.listed or profile.listed.get("supports_reasoning")):
            body["include"] = ["reasoning.encrypted_content"]
    arguments |= fixed
    if body:
        arguments["extra_body"] = body | (fixed.get("extra_body") or {})
    if request.tools:
        arguments["tools"] = wire_tools(request.tools, profile) + list(fixed.get("tools") or ())
        _fill_in_reasoning(arguments, features)
    elif "tools" not in fixed:
        arguments = {name: value for name, value in arguments.items() if name not in _TOOL_OPTIONS}
    if features.summaries and request.purpose == "think" and profile.listed.get("supports_reasoning"):
        arguments |= _summary_arguments(fixed, profile, responses)
    return arguments


def past_litellms_checks(arguments: dict[str, Any], profile: Profile) -> dict[str, Any]:
    """Hand a long prompt to an OpenAI-compatible server as `extra_body`, which replaces `messages` in the request.

    Ours are already in that server's form, and litellm's passes over them would take most of a step's CPU time. It gets
    the real `messages` whenever a callback, its cache or an option may need them.
    """
    messages = arguments["messages"]
    is_plain = profile.provider == "openai" and not profile.uses_responses("tools" in arguments)
    if not is_plain or len(messages) < _MANY_MESSAGES or not arguments.keys() <= _BLIND_OPTIONS or is_observed():
        return arguments
    if profile.listed.get("supports_system_messages") is False:
        return arguments
    body = {"messages": messages} | (arguments.get("extra_body") or {})
    return arguments | {"messages": [{"role": "user", "content": "See extra_body."}], "extra_body": body}


def _pass_effort(arguments: dict[str, Any], profile: Profile) -> None:
    """litellm refuses a reasoning effort for a model that it does not know, so leave it to the server to judge."""
    allowed = "reasoning_effort"
    if profile.provider == "anthropic":
        allowed = "thinking"
        arguments.setdefault("thinking", {"type": "adaptive", "display": "summarized"})
        arguments.setdefault("output_config", {"effort": arguments.pop("reasoning_effort")})
    arguments["allowed_openai_params"] = [*arguments.get("allowed_openai_params", ()), allowed]


def _ends_with_text_used_once(request: ModelRequest) -> bool:
    """By default OpenAI writes the whole prompt to its cache, and charges extra for that."""
    if request.cache_marks:
        return len(request.messages) - 1 not in request.cache_marks
    return request.purpose == "compress"


def _fill_in_reasoning(arguments: dict[str, Any], features: Features) -> None:
    """Deal with earlier replies that have no reasoning, because another model wrote them or an edit voided it."""
    replies: list[Wire] = [message for message in arguments["messages"] if message["role"] == "assistant"]
    if features.needs_thinking_block and replies and "tool_calls" in replies[-1]:
        ended = max((index for index, reply in enumerate(replies) if "tool_calls" not in reply), default=-1)
        if "thinking_blocks" not in replies[ended + 1]:
            for name in _REASONING_OPTIONS:
                arguments.pop(name, None)
            for reply in replies:
                reply.pop("thinking_blocks", None)
    if features.needs_reasoning_text:
        for reply in replies:
            reply.setdefault("reasoning_content", " ")


def _summary_arguments(fixed: dict[str, Any], profile: Profile, responses: bool) -> dict[str, Any]:
    """Ask to see the reasoning that the model does anyway. None of these makes it reason more, or less."""
    effort = fixed.get("reasoning_effort")
    if responses and profile.provider in ("openai", "azure") and isinstance(effort, str) and effort != "none":
        return {"reasoning_effort": {"effort": effort, "summary": "auto"}}
    if _REASONING_OPTIONS & {*fixed, *(fixed.get("extra_body") or ())}:
        return {}
    if responses and profile.provider in ("openai", "azure"):
        return {"reasoning_effort": {"summary": "auto"}}
    if profile.provider == "anthropic" and profile.listed.get("thinking_always_on"):
        return {"thinking": {"type": "adaptive", "display": "summarized"}}
    return {"thinkingConfig": {"includeThoughts": True}} if profile.is_gemini else {}
