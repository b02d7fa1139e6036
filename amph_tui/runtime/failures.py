"""Exceptions as people should read them."""

import contextlib
import inspect
import sysconfig
import traceback
from pathlib import Path
from typing import Any, cast

from amph_tui.formats.values import storable
from amph_tui.models.base import ModelError
from amph_tui.tools.spec import ToolError

_PACKAGE = Path(__file__).resolve().parent.parent


class RunError(RuntimeError):
    """An error whose message explains it in full, so that it needs no traceback."""


class StoppedError(RunError):
    """A person's verdict has ended the run."""


def headline(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ToolError | ModelError | RunError):
        return storable(str(error))
    return storable(f"{type(error).__name__}: {error}" if str(error) else type(error).__name__)


def describe(error: BaseException) -> tuple[str, str]:
    """A one-line reason, and the traceback's frames that are in the user's own code."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ModelError):  # the cause may be in the user's own `build_messages` or `summary`
        return headline(error), describe(error.__cause__)[1] if error.__cause__ else ""
    lines = traceback.format_list([f for f in traceback.extract_tb(error.__traceback__) if _is_users(f.filename)])
    if isinstance(error, SyntaxError):
        lines += traceback.format_exception_only(error)[:-1]
    return headline(error), storable("".join(lines).rstrip())


def _is_users(filename: str) -> bool:
    path = Path(filename)
    if filename.startswith("<frozen"):
        return False
    if path.is_relative_to(_PACKAGE):
        return "sample_agents" in path.parts
    return not any(path.is_relative_to(sysconfig.get_path(library)) for library in ("stdlib", "purelib", "platlib"))


def as_runtime_error(error: Exception) -> RuntimeError:
    """A copy of the error that `except RuntimeError` catches, as well as an `except` for its own class."""
    kind = type(error)
    try:
        both = type(
            kind.__name__, (kind, RuntimeError), {"__str__": lambda _: str(error), "__module__": kind.__module__}
        )
        twin: Any = kind.__new__(both, *error.args)
    except TypeError:  # a class that cannot be subclassed
        twin = RunError(headline(error))
    else:
        twin.args = error.args
        for name, _ in inspect.getmembers(kind, inspect.ismemberdescriptor):  # such as an OSError's `filename`
            with contextlib.suppress(AttributeError):
                setattr(twin, name, getattr(error, name))
        vars(twin).update(vars(error))
    return cast(RuntimeError, twin.with_traceback(error.__traceback__))
