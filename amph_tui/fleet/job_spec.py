"""What the store keeps of a background run so that any process can launch it. It never holds a key."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, ValidationError

from amph_tui.config.model_choice import is_at_provider
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.formats.values import explain

if TYPE_CHECKING:
    from amph_tui.sessions.sessions import Sessions


class JobSpec(BaseModel):
    model_config = ConfigDict(defer_build=True)

    project: str
    options: RunOptions
    downloads: list[str] = []
    """The models whose download a person has agreed to."""
    unpaused_at: int = 0
    """The `seq` at which the run was sent to the background. Pauses before it no longer apply."""
    accepts_changes_at: int = 0
    """The `seq` from which one resume may accept changes. A later change needs a person's say again."""
    reruns_tools_at: int = 0
    """The same for a wrapped program's tools that run again."""
    carried: dict[str, Any] = {}
    """The row's cells that fill no field. The run never sees them, and the batch's results repeat them."""

    @classmethod
    def of(cls, sessions: Sessions, options: RunOptions, carried: dict[str, Any] | None = None) -> JobSpec:
        options = replace(
            options,
            skills=tuple(map(_absolute, options.skills)),
            mcp=tuple(map(_absolute, options.mcp)),
            workspace=options.workspace and _absolute(options.workspace),
            pause_on_budget=False,
        )
        downloads = sorted(sessions.agreed_downloads)
        return cls(project=str(sessions.project), options=options, downloads=downloads, carried=carried or {})

    @classmethod
    def parse(cls, text: str) -> JobSpec:
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise LaunchError(f"The run's record of how to launch it is damaged: {explain(error)}") from None

    def dump(self) -> str:
        try:
            return self.model_dump_json(exclude_defaults=True)
        except ValueError as error:
            raise LaunchError(f"The goal or an option is not valid text: {error}") from None


def merge_options(from_batch: RunOptions, worker_options: RunOptions) -> RunOptions:
    """Merge a batch's options with a fleet worker's. The batch's take precedence.

    The fleet worker's base URL is dropped if the batch names a different model at a provider.
    """
    goes_elsewhere = (
        worker_options.model
        and from_batch.model
        and from_batch.model != worker_options.model
        and is_at_provider(from_batch.model)
    )
    return replace(
        from_batch,
        agent=worker_options.agent or from_batch.agent,
        command=() if worker_options.agent else from_batch.command,
        trial=_with_own_scorers(from_batch.trial, worker_options) if worker_options.agent else from_batch.trial,
        model=from_batch.model or worker_options.model,
        base_url=from_batch.base_url or (None if goes_elsewhere else worker_options.base_url),
        model_options=(*from_batch.model_options, *worker_options.model_options),
        reply_style=from_batch.reply_style or worker_options.reply_style,
        skills=from_batch.skills or worker_options.skills,
        mcp=from_batch.mcp or worker_options.mcp,
        workspace=from_batch.workspace or worker_options.workspace,
    )


def _with_own_scorers(trial: dict[str, Any] | None, worker_options: RunOptions) -> dict[str, Any] | None:
    """A fleet worker runs only the code that it was started with, so it must have a scorer of the same name."""
    if not (trial and (wanted := [re.split(r"[/\\]", spec)[-1] for spec in trial.get("scorers", ())])):
        return trial
    own = {os.path.basename(spec): spec for spec in worker_options.scorers}
    if missing := [name for name in wanted if name not in own]:
        raise LaunchError(f"This worker lacks a scorer. Start it with: --scorer {missing[0]}")
    return trial | {"scorers": [own[name] for name in wanted]}


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))
