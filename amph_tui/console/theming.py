"""Themes are data files: the bundled ones, then the user's own."""

from __future__ import annotations

import difflib
import re
from pathlib import Path

from textual.color import Color, ColorParseError
from textual.theme import Theme

from amph_tui.config.folders import bundled, config_folder
from amph_tui.formats.user_files import UserFileError, line_of, read_text, read_toml

DEFAULT_THEME = "dark"
_TEXTUAL_COLORS = (
    "background", "surface", "panel", "foreground", "primary", "secondary", "accent", "success", "warning", "error",
)  # fmt: skip
_OWN_COLORS = ("muted", "line", "selection", "operator", "tier-long", "tier-short", "tier-working")
COLORS = _TEXTUAL_COLORS + _OWN_COLORS


def load_themes(*, no_color: bool = False) -> tuple[dict[str, Theme], list[str]]:
    """Return the themes by name, and a message for each file that cannot be used."""
    palettes: dict[str, tuple[bool, dict[str, str]]] = {}
    problems = []
    first = [bundled("themes") / "dark.toml", bundled("themes") / "light.toml"]
    others = [path for path in sorted(bundled("themes").glob("*.toml")) if path not in first]
    for path in [*first, *others, *sorted((config_folder() / "themes").glob("*.toml"))]:
        try:
            dark, colors = _read(path)
        except UserFileError as error:
            problems.append(f"The theme {error}")
            continue
        _, inherited = palettes.get("dark" if dark else "light", (dark, {}))
        palettes[re.sub(r"[^A-Za-z0-9_-]", "-", path.stem)] = dark, inherited | colors
    return {name: _theme(name, dark, colors, no_color) for name, (dark, colors) in palettes.items()}, problems


def _read(path: Path) -> tuple[bool, dict[str, str]]:
    data = read_toml(path)
    dark, colors = data.get("dark", True), data.get("colors", {})
    for name in data.keys() - {"dark", "colors"}:
        raise _field_error(path, name, "there is no such field. A theme has `dark` and a [colors] table.")
    if not isinstance(dark, bool):
        raise _field_error(path, "dark", f"write true or false, not {dark!r}.")
    if not isinstance(colors, dict):
        raise _field_error(path, "colors", "this must be a table of names and colours.")
    checked = {}
    for name, value in colors.items():
        if name not in COLORS:
            close = difflib.get_close_matches(name, COLORS, n=1)
            advice = f"Did you mean {close[0]}?" if close else f"The colours are: {', '.join(COLORS)}."
            raise _field_error(path, f"colors.{name}", f"there is no such colour. {advice}")
        try:
            checked[name] = Color.parse(str(value).strip().lower()).hex6
        except (ColorParseError, ValueError):
            raise _field_error(path, f"colors.{name}", f'{value!r} is not a colour. Write it like "#7aa2f7".') from None
    return dark, checked


def _field_error(path: Path, field: str, cause: str) -> UserFileError:
    return UserFileError(path, f"{field}: {cause}", line_of(read_text(path), *field.split(".")))


def _theme(name: str, dark: bool, colors: dict[str, str], no_color: bool) -> Theme:
    cursor = "reverse" if no_color else "none"
    variables = {color: colors[color] for color in _OWN_COLORS} | {
        "text": colors["foreground"],
        "text-muted": colors["muted"],
        "border": colors["primary"],
        "border-blurred": colors["line"],
        "scrollbar": colors["line"],
        "scrollbar-hover": colors["muted"],
        "scrollbar-active": colors["primary"],
        "scrollbar-background": colors["background"],
        "scrollbar-background-hover": colors["background"],
        "scrollbar-background-active": colors["background"],
        "block-cursor-background": colors["selection"],
        "block-cursor-foreground": colors["foreground"],
        "block-cursor-text-style": "reverse" if no_color else "bold",
        "block-cursor-blurred-background": colors["panel"],
        "block-cursor-blurred-text-style": "underline" if no_color else "none",
        "input-cursor-text-style": cursor,
        "input-selection-background": colors["selection"],
    }
    theme = Theme(name, colors["primary"], dark=dark, text_alpha=1.0, variables=variables)
    for color in _TEXTUAL_COLORS:
        setattr(theme, color, colors[color])
    return theme
