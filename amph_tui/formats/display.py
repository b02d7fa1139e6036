"""What must not reach a terminal as it is. The console, the command line and the reports share this one list."""

import re

# Controls, direction overrides, invisible separators and tags, and lone surrogates. Joiners stay: scripts need them.
HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    "\ud800-\udfff\ufeff\ufff9-\ufffb\U000e0000-\U000e007f]"
)


def escaped(text: str) -> str:
    """The text with every character that a terminal would obey or hide written as its escape."""
    return HIDDEN.sub(lambda found: found[0].encode("unicode_escape").decode("ascii"), text)
