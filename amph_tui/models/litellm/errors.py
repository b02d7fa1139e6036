"""Convert whatever litellm raised to a `ModelError`, with one line that gives the cause and the fix."""

from __future__ import annotations

import json
import math
import re
import time
from email.utils import parsedate_to_datetime

from amph_tui.models.base import ErrorKind, ModelError
from amph_tui.models.litellm.endpoint import Endpoint
from amph_tui.models.providers import PROVIDERS, is_set_up
from amph_tui.models.typed_keys import recipient_of

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|exceed_context|prompt is too long|input is too long|maximum model length", re.I
)
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such) model|not a valid model|model\b.{0,100}(not found|not exist)", re.I
)
_BAD_KEY = re.compile(r"api[ _-]?key.{0,40}(invalid|not valid|must be set|not set)|missing.{0,30}(key|credent)", re.I)
_NO_KEY = re.compile(r"must be set|not set|missing|no api.key", re.I)
_NO_CREDIT = re.compile(r"insufficient[ _](quota|balance|credits)|credit.balance.(is too low|exhausted)", re.I)
_BAD_GENERATION = re.compile(r"tool_use_failed|output_parse_failed|but model called a tool|Failed to call a function")
_RETRY_DELAY = re.compile(r"""retryDelay\W+(\d+(?:\.\d+)?)s""")
_LITELLM_ADVICE = re.compile(r"[.,]?\s*(To drop|Set `?litellm|If you want to use these).*", re.S)
_WRAPPING = re.compile(r"^(?:(?:litellm\.)?\w*(?:Error|Exception)\s*[:-]\s*|Error code: \d+ - )+")
_JSON_MESSAGE = re.compile(r'"message":\s*("(?:[^"\\]|\\.)*")')
_CONNECT = {"ConnectError", "ConnectTimeout", "ClientConnectorError", "ConnectionRefusedError", "gaierror"}
_DROP = {"DroppedStream", "ReadError", "WriteError", "RemoteProtocolError", "ClientPayloadError"}


class DroppedStream(Exception):
    """The stream ended before the server said that the reply was complete."""


class ToolsRefused(ModelError):
    """The model or its server does not take tools."""


class KeyRefused(ModelError):
    """A key is missing or wrong. `recipient` is the provider or the server that wants another."""

    def __init__(self, message: str, recipient: str) -> None:
        super().__init__(message, "auth")
        self.recipient = recipient


def missing_key(endpoint: Endpoint, provider: str) -> KeyRefused:
    problem = (
        f"The server at {endpoint.address} needs a key" if endpoint.base else f"There is no key for {endpoint.model}"
    )
    other = "pass api_key" if endpoint.base else "use the model local"
    return KeyRefused(
        f"{problem}: set {_key_source(endpoint, provider)} in the environment (a .env file is not read), or {other}.",
        recipient_of(endpoint.model, endpoint.base),
    )


def complaint_in(error: Exception, endpoint: Endpoint) -> str:
    """All that the server said of a request that it could not take, or nothing if the failure was of another kind."""
    chain = _chain(error)
    # Some servers answer 500 to a schema that they cannot compile, and OpenRouter answers 404 to tools and images.
    if _status(chain) not in (400, 404, 415, 422, 500, 501):
        return ""
    said = endpoint.redact(_all_text(chain))
    return "" if _BAD_GENERATION.search(said) or _TOO_LONG.search(said) else said


def to_model_error(error: Exception, endpoint: Endpoint, provider: str, timeout: float) -> ModelError:
    chain = _chain(error)
    types = {base.__name__ for link in chain for base in type(link).__mro__}
    status = _status(chain)
    text = endpoint.redact(str(error))
    who = f"The server at {endpoint.address}" if endpoint.base else f"The provider {provider}"
    name, detail, said = endpoint.model, summary_of(text), _all_text(chain)

    def failure(kind: ErrorKind, message: str) -> ModelError:
        return ModelError(message, kind, _retry_after(chain, said) if kind in ("busy", "server") else None)

    if "UnsupportedParamsError" in types:
        cause = summary_of(_LITELLM_ADVICE.sub("", text))
        return failure("setup", f"{name} cannot take one of its options ({cause}): change that option, or remove it.")
    if types & _CONNECT:
        if any("SSL" in kind for kind in types):
            return failure("setup", f"{who} failed the TLS check: check the URL's scheme, or set SSL_CERT_FILE.")
        fix = "start it, or correct the base URL" if endpoint.base else "check your network and proxy"
        return failure("unreachable", f"{who} cannot be reached: {fix}.")
    if types & {"TimeoutError", "TimeoutException", "APITimeoutError"} or status == 408:
        return failure(
            "stalled", f"{who} stalled, with nothing new for {timeout:g} s: try again, or raise the timeout."
        )
    if types & _DROP or "before a finish_reason" in text:
        return failure("server", f"{who} dropped the connection before the reply was complete: try again.")
    if status == 401 or "AuthenticationError" in types or _BAD_KEY.search(text):
        if (endpoint.base and not endpoint.key) or (
            not endpoint.key and _NO_KEY.search(text) and not is_set_up(provider)
        ):
            return missing_key(endpoint, provider)
        cure = (
            "type it again"
            if endpoint.key_is_typed
            else f"check {_key_source(endpoint, provider)}, or the api_key passed"
        )
        return KeyRefused(f"{who} did not accept the key ({detail}): {cure}.", recipient_of(name, endpoint.base))
    if status == 402 or _NO_CREDIT.search(said):
        return failure("refused", f"{who} says the account is out of credit ({detail}): top it up, or change model.")
    if status == 429:
        return failure("busy", f"{who} is limiting requests (429: {detail}): wait, or change model.")
    if status == 413 or "ContextWindowExceededError" in types or _TOO_LONG.search(text):
        return failure("too_long", f"The prompt is too long for {name} ({detail}): shorten it, or change model.")
    if status == 403:
        return failure("auth", f"{who} denied access to {name} ({detail}): check what the key is allowed to use.")
    if status == 404 or (status < 500 and _NO_SUCH_MODEL.search(text)):
        fix = "check its name, and the base URL (most end in /v1)" if endpoint.base else "check its name"
        return failure("unknown_model", f"{who} does not know the model {name} ({detail}): {fix}.")
    if "ContentPolicyViolationError" in types:
        return failure("refused", f"{who} refused the content ({detail}): reword it, or change model.")
    if _BAD_GENERATION.search(said):  # Groq's 400 for what the model wrote, which another try may not repeat
        return failure("server", f"{who} could not read what the model wrote ({detail}): try again, or change model.")
    if status in (400, 415, 422, 501):
        return failure("refused", f"{who} refused the request ({status}: {detail}): check the model's options.")
    if 400 <= status < 500 and status != 409:
        return failure("refused", f"{who} refused the request ({status}: {detail}): check the model and its address.")
    return failure("server", f"{who} failed ({status}: {detail}): try again, or change model.")


def _key_source(endpoint: Endpoint, provider: str) -> str:
    if endpoint.base:
        return "API_KEY"
    return PROVIDERS[provider].key_variable if provider in PROVIDERS else f"the credentials for {provider}"


def _chain(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = getattr(error, "original_exception", None) or error.__cause__ or error.__context__
    return chain


def _status(chain: list[BaseException]) -> int:
    """The innermost HTTP status, which is the server's own. litellm guesses the outer one from the message."""
    codes = (getattr(link, "status_code", None) for link in reversed(chain))
    return next((code for code in codes if isinstance(code, int) and code >= 400), 500)


def _all_text(chain: list[BaseException]) -> str:
    """The error's message and the bodies behind it, since a code such as `insufficient_quota` is only in a body."""
    bodies = (str(body) for link in chain if (body := getattr(link, "body", None)))
    return "\n".join(dict.fromkeys([str(chain[0]).partition("Traceback (most recent")[0], *bodies]))[:20_000]


def summary_of(text: str) -> str:
    """A server's message as one short line."""
    if found := _JSON_MESSAGE.search(text):
        try:
            text = json.loads(found[1])
        except ValueError:
            text = found[1]
    text = _WRAPPING.sub("", re.split(r"Traceback \(most recent|Original exception:", text)[0])
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text[:2000]).split()).rstrip(".")
    return (line if len(line) <= 200 else line[:199] + "…") or "no reason given"


def _retry_after(chain: list[BaseException], said: str) -> float | None:
    for link in chain:
        response = getattr(link, "response", None)
        for headers in (getattr(link, "litellm_response_headers", None), getattr(response, "headers", None)):
            if headers and (value := headers.get("retry-after")):
                return _seconds(value)
    return float(found[1]) if (found := _RETRY_DELAY.search(said)) else None  # Gemini gives the wait in the body


def _seconds(value: str) -> float | None:
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None
