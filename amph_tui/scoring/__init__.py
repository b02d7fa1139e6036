"""Scoring one run of an eval: by its expectations, by the user's functions, and by a model as judge."""
