"""Settings, trust, rule files, and the options of a run."""
