"""Choose an agent, a goal and a model, or open a recent run."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING

from textual import events, getters
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Static

from amph_tui.config.folders import data_folder
from amph_tui.config.model_choice import looks_like_a_key
from amph_tui.config.options import GoalNeededError, LaunchError, RunOptions
from amph_tui.console.base_app import BaseApp
from amph_tui.console.keys import bind
from amph_tui.console.messages import ShowRun, ShowText
from amph_tui.console.runs.columns import age
from amph_tui.console.screens.fields_box import FieldsBox
from amph_tui.console.screens.model_box import ModelBox
from amph_tui.console.text import safe, safe_line
from amph_tui.console.widgets.hints import Hints
from amph_tui.console.widgets.painting import clip
from amph_tui.console.widgets.paragraphs import paragraph, wrapped
from amph_tui.console.widgets.picker import Picker
from amph_tui.console.widgets.rows import Row, Rows
from amph_tui.console.widgets.status import status_label
from amph_tui.console.widgets.text_box import TextBox
from amph_tui.loading.catalog import AgentEntry, list_agents

if TYPE_CHECKING:
    from amph_tui.journal.listing import RunInfo

_TOUR = AgentEntry("tour", "tour", "A guided tour with scripted replies: no key, no download.", "", "sample", False)
_DESCRIPTION_ROWS = 20


class LauncherList(Picker):
    def __init__(self, title: str, *, id: str) -> None:
        super().__init__(id=id)
        self.border_title = title

    def fill(self, rows: list[tuple[Content, Content]]) -> None:
        self.rows = Rows(Row(("row", number), *row) for number, row in enumerate(rows))
        self.rebuild()
        self.refresh(layout=True)


class AgentList(Picker):
    KEEPS_CURSOR = True

    def __init__(self) -> None:
        super().__init__(id="agents")
        self.border_title = "Agent"
        self.agents: list[AgentEntry] = []

    def build(self, width: int) -> Rows:
        column = min(28, max((len(agent.name) for agent in self.agents), default=0)) + 2
        rows = Rows()
        for number, agent in enumerate(self.agents):
            mark = Content.styled("yours" if agent.kind == "project" else "", "$secondary")
            lines = wrapped(agent.description, width - column - 6 * bool(mark), _DESCRIPTION_ROWS, "$muted")
            name = _column(safe_line(agent.name, "bold"), column)
            rows.add(*paragraph(("row", number), name, lines or [Content()], mark))
        return rows

    def on_resize(self) -> None:
        self.rebuild()
        self.reveal(("row", 0))
        self.reveal(self.cursor or ("row", 0))


class Launcher(Screen[None]):
    CSS_PATH = "launcher.tcss"
    AUTO_FOCUS = "#agents"
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]
    BINDINGS = [bind("quit", "app.quit"), bind("model")]
    app = getters.app(BaseApp)

    def __init__(self) -> None:
        super().__init__()
        self._agents: list[AgentEntry] = []
        self._runs: list[RunInfo] = []
        self._agent_list, self._fields = AgentList(), FieldsBox()
        self._run_list = LauncherList("Recent runs", id="recent")
        self._goal = TextBox(title="Goal", placeholder="What should the agent do?", enter_submits=True, id="goal")
        self._model = ModelBox()
        self._default_goal = ""
        self._advice = Static(id="advice")
        self._starting = False

    @property
    def busy(self) -> bool:
        return self.app.has_running_action

    def compose(self) -> ComposeResult:
        name = Content.assemble(
            ("amph-tui", "bold $primary"), ("   Watch an agent think. Stop it, change it.", "$muted")
        )
        yield Static(name, id="name")
        with Vertical(id="form"):
            yield from (self._agent_list, self._goal, self._fields, self._model, self._advice, self._run_list)
        yield Hints([("enter", "start"), ("tab", "next field"), "model", "runs", "theme", "help", "quit"], keep=2)

    def on_mount(self) -> None:
        client = self.app.client
        self._agents = list(list_agents(client.project))
        tour = sum(agent.kind == "project" for agent in self._agents)
        is_first_launch = not any((data_folder() / name).exists() for name in ("journal", "runs"))
        self._agents.insert(tour + (not is_first_launch), _TOUR)
        again = (
            at for at, agent in enumerate(self._agents) if agent.spec == self.app.last_agent and agent is not _TOUR
        )
        selected = tour if is_first_launch else next(again, 0)
        self._agent_list.agents, self._agent_list.cursor = self._agents, ("row", selected)
        self._agent_list.rebuild()
        self._fill_defaults()
        self.app.set_terminal_title("")

    def on_screen_resume(self) -> None:
        self.call_after_refresh(lambda: self.run_worker(self._list_models_and_runs(), group="runs", exclusive=True))

    async def _list_models_and_runs(self) -> None:
        """List the models and the recent runs. This is too slow to do before the first frame."""
        app = self.app
        if not self._model.loaded.is_set():
            await self._model.load()
            self._fill_defaults()
        try:
            self._runs = await asyncio.to_thread(lambda: app.client.store.runs(20, batched=False))
        except Exception as error:  # A damaged store must not crash the launcher.
            self._advise(f"✗ {error}", "$error")
        self._run_list.display = bool(self._runs)
        self._run_list.fill([_run_row(run, app.clock()) for run in self._runs])

    @property
    def _agent(self) -> AgentEntry:
        return self._agents[self._agent_list.cursor[1] if self._agent_list.cursor else 0]

    def _fill_defaults(self) -> None:
        """Fill in the agent's own goal and the usual model, but never over what the user has typed."""
        if self._goal.text in ("", self._default_goal):
            self._goal.text = self._agent.goal
            self._goal.move_cursor(self._goal.document.end)
            self._default_goal = self._goal.text
        self._fields.offer(self._agent.spec, self._agent.fields)
        self._model.offer_default(self._agent.needs_model)
        self._describe_model()

    def on_text_area_changed(self, message: TextBox.Changed) -> None:
        if message.text_area is self._model:
            self._describe_model()

    def _describe_model(self) -> None:
        self._advise(self._model.description)

    def _advise(self, text: str, style: str = "$muted") -> None:
        self._advice.update(safe(text, style, limit=1000))

    def on_key(self, event: events.Key) -> None:
        if self._model.has_focus and event.key in ("up", "down"):
            self.action_model()

    def action_model(self) -> None:
        self.app.run_action_worker(self._pick_model())

    async def _pick_model(self) -> None:
        await self._model.pick()
        self._describe_model()

    def on_picker_moved(self, message: Picker.Moved) -> None:
        if message.picker is self._agent_list:
            self._fill_defaults()

    def on_picker_opened(self, message: Picker.Opened) -> None:
        if message.picker is self._agent_list:
            self._start()
        else:
            self._open_run(message.key[1])

    def on_text_box_submitted(self) -> None:
        self._start()

    def _start(self) -> None:
        app, agent, goal = self.app, self._agent, self._goal.text.strip()
        if agent is _TOUR:
            self.post_message(ShowRun(app.client.tour, guided=True))
        elif not goal and agent.needs_model and not agent.converses:
            self._advise("Give the agent a goal first.", "$warning")
            self._goal.focus()
        elif looks_like_a_key(self._model.text):
            self._model.text = ""
            self.notify("That looked like a key, and a model's name is recorded. Press ↓ for a box that takes a key.")
        elif not self._starting:
            own_goal = goal if goal and goal != agent.goal.strip() else None
            options = replace(
                app.options or RunOptions(), agent=agent.spec, goal=own_goal, conversation=agent.converses
            )
            try:
                options.typed_fields = self._fields.changed_fields()
            except ValueError as error:
                self._advise(f"✗ In Fields, {error}.", "$error")
                return
            self._starting = True
            self.run_worker(self._launch(options))

    async def _launch(self, options: RunOptions) -> None:
        from amph_tui.console.dialogs.consent import ask_consents, open_link

        app = self.app
        if not await self._model.make_ready():
            self._starting = False
            return
        self._model.apply_to(options)
        self._advise(f"Loading {options.agent}…", "$primary")
        try:
            link = await open_link(app, lambda: app.client.start(options)) if await ask_consents(app, options) else None
        except GoalNeededError:
            app.post_message(ShowRun(lambda: app.client.start(options), converses=True))
        except LaunchError as error:
            self._advise(f"✗ {error.message}", "$error")
            if error.detail:
                self.post_message(ShowText("The run could not start", f"{error.message}\n\n{error.detail}"))
        else:
            self._describe_model()
            if link:
                app.post_message(ShowRun(lambda: link, converses=options.conversation))
        self._starting = False

    def _open_run(self, number: int) -> None:
        client, run = self.app.client, self._runs[number].id
        self.post_message(ShowRun(lambda: client.open(run)))


def _column(text: Content, width: int) -> Content:
    text = clip(text, width - 2)
    return text.pad_right(width - text.cell_length)


def _run_row(run: RunInfo, now: float) -> tuple[Content, Content]:
    left = _column(status_label(run.status), 19) + _column(safe_line(run.agent), 20) + safe_line(run.task, "$muted")
    return left, Content.styled(f" {age(now - run.updated)}", "$muted")
