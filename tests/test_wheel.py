import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_works_outside_the_checkout_with_its_samples_and_themes(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True, input=""
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    themes = Path(run("-c", "from amph_tui.config.folders import bundled; print(bundled('themes'))").strip())
    assert themes.is_relative_to(site) and len(list(themes.glob("*.toml"))) >= 4
    assert '"status":"finished"' in run("-m", "amph_tui", "run", "release_check", "--json", "--yes")
