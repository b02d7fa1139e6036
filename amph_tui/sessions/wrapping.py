"""Connecting a wrapped program to its provider, its rules and its journal."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amph_tui.config import model_choice
from amph_tui.config.folders import log_path, run_home
from amph_tui.config.options import ConsentNeededError, LaunchError, RunOptions
from amph_tui.gateway.addresses import KEY_VARIABLES
from amph_tui.gateway.program import Command, still_running
from amph_tui.gateway.provider import OPTIONS, ChosenModel, Provider
from amph_tui.gateway.running import run_program
from amph_tui.gateway.shared import Gateway
from amph_tui.models.base import Model, ModelError
from amph_tui.models.local.built_in import local_is
from amph_tui.models.local.server import shared_server
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Input
from amph_tui.protocol.programs import GOAL_PLACEHOLDER, Program, command_line, program_name
from amph_tui.protocol.stored_names import WRAPPED
from amph_tui.rewind.folder_index import Limits
from amph_tui.runtime.config import RunConfig, Services
from amph_tui.runtime.program_seam import ProgramSeam
from amph_tui.scoring.scorer import Scorer
from amph_tui.sessions import checkpointing, programs, telemetry, terminal, trials
from amph_tui.sessions.downloads import consent_to_download, local_repo_for
from amph_tui.sessions.local_run import LocalRun
from amph_tui.sessions.origin import Origin
from amph_tui.sessions.preparing import apply_options, controls_for, needs_a_price, rules_of
from amph_tui.sessions.request import ProgramLaunch
from amph_tui.sessions.source_watch import file_hash
from amph_tui.state.run_state import RunState

if TYPE_CHECKING:
    from amph_tui.journal.writer import Writer


def prepare_program(
    launch: ProgramLaunch,
    writer: Writer,
    agreed_downloads: set[str],
    agreed_reruns: set[str],
    shared_budget_spent: Callable[[], str | None],
) -> LocalRun:
    origin, options, past, warnings = launch.origin, launch.options, launch.past, list[str]()
    program = origin.program
    assert program is not None
    apply_options(origin, options, launch.run)
    project, folder = Path(origin.project), origin.workspace_path
    if not folder.is_dir():
        raise LaunchError(f"The workspace {folder} is not a folder.")
    words, keys = command_words(program, origin.goal, folder), programs.keys_in(program.command)
    if keys and (options.hands_over or origin.trial):
        raise LaunchError("The command holds a key, which cannot be stored for a background run. Use a variable.")
    note_sources(origin, program, folder)
    provider = _provider(launch, program, folder, agreed_downloads, warnings)
    reruns_tools = _agree_to_the_replay(launch, program, agreed_reruns, warnings)
    works_on_files, copy = origin.workspace != "." or bool(options.workspace), trials.copy_for(launch.run, origin)
    if copy and (works_on_files or copy.path.is_dir()):
        folder = copy.folder()
    limits = Limits() if works_on_files else checkpointing.JUST_IN_CASE
    taker = None if origin.no_checkpoints else checkpointing.taker_for(launch.run, folder, limits)
    secrets = [
        *model_choice.secrets(),
        *keys,
        *programs.keys_in_dotenv(origin.workspace_path),
        *filter(None, [provider.key, provider.local.key if provider.local else None]),
    ]
    terminal.log_to(log_path(launch.run), secrets)
    tracer = telemetry.tracer_for(past, warnings)
    variables = variables_for(origin, needs_no_key=bool(provider.local or provider.key))
    command = Command(words, folder, log_path(launch.run), not program.no_hook, _process_file(launch.run), variables)
    config = RunConfig(
        run=launch.run,
        attended=True,
        works_on_files=works_on_files,
        pause_on_budget=options.pause_on_budget,
        requires_price=needs_a_price(past, options),
        paused=options.paused,
        controls=controls_for(launch.controls, options),
        model_is_chosen=bool(options.model),
        origin=origin.model_dump(exclude_defaults=True),
        secrets=secrets,
        accept_changes=options.accept_changes or options.keep_results,
        keep_results=options.keep_results,
        results_may_differ=reruns_tools or options.rerun_tools,
    )

    def redact(text: str) -> str:
        return link.seam.redact(text)

    services = Services(
        listeners=[tracer.on_event] if tracer else [],
        project_rules=rules_of(project),
        make_model=lambda name, base_url: _switched(provider, name, base_url),
        shared_budget_spent=shared_budget_spent,
        checkpointer=taker,
        score=Scorer(origin.trial, project, lambda: folder, redact).score if origin.trial else None,
    )

    async def work(link: LocalRun) -> ev.RunFinished:
        seam, started = link.seam, start_event(origin, program)
        assert isinstance(seam, ProgramSeam)
        for warning in warnings:
            seam.warn(warning)
        if options.hands_over:
            return await seam.run(started, seam.park)
        gateway = Gateway(seam, provider, program.tiers, may_rerun_tools=options.rerun_tools or program.no_hook)
        return await run_program(gateway, command, started, past, secrets)

    link = LocalRun(writer, config, services, past, work, ProgramSeam)
    programs.mark_as_ours(launch.run, program.command)
    for each in [] if options.hands_over else _first_input(launch, program):
        link.send(each)
    if origin.trial:
        trials.stand_in_for_operator(link, origin.trial)
    link.models = [ChosenModel(origin.model)] if origin.model else []
    if taker:
        link.cleanup.callback(taker.close)
    if tracer:
        link.cleanup.callback(tracer.close)
    return link


def _agree_to_the_replay(launch: ProgramLaunch, program: Program, agreed: set[str], warnings: list[str]) -> bool:
    """Says whether any tool will run again. That takes the person's consent."""
    state, options = RunState.of(launch.past), launch.options
    if reruns := programs.reruns_notice(state, has_hook=not program.no_hook):
        if not options.rerun_tools:
            programs.require_consent(reruns, f"{launch.earlier[-1].run} {launch.earlier[-1].seq}", agreed)
        warnings += [] if options.hands_over else [reruns]
    is_cut_off = any(call.state in ("running", "unknown") for call in state.open_calls.values())
    if is_cut_off and (process := still_running(_process_file(launch.earlier[-1].run))):
        warnings.append(
            f"The earlier program is still running, as process {process}, and may yet finish the cut-off call. "
            "End it, or let it end, before you decide on that call."
        )
    return bool(reruns)


def variables_for(origin: Origin, *, needs_no_key: bool) -> dict[str, str]:
    """Clients refuse to start without a key, even where the gateway sends another or asks no provider."""
    keys = {name: "unused" for name in KEY_VARIABLES if needs_no_key and not os.environ.get(name)}
    return keys | ({"AMPH_GOAL": origin.goal} if origin.goal else {})


def _process_file(run: str) -> Path:
    return run_home(run) / "process"


def start_event(origin: Origin, program: Program) -> ev.RunStarted:
    goal = origin.goal or command_line(program.command)
    return ev.RunStarted(agent=program_name(program.command), goal=goal, model=origin.model, mode=WRAPPED, inputs={})


def command_words(program: Program, goal: str | None, folder: Path) -> list[str]:
    arguments = (word.replace(GOAL_PLACEHOLDER, goal) if goal else word for word in program.command[1:])
    return [programs.executable_of(program.command, folder), *arguments]


def note_sources(origin: Origin, program: Program, folder: Path) -> None:
    """Of the program's code, only the script that the command names is known."""
    name = program_name(program.command)
    files = [folder / word for word in program.command if os.path.basename(word) == name]
    origin.sources = {origin.relative(file): file_hash(file) for file in files if os.path.isfile(file)}
    hashes = "".join(origin.sources.values())
    origin.code = hashlib.blake2s(hashes.encode(), digest_size=8).hexdigest() if hashes else None


def _provider(
    launch: ProgramLaunch, program: Program, folder: Path, agreed_downloads: set[str], warnings: list[str]
) -> Provider:
    origin, options = launch.origin, launch.options
    origin.model = (options.model or "").strip() or origin.model
    origin.base_url = origin.base_url if options.base_url is None else options.base_url or None
    program.model_options |= _model_options(options)
    upstreams = programs.choose_upstreams(program, origin.base_url, folder, warnings)
    key = model_choice.server_key(origin.base_url) if origin.base_url else None
    provider = Provider(upstreams, origin.model, key, options=program.model_options)
    if origin.model and model_choice.is_local(origin.model):
        origin.local_repo = local_repo_for(origin.local_repo, launch.past)
        with local_is(origin.local_repo):
            if not options.yes and (consent := consent_to_download(origin.model, agreed_downloads)):
                raise ConsentNeededError(consent)
            try:
                provider.local = shared_server(origin.model, program.model_options.get("window"))
            except ModelError as error:
                raise LaunchError(str(error)) from None
    return provider


def _model_options(options: RunOptions) -> dict[str, Any]:
    given = {name: value for table in options.model_options for name, value in table.options.items()}
    if others := [name for name in given if name not in OPTIONS]:
        raise LaunchError(
            f"A wrapped program sets {others[0]} itself. --model-option takes only: {', '.join(OPTIONS)}."
        )
    return {name: value for name, value in given.items() if value is not None}


def _switched(provider: Provider, name: str, base_url: str | None) -> Model:
    if base_url or model_choice.is_local(name) != bool(provider.local):
        raise ValueError("a wrapped program's server is fixed at its start, so only the model's name can change")
    return ChosenModel(name)


def _first_input(launch: ProgramLaunch, program: Program) -> Sequence[Input]:
    """What the program reads before it asks for anything: an eval's goal, or what the earlier run was given."""
    goal, is_unattended = launch.origin.goal, launch.origin.trial is not None
    if any(isinstance(event, ev.InputSent) for event in launch.past):
        return [Input(end=True)] * is_unattended
    if goal:
        is_an_argument = any(GOAL_PLACEHOLDER in word for word in program.command)
        return [Input(text="" if is_an_argument else f"{goal}\n", end=True)]
    early = takewhile(lambda event: not isinstance(event, ev.CycleStarted), launch.earlier)
    given = [Input(text=event.text, end=event.end) for event in early if isinstance(event, ev.InputSent)]
    return given + [Input(end=True)] * is_unattended
