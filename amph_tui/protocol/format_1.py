"""Typed fields that format 1 events lack, recovered from the exact sentences that format 1 stored.

These are the only places where an event's wording is parsed. The sentences here never change.
"""

import re
from typing import Literal

_BREAKPOINT = re.compile(
    r"Breakpoint (?:(?P<tool>tool(?::.*?)?): next it (?P<call>calls .*)"
    r"|(?P<attempts>attempts(?::.*?)?): (?P<unit>.*) is out of attempts)",
    re.DOTALL,
)


def breakpoint_in(reason: str) -> tuple[str | None, str | None]:
    """The `breakpoint` and the `at` of a pause. Only `tool` and `attempts` are recovered, which a resume needs."""
    if not (found := _BREAKPOINT.fullmatch(reason)):
        return None, None
    spec = found["tool"] or found["attempts"]
    return spec if ":" in spec else f"{spec}:*", found["call"] or found["unit"]


def limit_in(reason: str) -> Literal["budget", "attempts"]:
    return "attempts" if reason.startswith("The unit ") else "budget"


def says_outcome_unknown(error: str) -> bool:
    return error.startswith("Outcome unknown: this call may have happened")
