"""Choosing a model, its address and its key."""

from __future__ import annotations

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Static

from amph_tui.config.default_model import save_default_model
from amph_tui.config.model_choice import ModelChoice, looks_like_a_key, server_key
from amph_tui.config.settings import load_settings
from amph_tui.config.settings_file import user_settings_path
from amph_tui.console.dialogs.destination import PROVIDER, Destination, ModelsInUse, address_box
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.dialogs.model_list import ModelList
from amph_tui.console.keys import bind
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.key_box import KeyBox, read_key
from amph_tui.console.widgets.text_box import TextBox
from amph_tui.console.widgets.tick_box import TickBox
from amph_tui.loading.model_catalog import has_key, lacks_key

_ABOUT_KEYS = "A key that you type is held in memory only, until you quit."


class ModelPicker(Dialog[ModelChoice]):
    DEFAULT_CSS = """
    ModelPicker > #frame { width: 96; height: 34; padding: 0 1; }
    ModelPicker #body, ModelPicker ModelList { height: 1fr; }
    ModelPicker TextBox, ModelPicker TextBox:focus, ModelPicker #where { height: 3; }
    ModelPicker #address, ModelPicker KeyBox { width: 1fr; }
    ModelPicker #about { height: 3; padding: 0 1; }
    ModelPicker #error { padding: 0 1; }
    ModelPicker > #frame > Hints { margin: 0; padding: 0 1; }
    """
    AUTO_FOCUS = "#search"
    BINDINGS = [
        bind("apply"),
        *(
            Binding(key, f"move({action!r}, {by})", show=False, priority=True)
            for key, action, by in (
                ("down", "move", 1),
                ("up", "move", -1),
                ("pagedown", "page", 1),
                ("pageup", "page", -1),
            )
        ),
        Binding("enter", "enter", show=False, priority=True),
    ]

    def __init__(self, title: str, verb: str, in_use: ModelsInUse, wants_key: str = "") -> None:
        """`wants_key` is the provider or the server that has refused the key for the model in use."""
        super().__init__(title, [("enter", verb), ("↑↓", "choose"), ("tab", "next field"), "cancel"])
        self.in_use, self._wants_key = in_use, wants_key
        self._search = TextBox(title="Model", placeholder="search, or type any litellm name", id="search")
        self._list, self._address, self._key = ModelList(in_use.now), address_box("Address"), KeyBox()
        self._about, self._save = Static(id="about"), TickBox("Save as my default model")
        self._has_no_name = False
        self._asked_for_key_of: ModelChoice | None = None

    @property
    def busy(self) -> bool:
        return self.sending or not self._list.loaded.is_set()

    def body(self) -> ComposeResult:
        yield from (self._search, self._list, Horizontal(self._address, self._key, id="where"), self._about, self._save)

    async def use(self, choice: ModelChoice, has_new_key: bool) -> bool:
        """Act on the choice. Returns False to keep the dialog open."""
        if choice.address != choice.base_url:
            self.show_error("The address is recorded, so its key or password goes in the box for the key.")
        return choice.address == choice.base_url

    def key_problem(self) -> str | None:
        """Why a typed key could not be used, if so."""
        return None

    def on_mount(self) -> None:
        if self._wants_key:
            self._key.focus()
        self.run_worker(self._load())

    async def _load(self) -> None:
        await self._list.load()
        self._update()
        if base_url := self._list.usual_server:
            await self._list.ask_server(base_url, server_key(base_url))

    @property
    def _typed(self) -> Destination:
        return Destination(self.app.client.settings, self.in_use, self._search.text, self._address.text)

    @property
    def _server(self) -> str:
        """The address in the box, if it is one."""
        return Destination(self.app.client.settings, self.in_use, "", self._address.text or PROVIDER).base_url

    @property
    def _destination(self) -> Destination:
        """A typed address comes before the listed one."""
        if (entry := self._list.chosen) is None or self._list.is_on_typed_name:
            return self._typed
        address = self._address.text.strip() or entry.base_url or PROVIDER
        return Destination(self.app.client.settings, self.in_use, entry.name, address)

    @on(TextBox.Changed)
    def _narrow(self) -> None:
        self.show_error(None)
        self._list.narrow(self._typed.choice, self._server)
        self._update()

    @on(KeyBox.Changed)
    def _key_typed(self) -> None:
        if self._key.value:
            self.show_error(None)

    @on(ModelList.Moved)
    def _moved(self) -> None:
        if self._list.chosen and self._has_no_name:
            self.show_error(None)
        self._update()

    @on(events.DescendantFocus)
    def _update(self) -> None:
        if not self._list.loaded.is_set():  # the table is being read, and must not be read here too
            return
        destination, entry = self._destination, self._list.chosen
        choice = destination.choice
        recipient = self._wants_key if self._wants_key and choice == self.in_use.now else choice.key_recipient
        self._key.ask_for(recipient, self._key_placeholder(choice, recipient))
        note = self._list.server_fault or (_ABOUT_KEYS if self._key.has_focus else entry.remark if entry else "")
        self._about.update(destination.line + "\n" + safe_line(note, "$muted"))

    def _key_placeholder(self, choice: ModelChoice, recipient: str) -> str:
        if not recipient:
            return "none is needed"
        if recipient == self._wants_key or lacks_key(choice):
            return "type or paste it"
        is_set = server_key(recipient) if "://" in recipient else has_key(recipient)
        return "is set; type to replace it" if is_set else "if it needs one"

    def on_descendant_blur(self, event: events.DescendantBlur) -> None:
        if event.widget is self._address or (event.widget is self._key and self._key.value):
            self._ask_server()

    def _ask_server(self) -> None:
        """Never while an address is being typed, since the key would go to each host that its beginning spells."""
        if self.is_active and not self.sending and (server := self._server):
            try:
                key = read_key(self._key.value) or server_key(server)
            except ValueError as error:
                self.show_error(str(error))
            else:
                self.run_worker(self._list.ask_server(server, key), group="server", exclusive=True)

    def action_move(self, action: str, by: int) -> None:
        self.show_error(None)
        (self._list.action_move if action == "move" else self._list.action_page)(by)

    def action_enter(self) -> None:
        is_undecided = self._list.chosen is None or (self._address.has_focus and not self._search.text.strip())
        if self._server and is_undecided and not self._search.has_focus:
            self._search.focus()
        else:
            self.action_apply()

    @on(ModelList.Opened)
    def action_apply(self) -> None:
        if not self.sending:
            self.sending = True
            self.run_worker(self._apply())

    async def _apply(self) -> None:
        await self._list.loaded.wait()
        self._narrow()
        try:
            choice, key = self._checked()
        except ValueError as error:
            self.show_error(str(error))
        else:
            if key:
                self.app.client.use_key(self._key.recipient, key)
            if (not self._save.value or self._save_as_default(choice)) and await self.use(choice, bool(key)):
                self.close(choice)
        self.sending = False

    def _checked(self) -> tuple[ModelChoice, str]:
        destination, key = self._destination, read_key(self._key.value) if self._key.recipient else ""
        choice = destination.choice
        self._has_no_name = not choice.name
        if destination.problem or not choice.name:
            raise ValueError(destination.problem or "Name a model, or pick one from the list.")
        if looks_like_a_key(choice.name):
            raise ValueError("That looks like a key, and a model's name is recorded. Put it in the box for the key.")
        if key and (problem := self.key_problem()):
            raise ValueError(problem)
        is_needed = lacks_key(choice) and self.needs_key_here(choice)
        if is_needed and not key and choice != self._asked_for_key_of:
            self._asked_for_key_of = choice
            self._key.focus()
            raise ValueError(
                f"There is no key for {self._key.recipient} yet. A .env file is not read. "
                "If the agent's code sets one, press enter again."
            )
        return choice, key

    def needs_key_here(self, choice: ModelChoice) -> bool:
        return True

    def _save_as_default(self, choice: ModelChoice) -> bool:
        client = self.app.client
        try:
            notices = save_default_model(choice, client.project)
        except (OSError, ValueError) as error:
            self.show_error(f"The default was not saved: {error}")
            return False
        client.settings = load_settings(client.project)
        saved = f"{choice.name} is now your default, in {user_settings_path()}."
        self.app.notify(" ".join([saved, *notices]), severity="warning" if notices else "information")
        return True
