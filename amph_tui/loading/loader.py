"""Loading an agent file and finding its `Launch`."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType

from amph_tui.config.options import LaunchError
from amph_tui.engine.agent import AmphibiousAutoma
from amph_tui.engine.running import forbidden
from amph_tui.formats.user_files import UserFileError
from amph_tui.formats.values import suggest
from amph_tui.loading.bridgic_imports import PORTING_STEPS, is_bridgic
from amph_tui.loading.importing import loaded_modules, run_file
from amph_tui.loading.launch import Launch
from amph_tui.loading.loaded_agent import LoadedAgent
from amph_tui.loading.python_source import find_script_start
from amph_tui.loading.sources import AgentSource
from amph_tui.runtime.failures import describe

NO_ARUN = (
    "An agent file must not call arun() while it is loaded. Say how to start the agent instead:\n"
    '    launch = Launch(YourAgent, goal="...", tools=[...])\n'
    'and keep any call of your own under `if __name__ == "__main__":`.'
)

loading: ContextVar[bool] = ContextVar("loading", default=False)
_load_lock = threading.RLock()


class WatchCalled(BaseException):
    """Raised by `watch` to stop a script that is being loaded. The call's arguments make up the `Launch`."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch


def load(source: AgentSource, project: Path) -> LoadedAgent:
    if source.path.suffix.lower() == ".toml":
        from amph_tui.loading.toml_agents import load_toml_agent

        with running_user_code(source):
            return load_toml_agent(source)
    with _load_lock:  # A fleet worker loads agents in many threads, and Python 3.11's `ast.parse` is not thread-safe.
        how, line = (None if source.name or source.sample else find_script_start(source.path)) or ("", 0)
    as_script = source.as_script or how == "watch"
    try:
        with _load_lock, running_user_code(source):
            try:
                module = run_file(source.path, project, as_script=as_script)
            finally:
                modules = loaded_modules()
    except WatchCalled as watched:
        return LoadedAgent(watched.launch, source, modules=modules)
    if as_script:
        raise LaunchError(
            f"{source.path} ended without calling watch(). It is run with no arguments.",
            'Say how to start its agent with: launch = Launch(YourAgent, goal="...", tools=[...])',
        )
    loaded = LoadedAgent(_pick(module, source), source, modules=modules)
    if how == "arun":
        loaded.warnings.append(
            f"The agent does not get what {source.path.name}:{line} gives to arun(), since that line is not run. "
            'Give the same to a Launch: launch = Launch(YourAgent, goal="...", tools=[...])'
        )
    return loaded


def load_module(path: Path, project: Path) -> ModuleType:
    """Run a file of the user's that need hold no agent."""
    with _load_lock, running_user_code(AgentSource(path)):
        return run_file(path, project)


@contextmanager
def running_user_code(source: AgentSource | None) -> Iterator[None]:
    """Convert any exception from the user's code into a `LaunchError` that shows only the user's frames."""
    forbidden_token, loading_token = forbidden.set(NO_ARUN), loading.set(True)
    where = source.path if source else "The agent"
    try:
        yield
    except LaunchError:
        raise
    except SyntaxError as error:
        place = f"{error.filename or where}:{error.lineno or 1}"
        raise LaunchError(f"{place}: {type(error).__name__}: {error.msg}", describe(error)[1]) from None
    except UserFileError as error:
        raise LaunchError(str(error)) from None
    except SystemExit as error:
        raise LaunchError(f"{where} called sys.exit({error.code!r}) while it loaded.", describe(error)[1]) from None
    except Exception as error:
        line, frames = describe(error)
        if isinstance(error, ImportError) and is_bridgic(error.name):
            frames = f"{frames}\n{PORTING_STEPS}"
        raise LaunchError(f"{where} could not be loaded. {line}", frames) from None
    finally:
        forbidden.reset(forbidden_token)
        loading.reset(loading_token)


def _pick(module: ModuleType, source: AgentSource) -> Launch:
    names = vars(module)
    launches = {name: value for name, value in names.items() if isinstance(value, Launch)}
    classes = {
        name: value
        for name, value in names.items()
        if isinstance(value, type) and issubclass(value, AmphibiousAutoma) and value.__module__ == module.__name__
    }
    if source.name:
        found = names.get(source.name)
        if isinstance(found, Launch):
            return found
        if isinstance(found, AmphibiousAutoma) or (isinstance(found, type) and issubclass(found, AmphibiousAutoma)):
            its_own = [launch for launch in launches.values() if launch.agent is found]
            return its_own[0] if len(its_own) == 1 else Launch(found)
        known = [*launches, *classes]
        hint = suggest(source.name, known) or (f" It has: {', '.join(known)}." if known else "")
        raise LaunchError(f"{source.path} has no Launch or agent called {source.name!r}.{hint}")
    if "launch" in launches:
        return launches["launch"]
    bases = {base for kind in classes.values() for base in kind.__mro__[1:]}
    choices = launches or {name: Launch(kind) for name, kind in classes.items() if kind not in bases}
    if len(choices) == 1:
        return next(iter(choices.values()))
    if choices:
        first = next(iter(choices))
        raise LaunchError(f"{source.path} has several agents: {', '.join(choices)}. Name one: {source.path}:{first}")
    raise LaunchError(
        f"{source.path} holds no agent.",
        'Define a subclass of AmphibiousAutoma, and write: launch = Launch(YourAgent, goal="...").\n'
        "`amph-tui new NAME` writes a working example.",
    )
