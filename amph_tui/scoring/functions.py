"""Scorers that are the user's own Python functions."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from amph_tui.config.options import LaunchError
from amph_tui.formats.display import one_line
from amph_tui.formats.values import storable, suggest
from amph_tui.loading.loader import load_module
from amph_tui.protocol.trials import Check
from amph_tui.runtime.failures import RunError, describe
from amph_tui.scoring.finished_run import FinishedRun
from amph_tui.tools.threads import call_off_loop


def find_scorer(spec: str, project: Path) -> str:
    """The same spec with its file's whole path, once the function is known to load."""
    file, _, name = spec.rpartition(":")
    if not (file.lower().endswith(".py") and name.isidentifier()):
        raise LaunchError(f"Name a scorer as file.py:function, not as {spec!r}.")
    if not os.path.isfile(path := os.path.abspath(project / os.path.expanduser(file))):
        raise LaunchError(f"There is no scorer file {path}.")
    load_scorer(f"{path}:{name}", project)
    return f"{path}:{name}"


def load_scorer(spec: str, project: Path) -> Callable[[FinishedRun], Any]:
    file, _, name = spec.rpartition(":")
    names = vars(load_module(Path(file), project))
    if not callable(function := names.get(name)):
        known = [other for other, value in names.items() if inspect.isfunction(value)]
        raise LaunchError(f"{file} has no function called {name!r}.{suggest(name, known)}")
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise LaunchError(f"The scorer {name} must take one argument, which is the finished run.") from None
    return function  # type: ignore[no-any-return]


async def check_by_function(spec: str, project: Path, run: FinishedRun) -> Check:
    name = spec.rpartition(":")[2]
    try:
        returned = await call_off_loop(await call_off_loop(load_scorer, spec, project), run)
    except AssertionError as error:
        returned = False, str(error) or describe(error)[1].strip(" ^~\n").rpartition("\n")[2].strip()
    except LaunchError as error:
        raise RunError(f"The run could not be scored. {error.message}") from None
    except (Exception, SystemExit) as error:
        line, frames = describe(error)
        raise RunError(f"The scorer {name} raised {line}\n{frames}") from None
    passed, detail = returned if isinstance(returned, tuple) and len(returned) == 2 else (returned, "")
    if passed not in (True, False):
        shown = one_line(repr(returned), 60)
        advice = "Return True or False, or a pair of that and a reason." + " After asserts, return True." * (
            passed is None
        )
        raise RunError(f"The scorer {name} returned {shown}. {advice}")
    return Check(by="function", name=name, passed=bool(passed), detail=storable(one_line(str(detail or ""), 1000)))
