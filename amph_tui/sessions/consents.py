"""What a person is asked before a run: to trust a folder, to run its agent, to download a model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from amph_tui.config import agreements
from amph_tui.config.options import Consent, LaunchError, RunOptions
from amph_tui.config.settings import load_settings
from amph_tui.config.trust import ProjectPermissions
from amph_tui.loading.sources import AgentSource, find_agent
from amph_tui.sessions.downloads import consent_to_download

if TYPE_CHECKING:
    from amph_tui.sessions.sessions import Sessions


def consents_for(sessions: Sessions, options: RunOptions, kind: str | None) -> list[Consent]:
    try:
        source = find_agent(options.agent, sessions.project) if options.agent else None
    except LaunchError:  # Starting the run reports this error.
        return []
    if source and source.sample == "tour":
        return []
    found = [project_consent(sessions) if kind in (None, "project") else None]
    if source and kind in (None, "agent"):
        found.append(agent_consent(source))
    # Any other model is known only once the agent's file has loaded, and `ConsentNeededError` asks about it then.
    if options.model and kind in (None, "download") and not options.yes:
        found.append(download_consent(sessions, options.model.strip()))
    return [consent for consent in found if consent]


def project_consent(sessions: Sessions) -> Consent | None:
    claims = ProjectPermissions.of(sessions.project)
    if claims.trusted:
        return None

    def grant() -> None:
        claims.grant()
        sessions.settings = load_settings(sessions.project)

    return Consent("Trust this folder?", claims.describe(), False, grant, "project")


def agent_consent(source: AgentSource) -> Consent | None:
    """This is asked for an agent that is picked from a list. Naming one on the command line counts as consent."""
    contents = agreements.file_digest(source.path)
    if source.sample or agreements.has_agreed(source.path, contents):
        return None
    what = "can start programs and choose where prompts go" if source.path.suffix == ".toml" else "is a program"
    detail = f"{source.path} {what}. It runs with your rights, so run it only if you trust where it came from."
    return Consent(f"Run {source.path.name}?", detail, True, lambda: agreements.agree(source.path, contents), "agent")


def download_consent(sessions: Sessions, model: str) -> Consent | None:
    return consent_to_download(model, sessions.agreed_downloads)
