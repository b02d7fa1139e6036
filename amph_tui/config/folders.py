"""Where settings, runs and bundled files live."""

import os
from pathlib import Path
from typing import Literal

APP = "amph-tui"


def config_folder() -> Path:
    if home := _home():
        return home
    import platformdirs

    return Path(platformdirs.user_config_dir(APP, appauthor=False))


def data_folder() -> Path:
    if home := _home():
        return home
    import platformdirs

    return Path(platformdirs.user_data_dir(APP, appauthor=False))


def bundled(name: Literal["themes", "sample_agents"]) -> Path:
    """Return a folder of bundled files, which is inside the package in a wheel and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / name if (package / name).is_dir() else package.parent / name


def run_home(run: str) -> Path:
    """Return the folder for a run's log and files. It exists only for runs that were launched on this machine."""
    # The id of an imported run is untrusted, so it must not be able to name a path outside the folder.
    name = "".join(c if c.isascii() and (c.isalnum() or c == "-") else f"_{ord(c):x}_" for c in run)
    return data_folder() / "runs" / (name or "_")


def files_folder(run: str) -> Path:
    """The folder that `run_folder()` gives to the run's tools."""
    return run_home(run) / "files"


def workspace_copy(run: str) -> Path:
    """Where a run of an eval has its own copy of the workspace."""
    return run_home(run) / "workspace"


def checkpoint_stores() -> Path:
    return data_folder() / "checkpoints"


def log_path(run: str) -> Path:
    return run_home(run) / "log.txt"


def _home() -> Path | None:
    home = os.environ.get("AMPH_HOME", "").strip()
    return Path(os.path.abspath(os.path.expanduser(home))) if home else None
