"""The two sets of tasks. Prompts are never tuned on those that are held out."""

from benchmarks.tasks import actions, knowledge, languages, leaderboard, lookups, restraint
from benchmarks.tasks.task import Task

OWN, LEADERBOARD = SETS = ("own", "leaderboard")


def tasks_of(name: str, draw: int) -> list[Task]:
    if name == LEADERBOARD:
        return leaderboard.sample(draw)
    return [task for module in (lookups, actions, knowledge, restraint, languages) for task in module.TASKS]


def find_task(name: str) -> Task:
    """`name` is `SET/DRAW/TASK`."""
    set_name, draw, task_name = name.split("/")
    return next(task for task in tasks_of(set_name, int(draw)) if task.name == task_name)
