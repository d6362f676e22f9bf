"""Choosing a theme by seeing it."""

from functools import partial
from typing import Any

from textual.app import App

from familiar_tui.screens.choose import Choose, Option
from familiar_tui.theme import DAYLIGHT, LANTERN

_OWN = (LANTERN, DAYLIGHT)


class Themes(Choose):
    """The one under the cursor is worn at once. Cancelling puts the earlier one back."""

    DEFAULT_CSS = "Themes { background: $background 0%; #frame { max-width: 52; } }"

    def __init__(self, app: App[Any]) -> None:
        async def wear(name: str) -> None:
            app.theme = name

        self._before = app.theme
        others = sorted(app.available_themes.keys() - {each.name for each in _OWN})
        options = [
            Option(
                theme.name,
                ("dark" if theme.dark else "light") + ", in use" * (theme.name == app.theme),
                partial(wear, theme.name),
            )
            for theme in (*_OWN, *(app.available_themes[name] for name in others))
        ]
        super().__init__("Theme", options, app.theme, name_share=4)

    def on_input_changed(self) -> None:
        self.call_later(self.on_rows_moved)  # Once the list has been narrowed.

    async def on_rows_moved(self) -> None:
        if option := self._rows.current:
            await option.choose()

    def action_cancel(self) -> None:
        self.app.theme = self._before
        super().action_cancel()
