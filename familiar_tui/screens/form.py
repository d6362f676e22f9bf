"""A form for any group of settings, built from their description."""

from collections.abc import Awaitable, Callable, Iterable

from pydantic import BaseModel
from textual import events
from textual.containers import Horizontal, VerticalScroll
from textual.widget import Widget
from textual.widgets import Input, Label, Select, Static, TextArea

from familiar_engine.config.schema import Setting, SettingError
from familiar_engine.domain.text import printable
from familiar_tui.screens.dialog import Dialog
from familiar_tui.widgets.text import plain

Field = Input | Select[str] | TextArea
_INHERITED = "as inherited"


class Form(Dialog):
    """Only what was changed here is written, so an edit made elsewhere meanwhile is kept."""

    DEFAULT_CSS = """
    Form {
        VerticalScroll { height: auto; max-height: 55vh; }
        .field { height: auto; }
        .field Label { margin-right: 2; }
        .field Input, .field Select, #frame .field TextArea { width: 1fr; margin: 0; padding: 0; }
        #frame .field TextArea { height: 3; }
        SelectCurrent { background: $panel; }
        .field:focus-within Label { color: $text-primary; text-style: bold; }
        #help { height: 2; margin-top: 1; }
    }
    """
    AUTO_FOCUS = "Input, Select"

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
        self._prefix = prefix
        self._help = Static(id="help", classes="hint")
        self._before = {setting: printable(setting.show(values)) for setting in settings}
        self._fields = {each: _field(each, value, unset) for each, value in self._before.items()}

    def body(self) -> Iterable[Widget]:
        names = [setting.key.removeprefix(self._prefix) for setting in self._fields]
        width = max(map(len, names))
        rows = [
            Horizontal(Label(name.ljust(width)), field, classes="field")
            for name, field in zip(names, self._fields.values(), strict=True)
        ]
        yield VerticalScroll(*rows, can_focus=False)
        yield self._help

    def on_descendant_focus(self, focus: events.DescendantFocus) -> None:
        for setting, field in self._fields.items():
            if field is focus.widget:
                plain_text = setting.accepts == "text" or setting.choices
                self._help.update(
                    plain(setting.help + ("" if plain_text else f" Takes {setting.accepts}."))
                )

    def has_changes(self) -> bool:
        return bool(self._changes())

    async def accept(self) -> None:
        try:
            await self._save(self._changes())
        except SettingError as error:
            for setting, field in self._fields.items():
                if setting.key == error.key:
                    field.focus()
            raise

    def _changes(self) -> dict[str, str]:
        typed = {
            setting: field.text if isinstance(field, TextArea) else str(field.value)
            for setting, field in self._fields.items()
        }
        return {each.key: value for each, value in typed.items() if value != self._before[each]}


def _field(setting: Setting, value: str, unset: str) -> Field:
    if setting.choices:
        blank = [(unset or "either", "")] * setting.may_be_none
        options = blank + [(choice, choice) for choice in setting.choices]
        return Select(options, value=value, allow_blank=False, compact=True)
    if setting.is_multiline:
        return TextArea(value, compact=True, highlight_cursor_line=False)
    return Input(value, unset * setting.may_be_unset, compact=True)
