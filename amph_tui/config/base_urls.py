"""Checking the base URL of a model's server."""

from amph_tui.formats.redaction import without_credentials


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
