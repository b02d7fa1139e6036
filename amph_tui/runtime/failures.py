"""Exceptions as people should read them."""

import contextlib
import inspect
import sysconfig
import traceback
from pathlib import Path
from typing import Any, cast

from amph_tui.formats.display import one_line
from amph_tui.formats.values import storable
from amph_tui.models.base import ModelError
from amph_tui.tools.spec import ToolError

_PACKAGE = Path(__file__).resolve().parent.parent
_MOST_CAUSES, _MOST_FRAMES = 5, 40


class RunError(RuntimeError):
    """An error whose message explains it in full, so that it needs no traceback."""

    detail = ""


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
    if isinstance(error, RunError) and error.detail:
        return headline(error), storable(error.detail)
    lines = traceback.format_list([f for f in traceback.extract_tb(error.__traceback__) if _is_users(f.filename)])
    if isinstance(error, SyntaxError):
        lines += traceback.format_exception_only(error)[:-1]
    return headline(error), storable("".join(lines).rstrip())


def traceback_of(error: BaseException) -> str:
    """The traceback of a tool's error and of those that caused it, from the user's first frame on.

    Empty if none of it is in the user's code or in a library, as when one of our own tools refuses something.
    """
    parts: list[str] = []
    cause: BaseException | None = error
    while cause and len(parts) < _MOST_CAUSES:
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        frames = [each for each in traceback.extract_tb(cause.__traceback__) if not _is_plumbing(each.filename)]
        if not isinstance(cause, ToolError) or any(_is_users(each.filename) for each in frames):
            shown = "".join(traceback.format_list(frames[-_MOST_FRAMES:]))
            parts += [f"{shown}{one_line(headline(cause), 500)}"] if frames else []
        cause = cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__)
        if not parts:
            break
    return storable("\n\nThat led to:\n".join(reversed(parts)))


def _is_plumbing(filename: str) -> bool:
    path, standard = Path(filename), Path(sysconfig.get_path("stdlib"))
    if path.is_relative_to(_PACKAGE):
        return "sample_agents" not in path.parts
    return any(
        path.is_relative_to(standard / name) for name in ("asyncio", "concurrent", "contextlib.py", "threading.py")
    )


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
