"""What each event does to a `RunState`. Importing a module here puts its folds in `FOLDS`."""

from amph_tui.state.reducers import course, thinking
from amph_tui.state.reducers.calls import close_inside
from amph_tui.state.reducers.contexts import ANSWER, INSTRUCTIONS, RUN_GOAL, add_step
from amph_tui.state.reducers.registry import FOLDS

__all__ = ["ANSWER", "FOLDS", "INSTRUCTIONS", "RUN_GOAL", "add_step", "close_inside", "course", "thinking"]
