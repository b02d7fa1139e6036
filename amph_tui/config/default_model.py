"""Saving a model as the user's default."""

from pathlib import Path

import tomlkit

from amph_tui.config.base_urls import check_base_url
from amph_tui.config.model_choice import ModelChoice, settings_choice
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
    address, old_address = ((url or "").rstrip("/") for url in (choice.base_url, before.base_url))
    is_other = address != old_address or bool(before.model and not before.model_options.names(choice.name))
    # Its prices and headers would otherwise go to the new model, and the new server.
    outdated = ["base_url"] * (address != old_address) + [TABLE] * (is_other and bool(before.model or old_address))
    if old := {key: document.pop(key) for key in outdated if key in document}:
        owner = " ".join((before.model or old_address or "an earlier model").split())
        lines = [f"This was for {owner}:", *tomlkit.dumps(old).splitlines()]
        kept = "\n" + "".join(f"# {line}".rstrip() + "\n" for line in lines)
        notices.append(f"What it had for {owner} is now a comment: {', '.join(old)}.")
    document["model"] = choice.name
    if choice.base_url and address != old_address:
        document["base_url"] = choice.base_url
    rewrite_text(path, document.as_string() + kept)
    return notices + _overruled(choice, project)


def _overruled(choice: ModelChoice, project: Path) -> list[str]:
    settings = load_settings(project)
    try:
        used = settings_choice(RunOptions(), settings)
        if used and (used.name, used.key_recipient) == (choice.name, choice.key_recipient):
            return []
    except LaunchError:  # a faulty address that comes first, which the next launch reports
        pass
    first = next(layer for layer in settings.layers if layer.model or layer.base_url)
    return [f"Here the {'model' if first.model else 'base URL'} in {first.source} comes first."]
