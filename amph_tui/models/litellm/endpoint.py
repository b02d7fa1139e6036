"""Where calls go, and how to speak of that without giving away a secret."""

from __future__ import annotations

import base64
import ipaddress
import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from amph_tui.formats.redaction import MIN_SECRET_LENGTH, is_secret_name, mask, mask_urls


@dataclass(frozen=True)
class Endpoint:
    model: str
    base: str | None = field(default=None, repr=False)
    key: str | None = field(default=None, repr=False)
    options: dict[str, Any] = field(default_factory=dict, repr=False)
    """Further keywords for litellm."""
    key_is_typed: bool = False

    @property
    def address(self) -> str:
        """The base URL without its user, password and query."""
        return re.sub(r"^([^/]*//)?.*@", r"\1", self.base or "").partition("?")[0]

    @property
    def url(self) -> str:
        """The base URL to add a path to. Its user and password are in `headers`, and its query is in `query`."""
        return self.url_with_query.partition("?")[0]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.base or "").query, keep_blank_values=True))

    @property
    def url_with_query(self) -> str:
        return re.sub(r"(?<=://)[^/\s]*@", "", self.base or "", count=1)

    @property
    def headers(self) -> dict[str, str]:
        url = urlsplit(self.base or "")
        if url.username is None:
            return {}
        login = f"{unquote(url.username)}:{unquote(url.password or '')}"
        return {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}

    @property
    def on_this_machine(self) -> bool:
        host = urlsplit(self.base or "").hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def check(self) -> str | None:
        """What is wrong with the URL or the key, if anything."""
        if self.key and not (self.key.isascii() and self.key.isprintable()):
            return "The API key holds a line break or a character that is not ASCII: copy it again."
        if self.base is None:
            return None
        try:
            url = urlsplit(self.base)
            if url.scheme in ("http", "https") and url.hostname and url.port != 0:
                return None
        except ValueError:
            pass
        return f"The base URL {self.address!r} is not a web address: write it like http://localhost:8000/v1."

    def redact(self, text: str) -> str:
        """Servers echo keys in their errors, so hide every secret that a call could have carried."""
        headers = self.options.get("extra_headers") or self.options.get("headers") or {}
        named = [
            *os.environ.items(),
            *self.options.items(),
            *headers.items(),
            *self.headers.items(),
            *self.query.items(),
        ]
        secrets = {
            re.sub(r"^(Bearer|Basic) ", "", value.strip())
            for name, value in named
            if isinstance(value, str) and len(value) >= MIN_SECRET_LENGTH and is_secret_name(name)
        }
        password = urlsplit(self.base or "").password or ""
        return mask_urls(mask(text, [*secrets, self.key or "", password, unquote(password)]))
