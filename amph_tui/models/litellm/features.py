"""The optional parts of a request, and which of them to give up when a server refuses one."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from amph_tui.models.base import AssistantMessage, ModelRequest
from amph_tui.models.litellm.profile import Profile

_UNSUPPORTED = (
    r"not (currently |yet )?(support|allow|permit|enabl|implement|availab|recogni)|n't support|unsupported|unknown"
    r"|unrecogni[sz]ed|unexpected|extra_forbidden|no endpoints|disabled|cannot use"
)
# "tools[0]" and "tools.0" point at a fault in one definition, which shows that the server takes tools.
_TOOLS = (
    r"\b(tools|functions|tool[ _-](use|calling|calls? (are|is))|function[ _-]call(ing|s))\b(?!\[|\.\d|', \d|\", ?\d)"
)
_NO_TOOLS = re.compile(
    rf"enable-auto-tool-choice|--jinja|({_UNSUPPORTED})[^.]{{0,60}}{_TOOLS}|{_TOOLS}[^.]{{0,60}}({_UNSUPPORTED})", re.I
)
_FORMAT = re.compile(
    r"response.?(format|mime)|schema|json.?(object|mode)|(generate|validate) JSON|grammar|structured.output|guided",
    re.I,
)
_STREAM_USAGE = re.compile(r"stream_options|include_usage", re.I)
_MARKS = re.compile(r"cache_control|prompt_cache|cachePoint|prompt caching", re.I)
_SUMMARIES = re.compile(r"reasoning.summar|include_?thoughts|thinking\S*\.display", re.I)
_ENCRYPTED = re.compile(r"encrypted content is not supported|\binclude\b.{0,40}reasoning\.encrypted_content", re.I)
_NEEDS_THINKING = re.compile(r"expected `?thinking`? or|must start with a thinking block", re.I)
_NEEDS_REASONING = re.compile(r"reasoning_content.{0,60}(passed back|missing)|missing.{0,10}reasoning_content", re.I)
_STALE = re.compile(
    r"signature|encrypted.content|thinking`? blocks?|reasoning.(item|details|content)|\brs_\w+|prefix.mismatch"
    r"|items are not persisted",
    re.I,
)
_TURNS = re.compile(r"role 'user' after role 'tool'|roles must alternate|tool call ids? .{0,80}length (of )?9", re.I)
_IMAGES = re.compile(r"image|vision|multi-?modal|mmproj|content\W{1,3}must be a string", re.I)


@dataclass(frozen=True)
class Features:
    """What a server accepts, as far as is known."""

    format: Literal["json_schema", "json_object", None] = None
    format_with_tools: bool = True
    stream_usage: bool = True
    cache_marks: bool = True
    summaries: bool = True
    """Whether to ask for a summary of reasoning that would otherwise be hidden."""
    encrypted_reasoning: bool = True
    vision: bool = True
    strict_turns: bool = False
    """Whether it has Mistral's rules: the roles alternate, and a call's id is nine letters or digits."""
    needs_thinking_block: bool = False
    """Whether it refuses to think in a turn whose earlier calls came without thinking."""
    needs_reasoning_text: bool = False
    """Whether every earlier reply must have a `reasoning_content`."""
    refused_images: frozenset[str] = frozenset()
    stale: frozenset[str] = frozenset()
    """The `opaque_key` of each set of opaque parts that must not be sent again."""


def first_features(profile: Profile, has_base: bool) -> Features:
    features = Features(
        vision=not profile.lacks_vision,
        strict_turns=profile.provider == "mistral",
        needs_reasoning_text=profile.provider == "deepseek",
    )
    if has_base and profile.provider == "openai":
        return replace(features, format="json_schema")
    # Claude's schemas are always strict, which would leave every free-form object empty.
    if profile.is_claude or "response_format" not in profile.parameters:
        return features
    takes_schema = not profile.listed or profile.listed.get("supports_response_schema")
    return replace(features, format="json_schema" if takes_schema else "json_object")


def opaque_key(opaque: dict[str, Any]) -> str:
    return json.dumps(opaque, sort_keys=True)


def refuses_tools(complaint: str) -> bool:
    # OpenAI's chat API refuses tools only together with an effort, which is for the user to change.
    return bool(_NO_TOOLS.search(complaint)) and "with reasoning_effort" not in complaint


def fallbacks(features: Features, request: ModelRequest, complaint: str, seen_images: set[str]) -> list[Features]:
    """The features without each thing that a server's complaint names. `seen_images` are those that it has accepted."""
    found = []
    if _STREAM_USAGE.search(complaint):
        found.append(replace(features, stream_usage=False))
    if _MARKS.search(complaint):
        found.append(replace(features, cache_marks=False))
    if _SUMMARIES.search(complaint):
        found.append(replace(features, summaries=False))
    if _ENCRYPTED.search(complaint):
        found.append(replace(features, encrypted_reasoning=False))
    if _TURNS.search(complaint):
        found.append(replace(features, strict_turns=True))
    if _NEEDS_THINKING.search(complaint):
        found.append(features := replace(features, needs_thinking_block=True))
    if _NEEDS_REASONING.search(complaint):
        found.append(replace(features, needs_reasoning_text=True))
    elif _STALE.search(complaint) or _NEEDS_THINKING.search(complaint):
        sent = {opaque_key(m.opaque) for m in request.messages if isinstance(m, AssistantMessage) and m.opaque}
        found.append(replace(features, stale=features.stale | sent))
    if _IMAGES.search(complaint):
        # One bad image must not cost the model the others, so the new ones go first.
        shown = request.images.keys() - features.refused_images
        found.append(replace(features, refused_images=features.refused_images | (shown - seen_images or shown)))
    if _FORMAT.search(complaint) and request.tools:
        found.append(replace(features, format_with_tools=False))
    elif _FORMAT.search(complaint):
        found.append(replace(features, format="json_object" if features.format == "json_schema" else None))
    return found
