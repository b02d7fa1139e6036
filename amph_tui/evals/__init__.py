"""Evals: cases, their runs as a batch, and the report on their scores."""
