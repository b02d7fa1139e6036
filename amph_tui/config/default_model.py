"""Saving a model as the user's default."""

from pathlib import Path

import tomlkit

from amph_tui.config.base_urls import check_base_url
from amph_tui.config.model_choice import ModelChoice, settings_choice
from amph_tui.config.option_names import ADDRESSES
from amph_tui.config.option_reading import TABLE
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.config.settings import editable_user_settings, load_settings
from amph_tui.config.settings_file import read_settings, user_settings_path
from amph_tui.formats.user_files import rewrite_text


def save_default_model(choice: ModelChoice, project: Path) -> list[str]:
    """Returns what the user might not expect. On ValueError or OSError the file is unchanged."""
    if choice.base_url:
        try:
            check_base_url(choice.base_url)
        except ValueError as error:
            raise ValueError(f"the address {error}") from None
    path, document = user_settings_path(), editable_user_settings()
    before, notices, kept = read_settings(path, []), [], ""
    is_other = (before.model or choice.name, before.base_url) != (choice.name, choice.base_url)
    # Its prices and headers would otherwise go to the new model, and the new server.
    if is_other and (before.model or before.base_url) and (options := document.pop(TABLE, None)):
        lines = tomlkit.dumps({TABLE: options}).splitlines()
        owner = " ".join((before.model or before.base_url or "").split())
        kept = f"\n# These were for {owner}:\n" + "".join(f"# {line}".rstrip() + "\n" for line in lines)
        notices.append(f"The [{TABLE}] of {owner} are now a comment there.")
    document["model"] = choice.name
    if not choice.base_url:
        document.pop("base_url", None)
    elif not (isinstance(table := document.get(TABLE), dict) and table.keys() & ADDRESSES):
        document["base_url"] = choice.base_url
    rewrite_text(path, document.as_string() + kept)
    return notices + _overruled(choice, project)


def _overruled(choice: ModelChoice, project: Path) -> list[str]:
    settings = load_settings(project)
    try:
        if settings_choice(RunOptions(), settings) == choice:
            return []
    except LaunchError:  # a faulty address that comes first, which the next launch reports
        pass
    first = next(layer for layer in settings.layers if layer.model or layer.base_url)
    return [f"Here the {'model' if first.model else 'base URL'} in {first.source} comes first."]
