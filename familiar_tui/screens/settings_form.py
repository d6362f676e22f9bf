"""A form for any group of settings, built from their description."""

from collections.abc import Iterable

from textual import events
from textual.containers import Horizontal, VerticalScroll
from textual.widget import Widget
from textual.widgets import Input, Label, Select, Static, TextArea

from familiar_engine.config.schema import Setting, SettingError, settings_of
from familiar_engine.config.settings import Settings
from familiar_engine.domain.calls import Slot
from familiar_engine.domain.text import printable
from familiar_engine.engine import Engine
from familiar_tui.screens.dialog import Dialog
from familiar_tui.widgets.text import plain

Field = Input | Select[str] | TextArea
_GROUPS = ("tts.", "voice.", *(f"llm.{slot}." for slot in Slot))


class SettingsForm(Dialog):
    """Only what was changed here is written, so an edit made elsewhere meanwhile is kept."""

    DEFAULT_CSS = """
    SettingsForm {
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

    def __init__(self, engine: Engine, title: str = "Settings", prefix: str = "") -> None:
        """`prefix` is one of _GROUPS, or empty for the settings that are in none."""
        super().__init__(title)
        self._engine = engine
        self._prefix = prefix
        self._help = Static(id="help", classes="hint")
        self._before = {
            setting: printable(setting.show(engine.settings))
            for key, setting in settings_of(Settings).items()
            if _group_of(key) == prefix
        }
        self._fields = {setting: _field(setting, value) for setting, value in self._before.items()}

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
            await self._engine.change_settings(self._changes())
        except SettingError as error:
            self._fields[settings_of(Settings)[error.key]].focus()
            raise

    def _changes(self) -> dict[str, str]:
        typed = {
            setting: field.text if isinstance(field, TextArea) else str(field.value)
            for setting, field in self._fields.items()
        }
        return {each.key: value for each, value in typed.items() if value != self._before[each]}


def _group_of(key: str) -> str:
    return next(filter(key.startswith, _GROUPS), "")


def _field(setting: Setting, value: str) -> Field:
    if setting.choices:
        return Select.from_values(setting.choices, value=value, allow_blank=False, compact=True)
    if setting.is_multiline:
        return TextArea(value, compact=True, highlight_cursor_line=False)
    return Input(value, compact=True)
