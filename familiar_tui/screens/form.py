"""A form for any group of settings, built from their description."""

from collections.abc import Awaitable, Callable, Iterable

from pydantic import BaseModel
from textual import events
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Button, Input, Label, Select, Static, TextArea

from familiar_engine.config.schema import Setting, SettingError
from familiar_engine.domain.text import printable
from familiar_tui.screens.dialog import Dialog
from familiar_tui.widgets.editor import Editor
from familiar_tui.widgets.text import BAD, plain

Field = Input | Select[str] | TextArea
_INHERITED = "as inherited"


class Form(Dialog):
    """Only what was changed here is written, so an edit made elsewhere meanwhile is kept."""

    DEFAULT_CSS = """
    Form {
        VerticalScroll { height: auto; }
        .field { height: auto; }
        Label { margin-right: 2; color: $text-muted; }
        Label.current { color: $text-primary; text-style: bold; }
        Label.wrong { color: $text-error; }
        .field Input, .field Select, #frame .field TextArea {
            width: 1fr; margin: 0; padding: 0; background: $surface;
        }
        #frame .field TextArea { height: auto; max-height: 4; }
        SelectCurrent { background: $surface; }
        SelectCurrent Label { margin: 0; }
        .field Input:focus, #frame .field TextArea:focus, Select:focus > SelectCurrent {
            background: $panel;
        }
        #help { margin-top: 1; }
    }
    """
    BINDINGS = [Binding("up", "step(-1)", priority=True), Binding("down", "step(1)", priority=True)]
    AUTO_FOCUS = ""

    def __init__(
        self,
        title: str,
        settings: Iterable[Setting],
        values: BaseModel,
        save: Callable[[dict[str, str]], Awaitable[object]],
        prefix: str = "",
        unset: str = _INHERITED,
    ) -> None:
        """`unset` stands in a field that has no value."""
        super().__init__(title)
        self._save = save
        self._had_faults = False
        self.first_key = ""
        self._help = Static(id="help", classes="hint")
        self._before = {setting: printable(setting.show(values)) for setting in settings}
        self._fields = {each: _field(each, value, unset) for each, value in self._before.items()}
        width = max(len(setting.key.removeprefix(prefix)) for setting in self._fields)
        self._labels = {x: Label(x.key.removeprefix(prefix).ljust(width)) for x in self._fields}

    def body(self) -> Iterable[Widget]:
        rows = (Horizontal(self._labels[x], self._fields[x], classes="field") for x in self._fields)
        self._list = VerticalScroll(*rows, can_focus=False)
        self._fit_list()
        yield self._list
        yield self._help

    def on_mount(self) -> None:
        self._go_to(self.first_key or next(iter(self._fields)).key)

    def on_resize(self) -> None:
        """The longest help has room, so that none is cut and the dialog stays still."""
        self._fit_list()
        width = max(20, self._help.size.width)
        self._help.styles.height = max(len(_help_for(x).wrap(width)) for x in self._fields)

    def on_descendant_focus(self, focus: events.DescendantFocus) -> None:
        for setting, field in self._fields.items():
            is_current = field in focus.widget.ancestors_with_self
            self._labels[setting].set_class(is_current, "current")
            if is_current:
                self._help.update(_help_for(setting), layout=False)
        self._check()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Arrows go from field to field, except where there are lines or a list to move in."""
        field = self.focused
        if action != "step":
            return True
        if isinstance(field, TextArea):
            at, lines = field.cursor_location, field.navigator
            is_up = parameters == (-1,)
            return lines.is_first_wrapped_line(at) if is_up else lines.is_last_wrapped_line(at)
        return isinstance(field, Input | Select | Button)

    def action_step(self, step: int) -> None:
        (self.focus_next if step > 0 else self.focus_previous)("Input, Select, TextArea")

    def has_changes(self) -> bool:
        return bool(self._changes())

    async def accept(self) -> None:
        try:
            await self._save(self._changes())
        except SettingError as error:
            self._go_to(error.key)
            raise

    def _fit_list(self) -> None:
        """In lines, since the frame would grow past a limit that is given as a share."""
        self._list.styles.max_height = self.app.size.height // 2

    def _go_to(self, key: str) -> None:
        for setting, field in self._fields.items():
            if setting.key == key:
                self.set_focus(field)

    def _check(self) -> None:
        """Each value by itself, on leaving its field. Saving also checks them together."""
        changes, faults = self._changes(), []
        for setting, label in self._labels.items():
            fault = _fault_in(setting, changes.get(setting.key, ""))
            label.set_class(bool(fault), "wrong")
            faults += [fault] if fault else []
        if faults or self._had_faults:
            self._outcome.show(faults[0] if faults else "", BAD)
        self._had_faults = bool(faults)

    def _changes(self) -> dict[str, str]:
        typed = {
            setting: field.text if isinstance(field, TextArea) else str(field.value)
            for setting, field in self._fields.items()
        }
        return {each.key: value for each, value in typed.items() if value != self._before[each]}


def _help_for(setting: Setting) -> Content:
    is_plain = setting.accepts == "text" or setting.choices
    return plain(setting.help + ("" if is_plain else f" Takes {setting.accepts}."))


def _fault_in(setting: Setting, typed: str) -> str:
    try:
        if typed.strip():
            setting.parse(typed)
    except SettingError as error:
        return str(error)
    return ""


def _field(setting: Setting, value: str, unset: str) -> Field:
    if setting.choices:
        blank = [(unset or "not set", "")] * setting.may_be_none
        options = blank + [(choice, choice) for choice in setting.choices]
        return Select(options, value=value, allow_blank=False, compact=True)
    empty = unset * setting.may_be_unset or "–"
    if setting.is_multiline:
        return Editor(value, empty)
    return Input(value, empty, compact=True)
