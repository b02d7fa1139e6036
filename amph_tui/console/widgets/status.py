"""A run's status as a symbol, a word and a colour."""

from textual.content import Content

from amph_tui.console.text import safe_line

STATUSES = {
    "starting": ("○", "starting", "$muted"),
    "queued": ("○", "queued", "$muted"),
    "running": ("▶", "running", "$success"),
    "pausing": ("‖", "pausing", "$warning"),
    "paused": ("‖", "paused", "$warning"),
    "waiting": ("●", "waiting for you", "$warning"),
    "finished": ("✓", "finished", "$success"),
    "failed": ("✗", "failed", "$error"),
    "crashed": ("✗", "crashed", "$error"),
    "exhausted": ("!", "exhausted", "$warning"),
    "stopped": ("■", "stopped", "$muted"),
    "parked": ("●", "parked", "$warning"),
    "interrupted": ("‖", "interrupted", "$warning"),
    "past": ("◀", "in the past", "$accent"),
}


def status_label(status: str) -> Content:
    sign, word, color = STATUSES.get(status, ("?", status, "$muted"))
    return safe_line(f"{sign} {word}", f"bold {color}")
