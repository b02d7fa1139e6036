"""Checking the base URL of a model's server, and removing credentials from it."""

import re

_CREDENTIALS = re.compile(r"(?i)(?<=://)[^/]*@|[?&][\w-]*(?:key|token|secret)=[^&]*")


def without_credentials(url: str) -> str:
    return _CREDENTIALS.sub("", url)


def check_base_url(url: str, *, may_hold_key: bool = False) -> str:
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise ValueError("must be an http:// or https:// address, such as http://localhost:8080/v1")
    if not may_hold_key and without_credentials(url) != url:
        raise ValueError("must not hold a password or a key, since it is recorded: put the key in API_KEY")
    return url
