"""The seam, which gates, records and replays whatever is not a pure function of the agent's code."""
