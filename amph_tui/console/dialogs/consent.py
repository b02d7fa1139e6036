"""Questions that come before a run: trusting a folder or a file, and downloading a model."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from amph_tui.config.options import Consent, ConsentNeededError, LaunchError, RunOptions
from amph_tui.console.base_app import BaseApp
from amph_tui.console.dialogs.choose import Choice, Choose

if TYPE_CHECKING:
    from amph_tui.protocol.link import RunLink


async def ask_consent(app: BaseApp, consent: Consent) -> bool:
    declined = Choice("", "n", "No", "" if consent.required else "start without it")
    if not await app.push_screen_wait(Choose(consent.title, consent.detail, [declined, Choice("yes", "y", "Yes")])):
        return False
    try:
        await asyncio.to_thread(consent.grant)
    except (LaunchError, OSError, ValueError) as error:
        app.notify(f"Your answer could not be saved: {error}", severity="error")
        return False
    return True


async def ask_consents(app: BaseApp, options: RunOptions) -> bool:
    """Ask for every consent that these options need. Return False if a required one is declined."""
    for consent in await asyncio.to_thread(app.client.consents, options):
        if not await ask_consent(app, consent) and consent.required:
            return False
    return True


async def describe_code(app: BaseApp, run: str) -> str:
    """Say which code a resume or a fork would run. Merely opening a run executes none of it."""
    from amph_tui.loading.sources import AgentSource

    if run in app.client.launches:
        return "It runs the agent of this script."
    source = await asyncio.to_thread(app.client.agent_of, run, RunOptions())
    if not isinstance(source, AgentSource):
        return f"It starts the program again: {source}"
    imported = (await asyncio.to_thread(app.client.info, run)).imported
    text = f"It runs {f'the sample {source.sample}' if source.sample else source.path} as it is now."
    return text + " The run was imported, and names that file itself: go on only if you trust it." * imported


async def open_link(app: BaseApp, opener: Callable[[], RunLink]) -> RunLink | None:
    """Call `opener` in a thread, asking for any consent that it turns out to need. Return None if declined."""
    while True:
        try:
            return await asyncio.to_thread(opener)
        except ConsentNeededError as needed:
            if not await ask_consent(app, needed.consent):
                return None
