"""Runs with no terminal: detached runs, batches, and the fleet workers that execute them."""
