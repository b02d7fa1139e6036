"""Connecting a loaded agent to its model, tools, skills, rules and journal."""

from __future__ import annotations

import asyncio
import contextlib
import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from amph_tui.config import model_choice
from amph_tui.config.folders import files_folder, log_path
from amph_tui.config.options import ConsentNeededError, GoalNeededError, LaunchError, RunOptions
from amph_tui.config.rule_files import RuleFiles
from amph_tui.config.settings import Settings, load_settings
from amph_tui.context.context import CognitiveContext
from amph_tui.context.data import Skill
from amph_tui.context.skill_files import find_skills
from amph_tui.engine.assembly import has_workflow
from amph_tui.engine.running import run_agent
from amph_tui.formats.images import Image
from amph_tui.formats.user_files import UserFileError, reporting_guesses
from amph_tui.formats.values import explain
from amph_tui.loading import toolsets
from amph_tui.loading.surroundings import survey
from amph_tui.models.base import Model
from amph_tui.models.local.built_in import local_is
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.events import Event, RunFinished, RunForked
from amph_tui.rewind.folder_index import Limits
from amph_tui.runtime.config import HOW_TO_GIVE_A_PRICE, RunConfig, Services
from amph_tui.scoring.scorer import Scorer
from amph_tui.sessions import checkpointing, restoring, telemetry, terminal, trials
from amph_tui.sessions.agent_code import code_hash, edited_inputs, source_files
from amph_tui.sessions.assembling import (
    add_tools,
    context_class,
    make_agent,
    make_keywords,
    reachable_tool_names,
    tool_names,
    worker_models,
)
from amph_tui.sessions.downloads import consent_to_download, local_repo_for
from amph_tui.sessions.field_values import read_fields
from amph_tui.sessions.local_run import LocalRun
from amph_tui.sessions.model_selection import ModelSelection
from amph_tui.sessions.origin import Origin, format_of
from amph_tui.sessions.prices import unpriced_model
from amph_tui.sessions.request import LaunchRequest
from amph_tui.sessions.source_watch import file_hash
from amph_tui.state.model_in_use import EDITS_OVERRULED

if TYPE_CHECKING:
    from amph_tui.journal.writer import Writer
    from amph_tui.toolkits import ServerConfig


def prepare(
    request: LaunchRequest,
    writer: Writer,
    settings: Settings,
    agreed_downloads: set[str],
    shared_budget_spent: Callable[[], str | None],
) -> LocalRun:
    origin, options, project = request.origin, request.options, Path(request.origin.project)
    settings = Settings() if request.is_tour else settings
    if options.hold_replies:
        raise LaunchError("--hold-replies is for a wrapped program. To hold this agent's calls, use --rehearse.")
    warnings = [*request.loaded.warnings, *(f"Skipped a setting: {problem}" for problem in settings.problems)]
    if settings.withheld:
        asks = "; ".join(settings.withheld)
        warnings.append(f"This folder is not trusted, so it may not {asks}. To agree, run: amph-tui trust")
    apply_options(origin, options, request.run)
    if not request.past and options.images:
        origin.images = _markers(options.images)
    origin.code = code_hash(request.loaded)
    origin.sources = {origin.relative(file): file_hash(file) for file in source_files(request.loaded)}
    controls, rules = controls_for(request.controls, options), None if request.is_tour else rules_of(project)
    workspace = origin.workspace_path
    if not workspace.is_dir():
        raise LaunchError(f"The workspace {workspace} is not a folder.")
    servers = _servers(request, settings, warnings)
    copy = trials.copy_for(request.run, origin)
    if copy and (request.loaded.launch.toolkits or servers or origin.workspace != "."):
        workspace = copy.folder()
    selection = ModelSelection(request, settings)
    agent = make_agent(request.loaded, selection.choose)
    origin.fields |= read_fields(context_class(request.loaded, agent), options.typed_fields, agent.name)
    if request.loaded.needs_goal and not (origin.goal or request.loaded.launch.keywords.get("goal")):
        raise GoalNeededError(
            origin.agent or "", options, workspace, agent.llm.name if agent.llm else None, origin.base_url
        )
    model_notices = selection.notices()
    warnings += model_notices
    models = [model for model in (agent.llm, *worker_models(type(agent))) if model]
    local_repo = origin.local_repo = local_repo_for(origin.local_repo, request.past)
    with local_is(local_repo):
        for model in [] if options.yes else models:
            if consent := consent_to_download(model.name, agreed_downloads):
                raise ConsentNeededError(consent)
    keywords = make_keywords(request.loaded, agent, origin, workspace, _skills(request, settings, warnings), warnings)
    folders = checkpointing.folders_of(keywords["context"].tools)
    works_on_files, taker = bool(folders or servers or origin.workspace != "."), None
    own_workspace = copy.folder if copy else lambda: workspace
    if not (origin.no_checkpoints or request.is_tour):
        limits = Limits() if works_on_files else checkpointing.JUST_IN_CASE
        covered = checkpointing.covered_folder(copy.path if copy else workspace, folders, warnings)
        taker = checkpointing.taker_for(request.run, covered, limits) if covered.is_dir() else None
    secrets = model_choice.secrets(*models)
    terminal.log_to(log_path(request.run), secrets)
    requires_price = needs_a_price(request.past, options)
    if requires_price and options.checks_price and (unpriced := unpriced_model(models)):
        raise LaunchError(f"{unpriced.name} has no known price, so --max-cost cannot limit it.", HOW_TO_GIVE_A_PRICE)
    tracer = telemetry.tracer_for(request.past, warnings)

    def switch_model(name: str, base_url: str | None) -> Model:
        return selection.switch(link.seam.chosen_model, name, base_url, link.seam.warn)

    def read_surroundings() -> dict[str, str]:
        return survey(workspace, link.seam.warn)

    def redact(text: str) -> str:
        return link.seam.redact(text)

    config = RunConfig(
        run=request.run,
        attended=True,
        converses=origin.conversation and request.has_console,
        works_on_files=works_on_files,
        pause_on_budget=options.pause_on_budget,
        requires_price=requires_price,
        paused=options.paused,
        controls=controls,
        model_is_chosen=not selection.keeps_switch,
        reply_style=origin.reply_style,
        origin=origin.model_dump(exclude_defaults=True) | {EDITS_OVERRULED: selection.edits_overruled},
        secrets=secrets,
        accept_changes=options.accept_changes or options.keep_results,
        keep_results=options.keep_results,
        modules=request.loaded.modules,
        new_inputs=_new_inputs(request, keywords["context"]),
    )
    services = Services(
        listeners=[tracer.on_event] if tracer else [],
        project_rules=rules,
        make_model=switch_model,
        shared_budget_spent=shared_budget_spent,
        checkpointer=taker,
        survey=read_surroundings if request.loaded.launch.toolkits and format_of(request.past) >= 3 else None,
        workspace=own_workspace,
        score=Scorer(origin.trial, project, own_workspace, redact).score if origin.trial else None,
    )

    async def work(link: LocalRun) -> RunFinished:
        for warning in warnings:
            link.seam.warn(warning)
        async with contextlib.AsyncExitStack() as stack:
            stack.enter_context(local_is(local_repo))
            stack.enter_context(trials.relocating_tools(link.run, origin))
            stack.enter_context(terminal.own_log(log_path(link.run), secrets))
            stack.enter_context(reporting_guesses(_from_any_thread(link.seam.warn)))
            recorded, live = [*origin.mcp_tools, *restoring.joined_tool_names(request.past)], []
            if servers:
                from amph_tui.sessions.connecting import connected

                # A workflow calls tools by name, so they must all be there at the start.
                needed = None if has_workflow(type(agent)) else recorded
                connecting = connected(link, servers, workspace, tool_names(keywords), format_of(request.past), needed)
                live = await stack.enter_async_context(connecting)
            if first := origin.mcp_tools if request.past else live:
                link.seam.extend_origin(mcp_tools=first)
            definitions = restoring.recorded_mcp_tools(first, request.past)
            add_tools(keywords, link.seam.offered_tools.begin_with(first, definitions))
            request.past = ()  # The seam has read these events. Dropping them frees a lot of memory in a long run.
            return await run_agent(agent, link.seam, **keywords)

    link = LocalRun(writer, config, services, request.past, work)
    link.models, link.model_notices = models, model_notices
    link.tools = None if servers else reachable_tool_names(keywords["context"].tools)
    if origin.trial:
        trials.stand_in_for_operator(link, origin.trial)
    if taker:
        link.cleanup.callback(taker.close)
    if tracer:
        link.cleanup.callback(tracer.close)
    return link


def needs_a_price(past: Sequence[Event], options: RunOptions) -> bool:
    is_new = not past or getattr(past[-1], "limit", None) == "price"  # a refused run has not begun
    return is_new if options.requires_price is None else options.requires_price


def _from_any_thread(warn: Callable[[str], None]) -> Callable[[str], object]:
    """Tools read files in threads of their own, and the seam may be used only on its event loop."""
    loop, thread = asyncio.get_running_loop(), threading.get_ident()
    return lambda text: warn(text) if threading.get_ident() == thread else loop.call_soon_threadsafe(warn, text)


def apply_options(origin: Origin, options: RunOptions, run: str) -> None:
    origin.folder = str(files_folder(run))
    restyles = any("reply_style" in table.options for table in options.model_options)
    origin.reply_style = options.reply_style or (None if restyles else origin.reply_style)
    origin.fields |= options.fields
    origin.conversation |= options.conversation
    origin.no_checkpoints |= options.no_checkpoints
    if options.goal and options.goal.strip():
        origin.goal = options.goal
    origin.mcp = list(dict.fromkeys([*origin.mcp, *map(origin.relative, options.mcp)]))


def _markers(files: Sequence[Path]) -> list[str]:
    try:
        return list(dict.fromkeys(str(Image.from_file(file)) for file in files))
    except UserFileError as error:
        raise LaunchError(f"--image {error}") from None


def _new_inputs(request: LaunchRequest, context: CognitiveContext) -> set[str]:
    """A resume keeps all the inputs that are not given anew. Format 1 did not, and its runs stay as they were."""
    if not (past := request.past):
        return set()
    given = {*request.options.fields, *(["goal"] if request.options.goal else [])}
    keeps_all = format_of(past) > 1 and not isinstance(past[-1], RunForked)
    return given if keeps_all else given | edited_inputs(request.loaded, context, past)


def controls_for(recorded: Controls, options: RunOptions) -> Controls:
    flags: dict[str, Any] = {
        name: value
        for name in ("rehearse", "max_steps", "max_tokens", "max_cost")
        if (value := getattr(options, name)) is not None
    }
    flags["hold_replies"] = recorded.hold_replies or options.hold_replies
    breakpoints = (*recorded.breakpoints, *options.breakpoints)
    try:
        return Controls(**recorded.model_dump() | flags | {"yes": options.yes, "breakpoints": breakpoints})
    except ValidationError as error:
        raise LaunchError(explain(error)) from None


def rules_of(project: Path) -> RuleFiles:
    try:
        return RuleFiles(project)
    except UserFileError as error:
        raise LaunchError(str(error), "No run starts until this is fixed, since a deny rule could be missed.") from None


def _skills(request: LaunchRequest, settings: Settings, warnings: list[str]) -> list[Skill]:
    project = Path(request.origin.project)
    for folder in request.options.skills:
        if not folder.exists():
            raise LaunchError(f"There is no folder of skills at {folder}.")
        if find_skills(folder) == ([], []):
            warnings.append(f"There is no SKILL.md in {folder}, or below it.")
    if request.past:  # A skill that was installed later must not change the prompts of a recorded run.
        files = {name: project / file if file else None for name, file in request.origin.skills.items()}
        skills = [
            *restoring.restore_skills(files, request.past),
            *toolsets.load_skills(request.options.skills, warnings),
        ]
        return list({skill.name: skill for skill in skills}.values())
    defaults = [] if request.is_tour else toolsets.default_skill_folders(project, project / request.origin.workspace)
    return toolsets.load_skills([*request.options.skills, *settings.skills, *defaults], warnings)


def _servers(request: LaunchRequest, settings: Settings, warnings: list[str]) -> list[ServerConfig]:
    named = [Path(os.path.abspath(file)) for file in request.options.mcp]
    project = Path(request.origin.project)
    # The settings are read again, because a project's file may have changed and lost its trust since they were loaded.
    defaults = load_settings(project).mcp if settings.mcp and settings.layers else settings.mcp
    others = dict.fromkeys([*(project / file for file in request.origin.mcp), *defaults])
    return [
        *toolsets.load_servers(named, warnings, named=True),
        *request.loaded.mcp,
        *toolsets.load_servers([file for file in others if file not in named], warnings),
    ]
