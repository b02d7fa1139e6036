"""Asking before a local model is downloaded."""

from amph_tui.config.model_choice import is_local
from amph_tui.config.options import Consent


def consent_to_download(model: str, agreed: set[str]) -> Consent | None:
    """Return what to ask if the model has to be downloaded first. Granting it adds the model to `agreed`."""
    if not is_local(model) or model in agreed:
        return None
    from amph_tui.models.local.source import local_available, pending_download

    download = pending_download(model) if local_available() else None
    if download is None:
        return None
    detail = (
        f"The model {model} is {download.repo} on huggingface.co: {download.size_text}, "
        f"fetched once and kept in {download.folder}."
    )
    if model == "local":
        detail += " It is small, and makes mistakes: --model chooses a better one."
    return Consent("Download the local model?", detail, True, lambda: agreed.add(model))
