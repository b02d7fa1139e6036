"""Watching the two things that change without an event: the agent's source, and what it prints."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable

from amph_tui.config.options import LaunchError
from amph_tui.console.handle import RunHandle
from amph_tui.sessions.source_watch import SourceWatch

POLL_SECONDS, IDLE_POLL_SECONDS = 1.0, 4.0
"""A console may be left paused for hours, and waking costs more than looking does."""


async def watch_files(run: RunHandle, changed: Callable[[], object]) -> None:
    client, sources, is_imported = run.app.client, SourceWatch(), None
    while True:
        await asyncio.sleep(POLL_SECONDS if run.ticking or is_imported is None else IDLE_POLL_SECONDS)
        if not run.begun or not run.state.origin:
            continue
        before = run.edited_sources, run.has_new_output
        if is_imported is None:  # Nothing that an imported run names may be opened.
            with contextlib.suppress(LaunchError):
                is_imported = (await asyncio.to_thread(client.info, run.state.run)).imported
        if is_imported is False:
            run.edited_sources = sources.changed(run.state.origin)
        with contextlib.suppress(OSError):
            run.output_size = client.log_path(run.state.run).stat().st_size
        if before != (run.edited_sources, run.has_new_output):
            changed()
