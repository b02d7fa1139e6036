"""Runs with no terminal: detached runs, batches, and the workers that run them."""
