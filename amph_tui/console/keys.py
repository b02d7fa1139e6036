"""Every key of the console, under the id by which a user remaps it."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from typing import NamedTuple

from textual.binding import Binding
from textual.keys import KEY_ALIASES, Keys, format_key


class Key(NamedTuple):
    keys: str
    label: str
    """A word or two for the line of hints."""
    help: str
    group: str


RUN, CALLS, DEBUG, RUNS, MOVE, DIALOGS = "Run", "Held calls", "Debug", "Stored runs", "Move around", "Dialogs and text"

KEYS = {
    "pause": Key("space", "pause", "Pause or resume", RUN),
    "step": Key("n", "step", "Step: one model call or batch of tool calls", RUN),
    "note": Key("i", "note", "Leave a note, or answer the agent's question", RUN),
    "rehearsal": Key("r", "rehearsal", "Rehearsal mode on or off", RUN),
    "continue": Key("c", "continue", "Resume an ended run, or give a follow-up goal", RUN),
    "warnings": Key("w", "warnings", "Read the warnings", RUN),
    "stop": Key("S", "stop", "Stop the run for good", RUN),
    "quit": Key("q", "quit", "Quit, leaving the run resumable", RUN),
    "approve": Key("a", "approve", "Approve the call once", CALLS),
    "always": Key("A", "always", "Always allow, by a rule shown first", CALLS),
    "modify": Key("m", "modify", "Modify the arguments", CALLS),
    "reject": Key("x", "reject", "Reject, with an optional reason", CALLS),
    "next_call": Key("greater_than_sign", "next", "Show the next held call", CALLS),
    "previous_call": Key("less_than_sign", "previous", "Show the previous held call", CALLS),
    "decide_all": Key("asterisk", "all", "Approve or reject all held calls", CALLS),
    "edit": Key("e", "edit", "Edit the context (pauses)", DEBUG),
    "prompt": Key("p", "prompt", "See the exact prompt", DEBUG),
    "search": Key("slash", "search", "Search steps, calls and results", DEBUG),
    "breakpoints": Key("b", "breakpoints", "Breakpoints and budgets", DEBUG),
    "grant": Key("g", "grant attempts", "Grant more attempts", DEBUG),
    "rules": Key("R", "rules", "Allow, ask and deny rules", DEBUG),
    "undo": Key("u", "undo", "Undo the last edit", DEBUG),
    "rethink": Key("T", "rethink", "Rethink: drop the decision in hand", DEBUG),
    "model": Key("M", "model", "Change the model", DEBUG),
    "fork": Key("f", "fork", "Fork from the selected step", RUNS),
    "timeline": Key("t", "timeline", "Show or hide the timeline", RUNS),
    "earlier": Key("left_square_bracket", "earlier", "See the run one step earlier", RUNS),
    "later": Key("right_square_bracket", "later", "See the run one step later", RUNS),
    "diff": Key("d", "compare", "Compare with another run", RUNS),
    "runs": Key("ctrl+r", "runs", "All runs, and the inbox", RUNS),
    "delete": Key("D,delete", "delete", "Delete the selected run, on the runs screen", RUNS),
    "launcher": Key("ctrl+n", "new run", "Start another run", RUNS),
    "pane_goal": Key("1", "goal", "Go to the goal and phases", MOVE),
    "pane_history": Key("2", "history", "Go to the history", MOVE),
    "pane_skills": Key("3", "skills", "Go to the skills", MOVE),
    "pane_tools": Key("4", "tools", "Go to the tool log", MOVE),
    "down": Key("j,down", "down", "Down", MOVE),
    "up": Key("k,up", "up", "Up", MOVE),
    "collapse": Key("h,left", "fold", "Fold a tier or a step", MOVE),
    "expand": Key("l,right", "unfold", "Unfold a tier or a step", MOVE),
    "top": Key("home", "top", "To the first entry", MOVE),
    "bottom": Key("end,G", "follow", "To the newest entry, and follow it", MOVE),
    "detail": Key("enter", "open", "Open the selection in full", MOVE),
    "maximize": Key("z", "zoom", "Maximise the pane, or restore it", MOVE),
    "theme": Key("ctrl+t", "theme", "Change the theme", MOVE),
    "palette": Key("ctrl+p", "commands", "Every command by name", MOVE),
    "help": Key("question_mark,f1", "help", "Help", MOVE),
    "apply": Key("ctrl+s", "apply", "Apply", DIALOGS),
    "cancel": Key("escape", "cancel", "Cancel, or go back", DIALOGS),
    "external_editor": Key("ctrl+o", "$EDITOR", "Open the text in $EDITOR", DIALOGS),
    "parts": Key("ctrl+l", "list", "In the editor: go to the list of the context's parts", DIALOGS),
    "restore": Key("ctrl+r", "restore draft", "In the editor: bring back the draft that was cancelled", DIALOGS),
    "go_to": Key("g", "go to", "In the prompt inspector: go to a call by its number", DIALOGS),
    "remove": Key("x,delete", "remove", "Remove a breakpoint, a budget or a rule", DIALOGS),
    "copy": Key("y", "copy", "Copy the text", DIALOGS),
    "save": Key("s", "save", "Save the text to a file", DIALOGS),
}


def bind(key_id: str, action: str | None = None, *, priority: bool = False) -> Binding:
    """The binding of an id. Its action has the id's name unless another is given."""
    key = KEYS[key_id]
    return Binding(key.keys, action or key_id, key.label, show=False, priority=priority, id=key_id)


def key_names(key_id: str, keymap: Mapping[str, str]) -> list[str]:
    """The keys of an id as a person reads them. What is not an id is taken for a key."""
    keys = keymap.get(key_id) or (KEYS[key_id].keys if key_id in KEYS else key_id)
    return [readable(key.strip()) for key in keys.split(",")]


def readable(key: str) -> str:
    return key if key == "enter" else format_key(key)


def check_keymap(wanted: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The usable part of a user's keys, and what is wrong with the rest."""
    keymap, problems = {}, []
    for key_id, keys in wanted.items():
        names = ["comma"] if keys.strip() == "," else [key.strip() for key in keys.split(",")]
        if key_id not in KEYS:
            close = difflib.get_close_matches(key_id, KEYS, n=1)
            problems.append(f"keys.{key_id}: there is no such id." + (f" Did you mean {close[0]}?" if close else ""))
        elif unknown := [name for name in names if not _is_key(name)]:
            problems.append(f"keys.{key_id}: {unknown[0]!r} is not a key. Write it like x, ctrl+x or f5.")
        else:
            keymap[key_id] = ",".join(names)
    # A remapping that is dropped gives its default back, which may clash in turn.
    while clash := _first_clash(keymap):
        key_id, other, key = clash
        problems.append(f"keys.{key_id}: {key} already means {other}. Give {other} another key too.")
        del keymap[key_id]
    return keymap, problems


def _is_key(name: str) -> bool:
    *modifiers, key = name.split("+") if len(name) > 1 else [name]
    known = len(key) == 1 or key in {k.value for k in Keys} or key in KEY_ALIASES or len(format_key(key)) == 1
    return known and set(modifiers) <= {"ctrl", "shift", "alt", "meta", "super"}


def _first_clash(keymap: Mapping[str, str]) -> tuple[str, str, str] | None:
    for key_id in keymap:
        for other in KEYS:
            same_screen = (KEYS[key_id].group == DIALOGS) == (KEYS[other].group == DIALOGS)
            shared = set(key_names(key_id, keymap)) & set(key_names(other, keymap))
            if other != key_id and same_screen and shared:
                return key_id, other, min(shared)
    return None
