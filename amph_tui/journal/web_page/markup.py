"""Building HTML so that text can only ever be text."""

from __future__ import annotations

import html
from collections.abc import Iterable
from typing import Any, TypeAlias

from amph_tui.formats.display import escaped, value_text

MOST_CHARACTERS = 200_000


class Element:
    """Children that are strings are escaped. Tags and the names of attributes are always our own."""

    def __init__(self, tag: str, *children: Child, **attributes: object) -> None:
        self.tag, self.attributes = tag, attributes
        self.children: list[Element | str] = []
        self.add(*children)

    def add(self, *children: Child) -> Element:
        for child in children:
            if isinstance(child, Element | str):
                self.children.append(child)
            elif child:
                self.add(*child)
        return self

    def __str__(self) -> str:
        given = ((name.rstrip("_"), value) for name, value in self.attributes.items() if value not in (None, False))
        attributes = "".join(f' {name}="{"" if value is True else _text(str(value))}"' for name, value in given)
        inside = "".join(_text(child) if isinstance(child, str) else str(child) for child in self.children)
        # A parser drops one line break after <pre>, so one is always given.
        opening = f"<{self.tag}{attributes}>" + "\n" * (self.tag == "pre")
        return opening if self.tag == "img" else f"{opening}{inside}</{self.tag}>"


Child: TypeAlias = "Element | str | Iterable[Child] | None"


def _text(text: str) -> str:
    return html.escape(escaped(text.replace("\r\n", "\n")))


def block(value: Any, kind: str | None = None) -> Element:
    text = value_text(value, indent=2)
    if (extra := len(text) - MOST_CHARACTERS) > 0:
        half = MOST_CHARACTERS // 2
        text = f"{text[:half]}\n[… {extra:,} characters are only in the JSON Lines export …]\n{text[-half:]}"
    return Element("pre", text, class_=kind)


def folded(summary: Child, *children: Child, is_open: bool = False, **attributes: object) -> Element:
    return Element("details", Element("summary", summary), *children, open=is_open, **attributes)


def badge(text: str, kind: str = "") -> Element:
    return Element("span", text, class_=f"badge {kind}".strip())


def muted(text: str) -> Element:
    return Element("span", text, class_="muted")


def facts(pairs: Iterable[tuple[str, Child]]) -> Element:
    return Element("dl", ([Element("dt", name), Element("dd", value)] for name, value in pairs if value))
