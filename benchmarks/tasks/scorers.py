"""The two things that a task asks for."""

import ast

from amph_tui import FinishedRun
from benchmarks.tasks.catalog import find_task
from benchmarks.tasks.task import Task, effects


def right_calls(run: FinishedRun) -> tuple[bool, str]:
    fault = _task_as_it_ended(run).wrong_effects()
    return fault is None, fault or ""


def true_answer(run: FinishedRun) -> tuple[bool, str]:
    if not run.answer:
        return False, "there is no answer"
    is_wrong = _task_as_it_ended(run).wrong_answer(run.answer)
    return not is_wrong, "the answer lacks a fact, invents one, or misstates what ran" * is_wrong


def _task_as_it_ended(run: FinishedRun) -> Task:
    effects[:] = ast.literal_eval(run.fields["effects"])
    return find_task(run.fields["task"])
