"""Every key of the console, under the id by which a user remaps it."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from typing import NamedTuple

from textual.binding import Binding
from textual.keys import KEY_ALIASES, Keys, format_key


class KeySpec(NamedTuple):
    keys: str
    label: str
    """A word or two for the line of key hints."""
    help: str
    group: str


RUN, CALLS, DEBUG, RUNS, MOVE, DIALOGS = "Run", "Held calls", "Debug", "Stored runs", "Move around", "Dialogs and text"
FILES, AGENTS, EVALS, WRAPPED = "Files", "Sub-agents", "Evals", "Wrapped programs"

KEYS = {
    "pause": KeySpec("space", "pause", "Pause or resume", RUN),
    "step": KeySpec("n", "step", "Step: one model call or batch of tool calls", RUN),
    "note": KeySpec("i", "note", "Leave a note, or answer the agent's question", RUN),
    "rehearsal": KeySpec("r", "rehearsal mode", "Rehearsal mode on or off", RUN),
    "continue": KeySpec("c", "continue", "Resume an ended run, or give a follow-up goal", RUN),
    "go_on": KeySpec("C", "go on", "Go on after a change has stopped a resume", RUN),
    "end_call": KeySpec("X,ctrl+x", "end call", "End the running call, and tell the model", RUN),
    "reload": KeySpec("L", "run again", "Load the agent's source and run it again", RUN),
    "output": KeySpec("o", "output", "Read what the agent has printed", RUN),
    "warnings": KeySpec("w", "warnings", "Read the warnings", RUN),
    "stop": KeySpec("S", "stop", "Stop the run for good", RUN),
    "quit": KeySpec("q", "quit", "Quit, leaving the run resumable", RUN),
    "approve": KeySpec("a", "approve", "Approve the call once", CALLS),
    "always": KeySpec("A", "always", "Always allow, by a rule shown first", CALLS),
    "all_edits": KeySpec("E", "all edits", "Allow all edits in the workspace, for this run", CALLS),
    "modify": KeySpec("m", "modify", "Modify the arguments", CALLS),
    "reject": KeySpec("x", "reject", "Reject, with an optional reason", CALLS),
    "next_call": KeySpec("greater_than_sign", "next", "Show the next held call", CALLS),
    "previous_call": KeySpec("less_than_sign", "previous", "Show the previous held call", CALLS),
    "decide_all": KeySpec("asterisk", "all", "Approve or reject all held calls", CALLS),
    "edit": KeySpec("e", "edit", "Edit the context (pauses)", DEBUG),
    "prompt": KeySpec("p", "prompt", "See the exact prompt", DEBUG),
    "search": KeySpec("slash", "search", "Search steps, calls and results", DEBUG),
    "breakpoints": KeySpec("b", "breakpoints", "Breakpoints and budgets", DEBUG),
    "grant": KeySpec("g", "grant attempts", "Grant more attempts", DEBUG),
    "rules": KeySpec("R", "rules", "Allow, ask and deny rules", DEBUG),
    "undo": KeySpec("u", "undo", "Undo the last edit, or the last restore of files", DEBUG),
    "rethink": KeySpec("T", "rethink", "Rethink: drop the decision in hand", DEBUG),
    "model": KeySpec("M", "model", "Change the model, or type its key", DEBUG),
    "agents": KeySpec("v", "agents", "See the tree of agents, and move into one", AGENTS),
    "parent_agent": KeySpec("backspace", "parent", "Move back to the agent that ran this one", AGENTS),
    "files": KeySpec("F", "files", "See all that the run has changed in files", FILES),
    "rewind": KeySpec("U", "rewind files", "Put the files back to before the selected step", FILES),
    "fork": KeySpec("f", "fork", "Fork from the selected step", RUNS),
    "timeline": KeySpec("t", "timeline", "Show or hide the timeline", RUNS),
    "earlier": KeySpec("left_square_bracket", "earlier", "See the run one step earlier", RUNS),
    "later": KeySpec("right_square_bracket", "later", "See the run one step later", RUNS),
    "diff": KeySpec("d", "compare", "Compare with another run", RUNS),
    "runs": KeySpec("ctrl+r", "runs", "All runs, and the inbox", RUNS),
    "delete": KeySpec("D,delete", "delete", "Delete the selected run, on the runs screen", RUNS),
    "launcher": KeySpec("ctrl+n", "new run", "Start another run", RUNS),
    "export": KeySpec("W", "export", "Export the run: web page, Markdown, JSON Lines", RUNS),
    "totals": KeySpec("dollar_sign", "totals", "Totals by day and model, on the runs screen", RUNS),
    "experiment": KeySpec("K", "test a fix", "Test an edit on forks, from the selected step", EVALS),
    "save_case": KeySpec("plus", "save case", "Save the run as a case", EVALS),
    "report": KeySpec("V", "report", "See the report of the run's eval", EVALS),
    "send_input": KeySpec("I", "input", "Send a line to the program's standard input", WRAPPED),
    "hold_replies": KeySpec("H", "hold replies", "Hold every reply, or stop doing so", WRAPPED),
    "pane_goal": KeySpec("1", "goal", "Go to the goal and phases", MOVE),
    "pane_history": KeySpec("2", "history", "Go to the history", MOVE),
    "pane_skills": KeySpec("3", "skills", "Go to the skills", MOVE),
    "pane_tools": KeySpec("4", "tools", "Go to the tool log", MOVE),
    "down": KeySpec("j,down", "down", "Down", MOVE),
    "up": KeySpec("k,up", "up", "Up", MOVE),
    "collapse": KeySpec("h,left", "fold", "Fold a tier or a step", MOVE),
    "expand": KeySpec("l,right", "unfold", "Unfold a tier or a step", MOVE),
    "top": KeySpec("home", "top", "To the first entry", MOVE),
    "bottom": KeySpec("end,G", "follow", "To the newest entry, and follow it", MOVE),
    "detail": KeySpec("enter", "open", "Open the selection in full", MOVE),
    "maximize": KeySpec("z", "zoom", "Maximise the pane, or restore it", MOVE),
    "theme": KeySpec("ctrl+t", "theme", "Change the theme", MOVE),
    "palette": KeySpec("ctrl+p", "commands", "Every command by name", MOVE),
    "help": KeySpec("question_mark,f1", "help", "Help", MOVE),
    "next_lesson": KeySpec("full_stop", "next", "In the tour: the next caption", MOVE),
    "previous_lesson": KeySpec("comma", "back", "In the tour: the previous caption", MOVE),
    "apply": KeySpec("ctrl+s", "apply", "Apply", DIALOGS),
    "cancel": KeySpec("escape", "cancel", "Cancel, or go back", DIALOGS),
    "external_editor": KeySpec("ctrl+o", "$EDITOR", "Open the text in $EDITOR", DIALOGS),
    "parts": KeySpec("ctrl+l", "list", "In the editor: go to the list of the context's parts", DIALOGS),
    "restore": KeySpec("ctrl+r", "restore draft", "In the editor: bring back the draft that was cancelled", DIALOGS),
    "go_to": KeySpec("g", "go to", "In the prompt inspector: go to a call by its number", DIALOGS),
    "remove": KeySpec("x,delete", "remove", "Remove a breakpoint, a budget or a rule", DIALOGS),
    "copy": KeySpec("y", "copy", "Copy the text", DIALOGS),
    "save": KeySpec("s", "save", "Save the text to a file", DIALOGS),
}
_ADDED_LATER = {
    *("go_on", "end_call", "all_edits", "files", "rewind", "agents", "parent_agent", "reload", "output"),
    *("next_lesson", "previous_lesson", "export", "totals", "experiment", "save_case", "report"),
}
"""Their default keys give way to a keymap that had taken those keys before."""


def bind(key_id: str, action: str | None = None, *, priority: bool = False) -> Binding:
    """The binding for a key id. Its action is named after the id unless another is given."""
    key = KEYS[key_id]
    return Binding(key.keys, action or key_id, key.label, show=False, priority=priority, id=key_id)


def key_names(key_id: str, keymap: Mapping[str, str]) -> list[str]:
    """The display names of an id's keys. A string that is not an id is treated as a key."""
    keys = keymap.get(key_id) or (KEYS[key_id].keys if key_id in KEYS else key_id)
    return [readable(key.strip()) for key in keys.split(",")]


def readable(key: str) -> str:
    return key if key in ("enter", "backspace") else format_key(key)


def check_keymap(wanted: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """Return the usable part of a user's keymap, and a message for each problem in the rest."""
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
    # Dropping a remapped key restores its default, which may clash with another.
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
            gives_way = other in _ADDED_LATER and other not in keymap
            if other != key_id and same_screen and shared and not gives_way:
                return key_id, other, min(shared)
    return None
