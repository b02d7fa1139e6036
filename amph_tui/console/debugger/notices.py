"""What the operator is told after a change."""

from amph_tui.console.handle import RunHandle


def resume_hint(run: RunHandle) -> str:
    state, key = run.state, run.app.key_name
    paused = run.live and (state.paused or run.pause_requested)
    if run.live and any(call.stale for call in state.held):
        return f"{key('rethink')} rethinks the held call" + (f"; {key('pause')} resumes." if paused else ".")
    return f"The run is paused: {key('pause')} resumes." if paused else ""
