"""The settings in force, merged from the environment, the project's `amph.toml` and the user's `settings.toml`."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amph_tui.config.model_options import OptionTable
from amph_tui.config.options import LaunchError
from amph_tui.config.settings_file import PROJECT_FILE, SettingsFile, read_settings, user_settings_path
from amph_tui.config.trust import ProjectPermissions
from amph_tui.formats.redaction import without_credentials
from amph_tui.formats.user_files import collecting_guesses, parse_toml, read_text, rewrite_text

if TYPE_CHECKING:
    from tomlkit import TOMLDocument

ENVIRONMENT = "the environment"


@dataclass
class Settings:
    model: str | None = None
    base_url: str | None = None
    theme: str | None = None
    keys: dict[str, str] = field(default_factory=dict)
    """Maps each binding's id to its keys, separated by commas."""
    problems: list[str] = field(default_factory=list)
    skills: list[Path] = field(default_factory=list)
    mcp: list[Path] = field(default_factory=list)
    layers: list[SettingsFile] = field(default_factory=list)
    """The environment, the project and the user, in order of precedence."""
    withheld: list[str] = field(default_factory=list)
    """What the project's files ask for that is ignored until the user trusts the folder."""
    guesses: list[str] = field(default_factory=list)
    """A warning for each file that was read in a guessed code page."""
    model_options: list[OptionTable] = field(default_factory=list)
    """The project's table and the user's, in order of precedence."""
    option_faults: list[str] = field(default_factory=list)
    """These keep a run from starting, since it could cost more without the option that was meant."""

    def check_model_options(self) -> None:
        if self.option_faults:
            raise LaunchError(self.option_faults[0], "\n".join(self.option_faults[1:]))


def load_settings(project: Path) -> Settings:
    """This never raises. An invalid setting is skipped, and described in `problems`."""
    problems: list[str] = []
    with collecting_guesses() as guesses:
        user = read_settings(user_settings_path(), problems)
        own = read_settings(project / PROJECT_FILE, problems)
        permissions = ProjectPermissions(project, own, user)
    withheld = [] if permissions.trusted else permissions.requested
    if withheld:
        problems += own.option_faults
        own = permissions.untrusted_settings
    layers = [_environment(), own, user]
    chosen = next((layer for layer in layers if layer.model), None)
    address = chosen.base_url if chosen else next((layer.base_url for layer in layers if layer.base_url), None)
    return Settings(
        model=chosen.model if chosen else None,
        base_url=address and without_credentials(address),
        theme=own.theme or user.theme,
        keys=user.keys,
        problems=problems,
        skills=own.skills + user.skills,
        mcp=own.mcp + user.mcp,
        layers=layers,
        withheld=withheld,
        guesses=guesses,
        model_options=[layer.model_options for layer in layers if layer.model_options.options],
        option_faults=own.option_faults + user.option_faults,
    )


def remember(key: str, value: Any) -> None:
    """Save one of the user's settings, keeping the file's comments. On ValueError or OSError the file is unchanged."""
    document = editable_user_settings()
    if value is None:
        document.pop(key, None)
    else:
        document[key] = value
    rewrite_text(user_settings_path(), document.as_string())


def editable_user_settings() -> TOMLDocument:
    import tomlkit

    path = user_settings_path()
    with collecting_guesses():  # `load_settings` has reported it.
        text = read_text(path) if path.exists() else ""
    data = parse_toml(text, path)
    # `parse_toml` accepts the no-break spaces of pasted text, but tomlkit does not.
    for spelling in (text, text.replace("\xa0", " ")):
        with contextlib.suppress(ValueError):
            if (document := tomlkit.parse(spelling)).unwrap() == data:
                return document
    return tomlkit.parse(tomlkit.dumps(data))


def _environment() -> SettingsFile:
    def variable(name: str) -> str | None:
        return os.environ.get(name, "").strip() or None

    model = variable("AMPH_MODEL") or variable("MODEL_NAME")
    return SettingsFile(ENVIRONMENT, model=model, base_url=variable("BASE_URL"))
