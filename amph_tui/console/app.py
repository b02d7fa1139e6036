"""The app, which only composes screens and routes between them."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from textual import events, on
from textual.binding import Binding
from textual.command import Provider
from textual.screen import ModalScreen, Screen

from amph_tui.config.model_choice import ModelChoice
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.config.settings import remember
from amph_tui.console.base_app import BaseApp
from amph_tui.console.keys import bind
from amph_tui.console.messages import (
    DecideCall,
    SelectCall,
    SelectStep,
    ShowAgent,
    ShowEval,
    ShowLauncher,
    ShowRun,
    ShowText,
)

if TYPE_CHECKING:
    from amph_tui.client import RunClient
    from amph_tui.console.screens.run import RunScreen
    from amph_tui.protocol.events import RunFinished
    from amph_tui.protocol.link import RunLink
    from amph_tui.state.run_state import RunState

CLOSING_SECONDS = 10.0


def _commands() -> type[Provider]:
    from amph_tui.console.dialogs.palette import Commands

    return Commands


class ConsoleApp(BaseApp):
    TITLE = "amph-tui"
    CSS_PATH = "console.tcss"
    COMMANDS = {_commands}
    BINDINGS = [
        bind("help"),
        bind("theme", "choose_theme"),
        bind("runs"),
        bind("palette", "command_palette"),
        Binding("ctrl+c", "quit", show=False),
    ]

    def __init__(
        self,
        client: RunClient,
        first: Callable[[], RunLink] | None = None,
        *,
        theme: str | None = None,
        options: RunOptions | None = None,
        screen: Callable[[ConsoleApp], object] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__(client, theme, options, clock)
        self.run_screen: RunScreen | None = None
        self._first, self._at_start = first, screen

    def on_mount(self) -> None:
        self.prepare_terminal()
        if self._first:
            options = self.options or RunOptions()
            self._show_run(ShowRun(self._first, converses=options.conversation, guided=options.agent == "tour"))
        else:
            self._show_launcher()
        for problem in self.problems:
            self.notify(problem, severity="warning", timeout=15)
        if self._at_start:
            self.call_after_refresh(self._at_start, self)

    def on_show_run(self, message: ShowRun) -> None:
        if self.run_screen and not message.keep_options:
            self.options = None
        self._show_run(message)

    def on_show_text(self, message: ShowText) -> None:
        from amph_tui.console.dialogs.viewer import Viewer

        self.push_screen(Viewer(message.title, message.blocks, file=message.file))

    def on_show_eval(self, message: ShowEval) -> None:
        from amph_tui.console.runs.eval_screen import EvalScreen

        self.push_screen(EvalScreen(message.eval, self.run_screen.run if self.run_screen else None))

    def on_select_step(self, message: SelectStep) -> None:
        if self.run_screen:
            self.run_screen.show_agent(message.context)
            self.run_screen.history.select_step(message.index)

    def on_show_agent(self, message: ShowAgent) -> None:
        if self.run_screen:
            self.run_screen.show_agent(message.context)

    def on_select_call(self, message: SelectCall) -> None:
        if self.run_screen:
            self.run_screen.show_call(message.call)

    def on_decide_call(self, message: DecideCall) -> None:
        if self.run_screen:
            self.run_screen.decide(message.call, message.action)

    def _show_run(self, message: ShowRun) -> None:
        from amph_tui.console.screens.run import RunScreen

        before = self.run_screen.run.feed if self.run_screen else None

        def open_next() -> RunLink:
            if before:
                before.wait(CLOSING_SECONDS)  # This may be the same run, and its lease must be released first.
            return message.opener()

        screen = RunScreen(open_next, converses=message.converses, guided=message.guided)
        self._replace_screens(screen)
        self.run_screen = screen

    @on(ShowLauncher)
    def _show_launcher(self) -> None:
        from amph_tui.console.screens.launcher import Launcher

        if self.run_screen and (run := self.run_screen.run).link and run.link.owned:
            self.last_model = _chosen_model(run.state) or self.last_model
            self.last_agent = str(run.state.origin.get("agent"))
        self._replace_screens(Launcher())
        self.run_screen = None

    def _replace_screens(self, screen: Screen[None]) -> None:
        if self.run_screen:
            self.run_screen.run.feed.close()
        while len(self.screen_stack) > 1:
            self.pop_screen()
        self.push_screen(screen)

    def close_run(self) -> RunFinished | None:
        """Close the run in view and wait for it. Return how it ended, if it ran in this process."""
        if self.run_screen is None:
            return None
        feed = self.run_screen.run.feed
        feed.close()
        feed.wait(CLOSING_SECONDS if feed.link else 0.5)
        return feed.finished if feed.link and feed.link.owned and not self.run_screen.run.detached else None

    def check_action(self, action: str, parameters: tuple[Any, ...]) -> bool:
        return action != "command_palette" or not isinstance(self.screen, ModalScreen)

    def on_key(self, event: events.Key) -> None:
        # A modal dialog blocks the app's bindings, but ctrl+c must work everywhere.
        copying = getattr(self.focused, "selected_text", "") or self.screen.selections
        if event.key == "ctrl+c" and isinstance(self.screen, ModalScreen) and not copying:
            self.exit()

    def action_help(self) -> None:
        from amph_tui.console.dialogs.help import Help

        if not isinstance(self.screen, Help):
            self.push_screen(Help(self))

    def action_runs(self) -> None:
        from amph_tui.console.runs.runs_screen import RunsScreen

        if below := next((screen for screen in self.screen_stack if isinstance(screen, RunsScreen)), None):
            below.close()
        self.push_screen(RunsScreen(self.run_screen.run if self.run_screen else None))

    def action_choose_theme(self) -> None:
        from amph_tui.console.dialogs.choose_theme import ChooseTheme

        before = self.theme

        def keep(name: str | None) -> None:
            self.theme = name or before
            try:
                if name:
                    remember("theme", name)
            except (OSError, ValueError) as error:
                self.notify(f"The theme will not be remembered: {error}", severity="warning")

        self.push_screen(ChooseTheme(list(self.available_themes), before), keep)


def _chosen_model(state: RunState) -> ModelChoice | None:
    """The run's model, if the operator chose it, and not the agent's code or the settings."""
    from amph_tui.state.model_in_use import switched_model

    if switch := switched_model(state):
        return ModelChoice(switch["name"], switch["base_url"] or None)
    name, address = state.origin.get("model"), state.origin.get("base_url")
    is_chosen = name and (address or state.origin.get("model_by_flag"))
    return ModelChoice(str(name), str(address) if address else None) if is_chosen else None


def run_console(
    client: RunClient,
    first: Callable[[], RunLink] | None = None,
    *,
    theme: str | None = None,
    options: RunOptions | None = None,
    screen: Callable[[ConsoleApp], object] | None = None,
) -> RunFinished | None:
    """Show the run that `first` opens, or the launcher, until the operator quits.

    `screen` is called with the app after the first frame. Returns how the last run ended, if it ran in this process.
    Raises the `LaunchError` that kept the run from opening, if there was one.
    """
    app = ConsoleApp(client, first, theme=theme, options=options, screen=screen)
    try:
        app.run()
    finally:
        finished = app.close_run()
    if app.return_code:
        raise LaunchError("The console failed. A run that was under way can be resumed: amph-tui resume last")
    if app.run_screen and isinstance(app.run_screen.run.feed.error, LaunchError) and not app.run_screen.run.opening:
        raise app.run_screen.run.feed.error
    return finished
