"""Exceptions as people should read them, and as a replay raises them again."""

import contextlib
import inspect
import sys
import sysconfig
import traceback
from pathlib import Path
from typing import Any, cast

from amph_tui.formats.values import storable, to_json_or_text
from amph_tui.models.base import ModelError
from amph_tui.protocol.records import Raised
from amph_tui.tools.spec import ToolError

LONGEST_ATTRIBUTE = 500
_PACKAGE = Path(__file__).resolve().parent.parent


class RunError(RuntimeError):
    """A fault that the engine explains in full, so that it needs no traceback."""


def headline(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ToolError | ModelError | RunError):
        return storable(str(error))
    return storable(f"{type(error).__name__}: {error}" if str(error) else type(error).__name__)


def describe(error: BaseException) -> tuple[str, str]:
    """One line, and the frames of the user's own code."""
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
    """The same error, which `except RuntimeError` catches as well as an `except` for its own class."""
    kind = type(error)
    try:
        both = type(
            kind.__name__, (kind, RuntimeError), {"__str__": lambda _: str(error), "__module__": kind.__module__}
        )
        twin: Any = kind.__new__(both, *error.args)
    except TypeError:  # a class that takes no subclasses
        twin = RunError(headline(error))
    else:
        twin.args = error.args
        for name, _ in inspect.getmembers(kind, inspect.ismemberdescriptor):  # such as an OSError's `filename`
            with contextlib.suppress(AttributeError):
                setattr(twin, name, getattr(error, name))
        vars(twin).update(vars(error))
    return cast(RuntimeError, twin.with_traceback(error.__traceback__))


def note_of(error: BaseException) -> Raised:
    held = vars(error) | ({"errno": error.errno, "filename": error.filename} if isinstance(error, OSError) else {})
    attributes = {
        name: to_json_or_text(value)
        for name, value in held.items()
        if isinstance(value, str | int | float) and not name.startswith("_") and len(str(value)) <= LONGEST_ATTRIBUTE
    }
    kind = type(error)
    return Raised(module=kind.__module__, name=kind.__qualname__, message=storable(str(error)), attributes=attributes)


def like(raised: Raised) -> Exception:
    """An exception of the recorded class, so that the agent's `except` takes the same turn. Nothing is imported."""
    found: object = sys.modules.get(raised.module)
    for part in raised.name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    candidates = [found, *(kind for kind in _subclasses(Exception) if kind.__qualname__ == raised.name)]
    kind = next((c for c in candidates if isinstance(c, type) and issubclass(c, Exception)), RuntimeError)
    try:
        twin = type(kind.__name__, (kind,), {"__str__": lambda self: raised.message, "__module__": kind.__module__})
        error: Exception = kind.__new__(twin)
    except TypeError:
        error = RuntimeError()
    error.args = (raised.message,)
    for name, value in raised.attributes.items():
        with contextlib.suppress(AttributeError, TypeError):
            if not name.startswith("_"):
                setattr(error, name, value)
    return error


def _subclasses(kind: type) -> list[type]:
    children: list[type] = type.__subclasses__(kind)
    return [found for child in children for found in (child, *_subclasses(child))]
