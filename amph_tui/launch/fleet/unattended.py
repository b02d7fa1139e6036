"""A sleeper of release 0.1.0 imports this when its run is due, and other processes of that release start it."""

import os
import subprocess
import sys


def main(*arguments: str) -> None:
    """Start a new interpreter with this one's environment, because this one may have old modules loaded."""
    command = [sys.executable, "-P", "-m", "amph_tui.fleet.unattended", *arguments]
    if os.name == "posix":
        os.execv(sys.executable, command)  # This keeps the process id, which is on the roster.
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main(*sys.argv[1:])
