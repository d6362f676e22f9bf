"""The settings of a familiar and of its channels, by group."""

from functools import partial

from familiar_engine.config.settings import Settings
from familiar_engine.domain.chat import Place
from familiar_engine.engine import Engine
from familiar_tui.screens.choose import Choose, Option
from familiar_tui.screens.form import Form
from familiar_tui.screens.settings_groups import HEADINGS, groups
from familiar_tui.screens.subagents import SubagentsMenu


class SettingsForm(Form):
    def __init__(
        self, engine: Engine, title: str, prefix: str = "", place: Place | None = None
    ) -> None:
        """`prefix` names a group, and is empty for the top of the file. A place has its own."""
        save = partial(engine.channels.change, place) if place else engine.change_settings
        values = engine.profile.sidecar(place.id) if place else engine.settings
        super().__init__(title, groups(type(values))[prefix], values, save, prefix)

    @staticmethod
    def of_group(engine: Engine, prefix: str, first_key: str = "") -> "SettingsForm":
        form = SettingsForm(engine, f"Settings: {HEADINGS[prefix][0]}", prefix)
        form.first_key = first_key
        return form


class SettingsMenu(Choose):
    """Every group of settings. It stays open beneath the form, for the next one."""

    def __init__(self, engine: Engine) -> None:
        async def open_form(prefix: str) -> None:
            self.app.push_screen(SettingsForm.of_group(engine, prefix))

        async def open_subagents() -> None:
            self.app.push_screen(SubagentsMenu(engine))

        options, settings = [], groups(Settings)
        for prefix, (title, purpose) in HEADINGS.items():
            keys = " ".join(setting.key for setting in settings[prefix])
            options.append(Option(title, purpose, partial(open_form, prefix), also_found_by=keys))
        options.append(Option("Subagents", "Those it may hand a task to", open_subagents))
        super().__init__("Settings", options, hint="Schedules and routes are in Rhythm (8).")
