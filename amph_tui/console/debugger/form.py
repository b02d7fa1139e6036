"""A page of the editor as text boxes and checkboxes."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Checkbox, Static

from amph_tui.console.debugger.draft import Draft, FormField
from amph_tui.console.debugger.pages import EditorPage
from amph_tui.console.text import safe, safe_line
from amph_tui.console.widgets.rows import RowKey
from amph_tui.console.widgets.text_box import TextBox
from amph_tui.console.widgets.tick_box import TickBox


class FieldCheckbox(TickBox):
    def __init__(self, field: FormField, value: bool) -> None:
        super().__init__(value=value)
        self.field = field

    @property
    def typed(self) -> bool:
        return self.value

    def set_field(self, field: FormField, typed: str | bool) -> None:
        with self.prevent(Checkbox.Changed):
            self.field, self.value = field, bool(typed)
        self.refresh()

    def render(self) -> Content:
        color = "bold $operator" if self.value != self.field.shown else "$primary"
        label, note = safe_line(self.field.title), safe_line(self.field.note, "$muted")
        return Content.assemble(("[✓] " if self.value else "[ ] ", color), label, "  ", note)


class FieldBox(TextBox):
    DEFAULT_CSS = """
    FieldBox.-invalid, FieldBox.-invalid:focus { border: round $error; border-title-color: $error; }
    """

    def __init__(self, field: FormField, text: str, external_key: str) -> None:
        super().__init__(text, placeholder=field.placeholder, if_too_long=f"{external_key} edits it")
        self.set_field(field, text)

    def set_field(self, field: FormField, typed: str | bool) -> None:
        self.field = field
        note = safe_line(f"· {field.note}", "$muted").pad_left(1) if field.note else ""
        self.border_title = Content.assemble(safe_line(field.title, "bold"), note)
        if typed != self.typed:
            self.reset(str(typed))
            self.move_cursor(self.document.end)


class Form(VerticalScroll, can_focus=False):
    DEFAULT_CSS = """
    Form { scrollbar-size-vertical: 1; }
    Form > .about { color: $muted; padding: 0 1; max-height: 6; }
    Form > .field-error { display: none; color: $error; padding: 0 1; }
    """

    def __init__(self, draft: Draft, key: RowKey, page: EditorPage, external_key: str) -> None:
        super().__init__()
        self.draft, self.key, self.page, self._external_key = draft, key, page, external_key
        self.controls: list[FieldBox | FieldCheckbox] = []
        self._error_lines: list[Static] = []

    def compose(self) -> ComposeResult:
        self.controls, self._error_lines = [], []
        if self.page.about:
            yield Static(safe(self.page.about, limit=600), classes="about")
        for field in self.page.fields:
            typed = self.draft.typed(field)
            control = (
                FieldCheckbox(field, typed) if isinstance(typed, bool) else FieldBox(field, typed, self._external_key)
            )
            self.controls.append(control)
            self._error_lines.append(Static(classes="field-error"))
            yield from (control, self._error_lines[-1])

    def update_draft(self) -> None:
        """Bring the draft up to date with the controls."""
        for control in self.controls:
            self.draft.put(self.key, control.field, control.typed)

    async def show_page(self, key: RowKey, page: EditorPage) -> None:
        """Show a page. If its fields are the same, the controls are reused so that typing is not interrupted."""
        shapes = [[(field.key, field.kind) for field in one.fields] for one in (self.page, page)]
        if key == self.key and shapes[0] == shapes[1] and page.about == self.page.about:
            self.page = page
            for control, field in zip(self.controls, page.fields, strict=True):
                control.set_field(field, self.draft.typed(field))
            return
        self.key, self.page, self.controls = key, page, []
        await self.recompose()
        self.scroll_home(animate=False)

    def control_of(self, field: FormField | None) -> FieldBox | FieldCheckbox | None:
        return next((control for control in self.controls if field and control.field.key == field.key), None)

    def show_error(self, field: FormField | None, reason: str) -> bool:
        """Show an error under a field, and clear the others. Return False if the field is not on this page."""
        invalid = self.control_of(field)
        for control, line in zip(self.controls, self._error_lines, strict=False):
            control.set_class(control is invalid, "-invalid")
            line.display = control is invalid
            if control is invalid:
                line.update(safe(f"✗ {reason}", limit=400))
                if control.has_focus:
                    self.call_after_refresh(line.scroll_visible, animate=False)
        return invalid is not None
