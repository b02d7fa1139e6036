"""What becomes of a message that the operator types: a first goal, a follow-up, an answer or a note."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from amph_tui.config.model_choice import ModelChoice
from amph_tui.config.options import GoalNeededError, LaunchError
from amph_tui.console.dialogs.consent import open_link
from amph_tui.console.handle import RunHandle
from amph_tui.console.messages import ShowRun
from amph_tui.formats.attachments import as_typed
from amph_tui.formats.user_files import UserFileError
from amph_tui.protocol import commands
from amph_tui.sessions.mentions import with_attachments


def entries_of(run: RunHandle) -> list[str]:
    """The goals and the notes of this run, newest first."""
    state = run.state
    goals = [(each.before_step, each.goal) for each in state.follow_ups]
    notes = [
        (edit.before_step, str(change.value))
        for edit in state.edits
        for change in edit.event.changes
        if change.field.startswith("run.notes") and change.value and not edit.is_about_a_restore
    ]
    first = [state.started.goal] if state.started else []
    return [
        as_typed(text) for text in reversed([*first, *(text for _, text in sorted(goals + notes, key=lambda p: p[0]))])
    ]


def goals_of_other_runs(run: RunHandle) -> list[str]:
    """This blocks."""
    agent = run.state.started.agent if run.state.started else None
    return [
        as_typed(info.goal) for info in run.app.client.store.runs(50) if agent in (None, info.agent) and not info.batch
    ]


async def attach_files(run: RunHandle, text: str) -> str:
    """Raises `LaunchError`."""
    try:
        text, notices = await asyncio.to_thread(with_attachments, text.strip(), run.workspace)
    except UserFileError as error:
        raise LaunchError(str(error)) from None
    if notices:
        run.app.notify(" ".join(notices), severity="warning")
    return text


async def send(run: RunHandle, typed: str) -> bool:
    """Whether the message was taken. If not, the operator has been told why."""
    try:
        text = await attach_files(run, typed)
        if run.opening:
            return await _start(run, run.opening, text)
        refusal = await _send_to_run(run, text)
    except LaunchError as error:
        refusal = f"{error.message}\n{error.detail}".strip()
    if refusal:
        run.app.notify(refusal, severity="error", timeout=15)
    return not refusal


async def choose_first_model(run: RunHandle, opening: GoalNeededError) -> None:
    from amph_tui.console.dialogs.destination import ModelsInUse
    from amph_tui.console.dialogs.model_picker import ModelPicker

    now = ModelChoice(opening.model or "", opening.base_url)
    if (
        choice := await run.app.push_screen_wait(ModelPicker("Choose a model", "use it", ModelsInUse(now)))
    ) and choice != now:
        options = replace(opening.options, model=choice.name, base_url=choice.base_url or "")
        run.app.post_message(ShowRun(lambda: run.app.client.start(options), converses=True))


async def _start(run: RunHandle, opening: GoalNeededError, goal: str) -> bool:
    options = replace(opening.options, goal=goal, conversation=True)
    if link := await open_link(run.app, lambda: run.app.client.start(options)):
        run.app.post_message(ShowRun(lambda: link, converses=True))
    return link is not None


async def _send_to_run(run: RunHandle, text: str) -> str | None:
    state = run.state
    if asked := next(iter(state.questions), None):
        return await run.refusal(commands.Answer(question=asked, text=text))
    if not state.awaiting:
        if (refusal := await run.refusal(commands.Note(text=text))) or not _came_too_late(run):
            return refusal
        await run.ask(commands.Undo())
    if state.paused and state.paused.cause in ("operator", "fork"):
        run.send(commands.Resume())
    return await run.refusal(commands.FollowUp(goal=text))


def _came_too_late(run: RunHandle) -> bool:
    """Whether the agent had answered before the note reached it. The note is then the next goal."""
    state = run.state
    return state.awaiting is not None and state.awaiting.seq < state.edits[-1].event.seq
