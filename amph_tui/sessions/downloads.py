"""Which model `local` is in a run, and asking before a local model is downloaded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from amph_tui.config.model_choice import is_local
from amph_tui.config.options import Consent

if TYPE_CHECKING:
    from amph_tui.protocol.events import Event


def local_repo_for(recorded: str | None, past: Sequence[Event]) -> str:
    """A run that has been on `local` keeps the model that it was then."""
    from amph_tui.models.local.built_in import BUILT_IN, EARLIER_REPO
    from amph_tui.models.local.source import local_repo

    if not any(getattr(event, "model", None) == "local" for event in past):
        return local_repo()
    return recorded if recorded is not None and recorded in BUILT_IN else EARLIER_REPO


def consent_to_download(model: str, agreed: set[str]) -> Consent | None:
    """Return what to ask if the model has to be downloaded first. Granting it adds the model to `agreed`."""
    if not is_local(model):
        return None
    from amph_tui.models.local.built_in import BUILT_IN, DEFAULT_REPO, EARLIER_REPO
    from amph_tui.models.local.source import local_available, local_repo, pending_download

    download = pending_download(model) if local_available() else None
    name = f"local:{EARLIER_REPO}" if model == "local" and local_repo() == EARLIER_REPO else model
    if download is None or name in agreed:
        return None
    detail = (
        f"The model {model} is {download.repo} on huggingface.co: {download.size_text}, "
        f"fetched once and kept in {download.folder}."
    )
    if download.repo in BUILT_IN:
        detail += " The larger size applies only where the hub does not serve a ready file."
    if model == "local":
        detail += " It is small, and makes mistakes: a provider's model does better."
    elif download.repo == DEFAULT_REPO != local_repo():
        detail += " From then on, it is what local means in new runs."
    return Consent("Download the local model?", detail, True, lambda: agreed.add(name))
