"""The keys that the run screen's bottom line suggests in each state of the run."""

from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import key_names
from amph_tui.console.widgets.hints import Hint


def useful_keys(run: RunHandle) -> list[Hint]:
    hints, shown = _for_the_status(run), run.shown
    if shown.focus:
        return [*hints[:1], ("parent_agent", "up"), *hints[1:4], "agents", *hints[4:]]
    return [*hints[:3], "agents", *hints[3:]] if len(shown.contexts) > 1 else hints


def _for_the_status(run: RunHandle) -> list[Hint]:
    state, status = run.state, run.status
    if run.past:
        return ["earlier", "later", "fork", "prompt", ("cancel", "back to the present")]
    files: list[Hint] = ["files", "rewind"] if state.file_changes else []
    if run.opening:
        return [("note", "type"), "model", "launcher", "runs"]
    if run.converses and state.awaiting:
        return [("note", "type"), *files, "prompt", "edit", "fork", "search", "maximize", "palette"]
    if not run.ended:
        pause = ("pause", "resume" if state.paused or run.pause_requested else "pause")
        note = ("note", "answer" if state.questions else "note")
        first: list[Hint] = [pause, *(["end_call"] if _has_a_slow_call(run) else []), "step", "edit", note]
        if state.forked and state.paused and state.edits and state.edits[-1].event.seq > state.forked.seq:
            first.insert(1, "experiment")
        if state.is_wrapped:
            return [*first, "output", "rehearsal", "prompt", "send_input", "hold_replies", *files, "search", "palette"]
        return [*first, *files, "rehearsal", "prompt", "breakpoints", "search", "maximize", "palette"]
    if not state.started:
        return [("reload", "try again"), "launcher"]
    continue_label = {"finished": "follow up", "failed": "retry", "stopped": ""}.get(status, "resume")
    first = [("continue", continue_label)] if continue_label else []
    if state.is_wrapped:
        first = [*(first if status != "finished" else ()), "output"]
    if state.finished and state.finished.fork_at is not None:
        first.insert(0, "go_on")
    elif status == "failed" and state.wants_key:
        first.insert(0, ("model", "type a key"))
    elif status == "failed" and state.model:
        first.append(("model", "change model"))
    if state.origin.get("trial"):
        first = [*(first if not state.scored else ()), "report", "experiment"]
    return [*first, "reload", *files, "fork", "timeline", "prompt", "launcher", "search", "diff", "export", "palette"]


def typing_keys(run: RunHandle) -> list[Hint]:
    """While the input line has the focus, letters are text."""
    end_call = [key for key in key_names("end_call", run.app.keymap) if len(key) > 1][:1]
    ending: list[Hint] = [(key, "end call") for key in end_call if run.begun and _has_a_slow_call(run)]
    leave = ("cancel", "to the held call" if run.begun and run.held else "to the panes")
    typing: list[Hint] = [("enter", "send"), ("at", "file"), ("↑", "earlier"), ("ctrl+j", "new line")]
    return [*ending, *typing, leave, ("ctrl+c", "quit")]


def _has_a_slow_call(run: RunHandle) -> bool:
    """The hint would flicker if every quick call brought it up."""
    return not run.state.is_wrapped and any(run.app.clock() - (call.started_at or 0) >= 1 for call in run.running_calls)
