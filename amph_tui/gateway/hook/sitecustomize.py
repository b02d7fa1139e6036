"""Python runs this at the start of a wrapped program, because its folder is on `PYTHONPATH`.

It runs in the program's own environment, so it may use only the standard library, as of Python 3.9.
"""

import importlib.machinery
import importlib.util
import os
import sys


def _run_the_one_that_this_hides() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    others = [folder for folder in sys.path if os.path.abspath(folder) != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if os.environ.get("AMPH_HOOK_URL") and sys.version_info >= (3, 9):
    importlib.import_module("amph_tui_hook.importing").install()
_run_the_one_that_this_hides()
