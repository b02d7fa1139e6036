"""The keys that the run screen's bottom line suggests in each state of the run."""

from amph_tui.console.handle import RunHandle
from amph_tui.console.widgets.hints import Hint


def useful_keys(run: RunHandle) -> list[Hint]:
    state, status = run.state, run.status
    if run.past:
        return ["earlier", "later", "fork", "prompt", ("cancel", "back to the present")]
    if not run.ended:
        pause = ("pause", "resume" if state.paused or run.pause_requested else "pause")
        note = ("note", "answer" if state.questions else "note")
        return [pause, "step", "edit", note, "rehearsal", "prompt", "breakpoints", "search", "maximize", "palette"]
    if not state.started:
        return ["launcher"]
    continue_label = {"finished": "follow up", "failed": "retry", "stopped": ""}.get(status, "resume")
    first: list[Hint] = [("continue", continue_label)] if continue_label else []
    if state.finished and state.finished.fork_at is not None:
        first.insert(0, "go_on")
    elif status == "failed" and state.wants_key:
        first.insert(0, ("model", "type a key"))
    elif status == "failed" and state.model:
        first.append(("model", "change model"))
    return [*first, "fork", "timeline", "prompt", "launcher", "search", "diff", "maximize", "palette"]
