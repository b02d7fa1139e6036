"""What each event does to a `RunState`. Importing a module here registers its reducers in `REDUCERS`."""

from amph_tui.state.reducers import agents, calls, contexts, lifetime, thinking
from amph_tui.state.reducers.registry import REDUCERS

__all__ = ["REDUCERS", "agents", "calls", "contexts", "lifetime", "thinking"]
