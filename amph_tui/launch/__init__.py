"""Settings, finding and loading agents, and wiring a run together."""
