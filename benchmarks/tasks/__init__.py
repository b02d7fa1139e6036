"""Tool tasks with checkable outcomes, run on a real model."""
