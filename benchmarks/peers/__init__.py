"""The frameworks that amph-tui is compared with, in an environment of their own."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / ".venv-peers"
REQUIREMENTS = Path(__file__).with_name("requirements.txt")


def python() -> Path:
    """The peers' interpreter. The first call installs them from PyPI. Run it in ROOT, so that `benchmarks` imports."""
    interpreter = FOLDER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    installed, wanted = FOLDER / REQUIREMENTS.name, REQUIREMENTS.read_bytes()
    if not (installed.exists() and installed.read_bytes() == wanted):
        print(f"Installing the peers into {FOLDER.name}; this takes a minute, once.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", FOLDER], check=True)
        subprocess.run([interpreter, "-m", "pip", "install", "-q", "-r", REQUIREMENTS], check=True)
        installed.write_bytes(wanted)
    return interpreter
