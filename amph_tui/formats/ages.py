"""Lengths of time as people type them, such as 30d."""

import re

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


def parse_age(text: str) -> float:
    """In seconds. Raises `ValueError`."""
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([a-z]+)", text.strip().lower())
    if found and found[2] == "m":
        raise ValueError(f"m could be minutes or months. Write {found[1]}min, or a number of days, such as 90d.")
    if not found or found[2] not in _SECONDS:
        raise ValueError(f"give a number and one of the units {', '.join(_SECONDS)}, such as 30d.")
    return float(found[1]) * _SECONDS[found[2]]
