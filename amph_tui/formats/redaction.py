"""Recognising keys and passwords, and keeping them out of everything that is stored or shown."""

import json
import os
import re
from collections.abc import Iterable

MASK = "***"
REDACTED = "[redacted key]"
MIN_SECRET_LENGTH = 8
"""A shorter key is a placeholder such as "none". Removing it everywhere would damage ordinary words."""
_MIN_PART_LENGTH = 16

_SECRET_NAME = re.compile(r"key|token|secret|passw|auth(?!or(?!i[sz]))|cookie|credential", re.IGNORECASE)
_USERINFO = re.compile(r"(?<=://)(?:(?!\$\{)[^/\s])*@")
_SECRET_PARAMETER = re.compile(
    rf"(?<=[?&])(?=[^=&?\s]*?(?:{_SECRET_NAME.pattern}))([^=&?\s]+=)(?!\$\{{)[^&\s'\"]+", re.IGNORECASE
)

# These are narrower than `_SECRET_NAME`, because a false match would do harm there, or would change stored data.
_JOURNAL_VARIABLE = re.compile(r"(?i)(api_?key|_token|_secret|_secret_key|_access_key|password)$")
_TRUSTED_SETTING = re.compile(r"(?i)key|token|secret|password|authorization")
_CREDENTIALS_IN_URL = re.compile(r"(?i)(?<=://)[^/]*@|[?&][\w-]*(?:key|token|secret)=[^&]*")
_PROVIDER_VARIABLE = re.compile(
    r"(?i)(.*_)?API_?(KEY|TOKEN|SECRET)(_.*)?|AMPH_DATABASE_URL|PGPASSWORD|HF_TOKEN|HUGGING_?FACE_.*TOKEN"
    r"|OTEL_.*_HEADERS|AWS_(SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)"
    r"|AZURE_(.*_)?(KEY|TOKEN|SECRET|PASSWORD)"
    r"|(ANTHROPIC|COHERE|DATABRICKS|LITELLM|OPENAI|OPENROUTER|REPLICATE|TOGETHERAI|VERTEXAI|WATSONX)_(.*_)?"
    r"(KEY|TOKEN|CREDENTIALS)"
)


def is_secret_name(name: str) -> bool:
    """Whether the value of a variable, header, option or setting with this name is left out of messages."""
    return _SECRET_NAME.search(name) is not None


def is_secret_in_trust_record(name: str) -> bool:
    """The record of a trusted folder is a hash of the masked text, so a change here would revoke that trust."""
    return _TRUSTED_SETTING.search(name) is not None


def is_provider_variable(name: str) -> bool:
    """Whether a shell command is denied this variable. It keeps those that it may need, such as `GITHUB_TOKEN`."""
    return _PROVIDER_VARIABLE.fullmatch(name) is not None


def known_secrets(others: Iterable[str] = ()) -> list[str]:
    """What is kept out of a run's journal and log: `others`, and the keys in the environment."""
    found = [*others, *(value for name, value in os.environ.items() if _JOURNAL_VARIABLE.search(name))]
    return _longest_first(value.strip() for value in found if len(value.strip()) >= MIN_SECRET_LENGTH)


def without_credentials(url: str) -> str:
    """A base URL without its password or key. One that has either is refused, since base URLs are recorded."""
    return _CREDENTIALS_IN_URL.sub("", url)


def mask(text: str, secrets: Iterable[str]) -> str:
    """A message without these secrets, either as they are or as `repr` writes them."""
    spellings = (spelling for given in secrets for spelling in (given, repr(given)[1:-1]))
    for secret in _longest_first(spellings):
        # A dummy key such as "x" must not be removed from every word that has that letter.
        pattern = re.escape(secret) if len(secret) >= MIN_SECRET_LENGTH else rf"(?<!\w){re.escape(secret)}(?!\w)"
        text = re.sub(pattern, MASK, text)
    return text


def mask_urls(text: str) -> str:
    """A message without the passwords and keys in its URLs. A `${VARIABLE}` in their place is kept."""
    return _SECRET_PARAMETER.sub(rf"\1{MASK}", _USERINFO.sub(f"{MASK}@", text))


def mask_url(url: str) -> str:
    """Like `mask_urls`, for an address that a person is to judge: an `@` in its query must not hide its real host."""
    start, rest = re.split(r"(?=[?#\\])|$", url, maxsplit=1)
    return mask_urls(start) + _SECRET_PARAMETER.sub(rf"\1{MASK}", rest)


class StreamMasker:
    """Masks secrets in bytes that arrive in chunks, where a secret can be split between two of them."""

    def __init__(self) -> None:
        self._secrets: list[bytes] = []

    def add(self, secrets: Iterable[str]) -> None:
        self._secrets = sorted({*self._secrets, *map(os.fsencode, secrets)}, key=len, reverse=True)

    def split(self, data: bytes, *, last: bool) -> tuple[bytes, bytes]:
        """What is safe to write, and an end that could be the start of a secret and must wait for the next chunk."""
        for secret in self._secrets:
            data = data.replace(secret, MASK.encode())
        starts = (n for secret in self._secrets for n in range(1, len(secret)) if data.endswith(secret[:n]))
        cut = len(data) - (0 if last else max(starts, default=0))
        return data[:cut], data[cut:]


class Redactor:
    """Removes secrets from events' JSON. Fingerprints are hashes of its output, so that is a stored format."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: set[str] = set()
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        self._secrets |= {json.dumps(secret)[1:-1] for secret in secrets if len(secret) >= MIN_SECRET_LENGTH}

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
            if secret[:_MIN_PART_LENGTH] in text or secret[-_MIN_PART_LENGTH:] in text:  # clipping can cut a key
                for length in range(len(secret) - 1, _MIN_PART_LENGTH - 1, -1):
                    text = text.replace(secret[:length], REDACTED).replace(secret[-length:], REDACTED)
        return text


def _longest_first(secrets: Iterable[str]) -> list[str]:
    """One secret can contain another, so the longer one has to be removed first."""
    return sorted(set(secrets) - {""}, key=len, reverse=True)
