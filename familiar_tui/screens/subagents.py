"""Adding, editing and deleting subagents."""

from collections.abc import Mapping
from functools import partial

from textual.binding import Binding

from familiar_engine.config.editing import change_subagent
from familiar_engine.config.schema import settings_of
from familiar_engine.config.shaping_settings import Subagent, subagent_name
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.engine import Engine
from familiar_tui.screens.ask import Ask
from familiar_tui.screens.choose import Choose, Option
from familiar_tui.screens.dialog import Confirm
from familiar_tui.screens.form import Form

_BLANK = Subagent.model_construct(description="", system_prompt="")
_HINT = "It may hand a task to any of these. Press n to add one, or x to delete one."


class SubagentsMenu(Choose):
    BINDINGS = [Binding("n", "new"), Binding("x,delete", "delete")]
    ACCEPT = "Edit  enter"

    def __init__(self, engine: Engine) -> None:
        super().__init__("Subagents", [], hint=_HINT)
        self._engine = engine

    def on_screen_resume(self) -> None:
        self._options = [
            Option(name, each.description, partial(self._edit, name, each))
            for name, each in self._engine.settings.subagents.items()
        ]
        self._rows.show(self._options)
        self._fit()

    def action_new(self) -> None:
        async def begin(typed: str) -> None:
            if (name := subagent_name(typed)) in self._engine.settings.subagents:
                raise FamiliarError(f"There is one named {name} already.")
            self.app.call_later(self._edit, name, _BLANK)

        self.app.push_screen(Ask("New subagent", "One word, such as archivist.", "", begin))

    def action_delete(self) -> None:
        if option := self._rows.current:
            delete = partial(self._save, option.name, None)
            self.app.push_screen(
                Confirm(f"Delete {option.name}?", "It is taken out of character.toml.", delete)
            )

    async def _edit(self, name: str, values: Subagent) -> None:
        settings, save = settings_of(Subagent).values(), partial(self._save, name)
        self.app.push_screen(Form(f"Subagent: {name}", settings, values, save, unset=""))

    async def _save(self, name: str, changes: Mapping[str, object] | None) -> None:
        files = self._engine.files
        await files.edit(partial(change_subagent, files.folder, name, changes))
