"""Replaying an exported run against today's agent code, with no model, no tool and no server."""

from __future__ import annotations

import asyncio
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.engine.run_inputs import unchecked_fields
from amph_tui.engine.running import run_agent
from amph_tui.formats.run_format import in_format
from amph_tui.formats.user_files import reporting_guesses
from amph_tui.journal.transfer import read_export
from amph_tui.loading.launch import Launch
from amph_tui.loading.loaded_agent import LoadedAgent
from amph_tui.loading.loader import load
from amph_tui.loading.sources import AgentSource, find_agent, refuse_unless_agent
from amph_tui.models.base import Model
from amph_tui.models.scripted import ScriptedLLM
from amph_tui.protocol.events import Event, RunFinished, Warned
from amph_tui.protocol.stored_names import WRAPPED
from amph_tui.runtime.config import RunConfig, Services
from amph_tui.runtime.seam import Seam
from amph_tui.sessions import restoring
from amph_tui.sessions.agent_code import code_hash, edited_inputs
from amph_tui.sessions.assembling import add_tools, make_agent, make_keywords
from amph_tui.sessions.origin import Origin, format_of
from amph_tui.sessions.programs import require_consent
from amph_tui.sessions.storage import open_user_store, translate_store_errors
from amph_tui.state.run_state import RunState


def check(
    file: Path,
    agent: str | Launch | None,
    here: Path,
    report: Callable[[str], None],
    options: RunOptions | None = None,
    agreed_reruns: set[str] | None = None,
) -> RunFinished:
    """The result is `finished` if every request matches. Otherwise it is `failed`, with the diff in `detail`.

    The last two are for a run of a wrapped program.
    """
    options = options or RunOptions()

    def agree(notice: str) -> None:
        if options.rerun_tools:
            return report(notice)
        return require_consent(notice, str(file), set() if agreed_reruns is None else agreed_reruns)

    with translate_store_errors():
        export = read_export(file)
    for warning in export.warnings:
        report(warning)
    with in_format(format_of(export.events)):
        if getattr(export.events[0], "mode", None) == WRAPPED:
            from amph_tui.sessions.program_checking import check_program

            return check_program(export.events, options, here, partial(_report_warning, report), agree)
        if options.command:
            raise LaunchError(f"The run in {file} wrapped no program, so it takes no command.")
        return _replay(export.events, file, agent, here, report)


def _replay(
    past: list[Event], file: Path, agent: str | Launch | None, here: Path, report: Callable[[str], None]
) -> RunFinished:
    state = RunState.of(past)
    origin = Origin.of(state.origin)
    if isinstance(agent, Launch):
        loaded, project = LoadedAgent(agent), here
    else:
        source, project = (find_agent(agent, here), here) if agent else _recorded_agent(origin, file, here)
        report(f"Loading {source}")
        with reporting_guesses(report):
            loaded = load(source, project)
    origin.project, origin.code = str(project), code_hash(loaded)
    restoring.keep_redacted(past)

    def stand_in(name: str | None, base_url: str | None = None) -> Model:
        model = ScriptedLLM([])
        model.name = name or model.name
        return model

    had_model = state.started is not None and (state.started.model or state.model)
    instance = make_agent(loaded, lambda own, needed: stand_in(state.model) if had_model else None)
    files = {name: _inside(project, path) for name, path in origin.skills.items()}
    with tempfile.TemporaryDirectory(prefix="amph-check-", ignore_cleanup_errors=True) as scratch:
        origin.folder = scratch
        keywords = make_keywords(loaded, instance, origin, Path(scratch), restoring.restore_skills(files, past), [])
        context, given = keywords["context"], {*origin.fields, *(["goal"] if origin.goal else [])}
        config = RunConfig(
            run=state.run,
            attended=True,
            controls=state.controls,
            reply_style=origin.reply_style,
            origin=origin.model_dump(exclude_defaults=True),
            checking=True,
            modules=loaded.modules,
            new_inputs=[*(edited_inputs(loaded, context, past) - given), *unchecked_fields(type(context))],
        )
        seam = Seam(config, Services(make_model=stand_in, listeners=[partial(_report_warning, report)]), past)
        definitions = restoring.recorded_mcp_tools(origin.mcp_tools, past)
        add_tools(keywords, seam.offered_tools.begin_with(origin.mcp_tools, definitions))
        with ThreadPoolExecutor(1) as own_loop:  # the caller may be an async test
            return own_loop.submit(lambda: asyncio.run(run_agent(instance, seam, **keywords))).result()


def _report_warning(report: Callable[[str], None], event: Event) -> None:
    if isinstance(event, Warned):
        report(f"Warning: {event.text}\n{event.detail}".rstrip())


def _recorded_agent(origin: Origin, file: Path, here: Path) -> tuple[AgentSource, Path]:
    """Look in the current folder, then in the export's folder and its parents up to the repository's root."""
    projects = [here]
    for folder in Path(os.path.abspath(file)).parents:
        projects.append(folder)
        if (folder / ".git").exists() or folder == here:
            break
    else:
        del projects[2:]
    if _is_own_run(origin):
        return origin.find([*projects, Path(origin.project)])
    source, project = origin.find(projects)
    refuse_unless_agent(source, project, str(file))
    return source, project


def _is_own_run(origin: Origin) -> bool:
    """Return whether the user's own store has this run, with the same project and agent."""
    from amph_tui.config.folders import files_folder
    from amph_tui.journal.store import StoreError

    run = Path(origin.folder).parent.name
    if str(files_folder(run)) != origin.folder or not files_folder(run).parent.is_dir():
        return False
    try:
        with open_user_store() as store:
            ours = Origin.of(RunState.of(store.events(run)).origin)
            return not store.info(run).imported and (ours.project, ours.agent) == (origin.project, origin.agent)
    except StoreError:
        return False


def _inside(project: Path, name: str | None) -> Path | None:
    path = Path(os.path.abspath(project / (name or "")))
    return path if name and path.is_relative_to(project) else None
