"""What the operator is told after a change."""

from amph_tui.console.handle import RunHandle


def how_to_go_on(run: RunHandle) -> str:
    state, key = run.state, run.app.key_name
    if not run.live:
        return ""
    said = [f"The run is paused: {key('pause')} resumes."] if state.paused or run.screen.pause_asked else []
    if any(call.stale for call in state.held):
        said.append(f"The held call was decided before the change: {key('rethink')} rethinks.")
    return " ".join(said)
