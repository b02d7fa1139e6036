"""The help screen, which lists the keys of the screen below it."""

from __future__ import annotations

from textual.binding import Binding

from amph_tui.console.base_app import BaseApp
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.dialogs.viewer import Viewer
from amph_tui.console.keys import DIALOGS, KEYS, key_names
from amph_tui.console.widgets.hints import Hints
from amph_tui.console.widgets.text_view import Block, heading

_SIGNS = {
    "✓ ✗ ▶": "done, failed or rejected, under way",
    "? !": "held for your verdict, outcome unknown",
    "● ◐ ○": "a skill that is disclosed to the model, that was earlier, that is not",
    "◆": "a policy fired, or the model acquired this step in full",
    "✎ ▲ ×": "the operator's edit or note, a pinned step, an omitted step",
    "≡": "the long-term summary, or an older step that is still sent whole",
    "± »": "a step that changed files, a goal in a conversation",
    "↳": "a sub-agent",
    "~": "an estimate",
}
_WIDE = 100


class Help(Viewer):
    def __init__(self, app: BaseApp) -> None:
        super().__init__("Help", _blocks(app), file="keys.txt")


def _blocks(app: BaseApp) -> list[Block]:
    screen, is_wide = app.screen, app.size.width >= _WIDE
    is_run = any(binding.id == "pause" for binding in screen.BINDINGS if isinstance(binding, Binding))
    if is_run:
        keys = {
            key_id: key.help
            for key_id, key in KEYS.items()
            if key.group != DIALOGS and key_id not in ("delete", "totals")
        }
        blocks = _grouped(app, keys, with_ids=is_wide)
        blocks += [heading("Signs"), *(_line(sign, text, "$accent") for sign, text in _SIGNS.items())]
    else:
        hints = screen.hints if isinstance(screen, Dialog) else screen.query_one(Hints)
        keys = dict((hint, KEYS[hint].help) if isinstance(hint, str) else hint for hint in hints.shown)
        keys |= screen.KEY_HELP if isinstance(screen, Dialog) else {}
        everywhere = ("help",) if isinstance(screen, Dialog) else ("runs", "theme", "palette", "help")
        keys |= {key_id: KEYS[key_id].help for key_id in ("down", "up", *everywhere) if key_id not in keys}
        blocks = [_key(app, key_id, text[0].upper() + text[1:], with_id=is_wide) for key_id, text in keys.items()]
    where = "the last column" if is_wide else "shown here on a wider terminal, and in the manual"
    blocks += [
        heading("More"),
        Block("tab goes to the next pane. Click a row to select it, and twice to open it. ctrl+c quits at once."),
        Block(f'To change a key, put its id ({where}) under [keys] in your settings: approve = "y".'),
    ]
    return blocks


def _grouped(app: BaseApp, keys: dict[str, str], *, with_ids: bool) -> list[Block]:
    blocks, group = [], ""
    for key_id, text in keys.items():
        if KEYS[key_id].group != group:
            blocks.append(heading(group := KEYS[key_id].group))
        blocks.append(_key(app, key_id, text, with_id=with_ids))
    return blocks


def _key(app: BaseApp, key_id: str, text: str, *, with_id: bool) -> Block:
    shown = f"{text:<58}  {key_id}" if with_id and key_id in KEYS else text
    return _line(" ".join(key_names(key_id, app.keymap)), shown, "bold $secondary")


def _line(label: str, text: str, style: str) -> Block:
    return Block(text, label=f"{label:<9}  ", label_style=style)
