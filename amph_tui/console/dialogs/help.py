"""The help screen."""

from __future__ import annotations

from amph_tui.console.base_app import BaseApp
from amph_tui.console.dialogs.viewer import Viewer
from amph_tui.console.keys import KEYS, key_names
from amph_tui.console.widgets.text_view import Block, heading

_SIGNS = {
    "✓ ✗ ▶": "done, failed or rejected, under way",
    "? !": "held for your verdict, outcome unknown",
    "● ○": "a skill that is disclosed to the model, and one that is not",
    "◆": "a policy fired, or the model acquired this step in full",
    "✎ ▲ ×": "the operator's edit or note, a pinned step, an omitted step",
    "≡": "the long-term summary, or an older step that is still sent whole",
    "± »": "a step that changed files, a goal in a conversation",
    "~": "an estimate",
}


def help_screen(app: BaseApp) -> Viewer:
    blocks, group = [], ""
    for key_id, key in KEYS.items():
        if key.group != group:
            blocks.append(heading(group := key.group))
        keys = " ".join(key_names(key_id, app.keymap))
        blocks.append(Block(f"{key.help:<47} {key_id}", label=f"{keys:<9} ", label_style="bold $secondary"))
    blocks += [
        heading("Signs"),
        *(Block(text, label=f"{sign:<9} ", label_style="$accent") for sign, text in _SIGNS.items()),
    ]
    blocks += [
        heading("More"),
        Block("tab goes to the next pane. Click a row to select it, and twice to open it. ctrl+c quits at once."),
        Block('To change a key, put its id (the last column) under [keys] in your settings: approve = "y".'),
    ]
    return Viewer("Help", blocks, file="keys.txt")
