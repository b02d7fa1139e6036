"""Runs with no terminal: detached ones, batches, and the workers that take their turns."""
