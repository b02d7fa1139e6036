"""Every task. One of each kind is held out: prompts were not tuned on it."""

from benchmarks.tasks import actions, knowledge, lookups

TASKS = {task.name: task for task in (*lookups.TASKS, *actions.TASKS, *knowledge.TASKS)}
PEER_TASKS = ("weather", "ticket", "invoice")
"""The peer takes minutes over each, so it runs the first task of three of the kinds."""
